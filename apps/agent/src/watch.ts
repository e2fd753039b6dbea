import { watch } from 'node:fs';
import { OsdNode, osdNodeName } from '@spirula/api';
import { Kube, retryOnConflict } from '@spirula/kube';
import { messageOf, pause, readEnv, runProcess } from '@spirula/runtime';
import { z } from 'zod';
import { scanDevices, udevData } from './devices.ts';
import { readOwnNode } from './own-node.ts';

/** Some changes, such as a disk going offline, cause no udev event. */
const rescanMs = 30_000;
const settleMs = 100;

/** Keeps the OsdNode's inventory current. It writes only when something changed. */
export function main(): Promise<void> {
  return runProcess('agent', async ({ log, signal }) => {
    const env = readEnv({ SPIRULA_NAMESPACE: z.string(), SPIRULA_CLUSTER: z.string(), NODE_NAME: z.string() });
    const name = osdNodeName(env.SPIRULA_CLUSTER, env.NODE_NAME);
    const kube = Kube.fromEnvironment();
    let changed = new AbortController();
    watch(udevData, (_, file) => file?.startsWith('b') && changed.abort());

    for (let failures = 0; !signal.aborted;) {
      changed = new AbortController();
      try {
        const inventory = await scanDevices();
        await retryOnConflict(async () =>
          kube.setStatus(OsdNode, await readOwnNode(kube, env.SPIRULA_NAMESPACE, name), { inventory }),
        );
        failures = 0;
      } catch (error) {
        log.warn({ error: messageOf(error) }, 'could not report the disks');
        failures++;
      }
      await pause(
        failures > 0 ? Math.min(500 * 2 ** failures, rescanMs) : rescanMs,
        AbortSignal.any([signal, changed.signal]),
      );
      await pause(settleMs);
    }
  });
}
