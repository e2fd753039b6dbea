import { watch } from 'node:fs';
import { OsdNode, osdNodeName } from '@spirula/api';
import { knownIds } from '@spirula/disks';
import { Kube, retryOnConflict } from '@spirula/kube';
import { messageOf, pause, readEnv, runProcess } from '@spirula/runtime';
import { z } from 'zod';
import { scanDevices, udevData } from './devices.ts';
import { readOwnNode } from './own-node.ts';

/** The disks are also rescanned this often, because some changes, such as a disk going offline, cause no udev event. */
const rescanMs = 30_000;
const settleMs = 100;

/** Keeps the OsdNode's inventory current. It writes only when something changed. */
export function main(): Promise<void> {
  return runProcess('agent', async ({ log, signal }) => {
    const env = readEnv({ SPIRULA_NAMESPACE: z.string(), SPIRULA_CLUSTER: z.string(), NODE_NAME: z.string() });
    const name = osdNodeName(env.SPIRULA_CLUSTER, env.NODE_NAME);
    const kube = Kube.fromEnvironment();
    const read = (): Promise<OsdNode> => readOwnNode(kube, env.SPIRULA_NAMESPACE, name);
    let known: string[] | undefined;
    let changed = new AbortController();
    watch(udevData, (_, file) => file?.startsWith('b') && changed.abort());

    for (let failures = 0; !signal.aborted;) {
      changed = new AbortController();
      try {
        known ??= knownIds((await read()).status);
        const inventory = await scanDevices(known);
        known = await retryOnConflict(async () => {
          const node = await read();
          await kube.setStatus(OsdNode, node, { inventory });
          return knownIds({ ...node.status, inventory });
        });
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
