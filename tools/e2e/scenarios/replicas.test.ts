import { join } from 'node:path';
import { allServices } from '@spirula/api';
import { helmUpgrade, until } from '@spirula/lab';
import { expect, test } from 'vitest';
import { osdNodesOf, smallBaseline, osdOn, swapDisk } from '../src/baseline.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { copyAuditLog, fetchFrom, killPod, servicePods } from '../src/pods.ts';
import {
  changeMain,
  destroysOf,
  requestReplace,
  succeed,
  untilOperation,
  untilPhase,
  untilWaiting,
  withoutRecovery,
} from '../src/world.ts';

/** The leader of JetStream as a whole, or that of the work stream. */
function natsLeader(of: 'all' | 'work'): Promise<string> {
  return until('a NATS leader', async () => {
    const { meta_cluster, account_details } = JSON.parse(await fetchFrom('spirula-nats-0', 8222, '/jsz?streams=1')) as {
      meta_cluster: { leader?: string };
      account_details: { stream_detail?: { name: string; cluster: { leader?: string } }[] }[];
    };
    const streams = account_details.flatMap(({ stream_detail = [] }) => stream_detail);
    return (of === 'all' ? meta_cluster : streams.find(({ name }) => name === 'SPIRULA_WORK')?.cluster)?.leader;
  });
}

test('three replacements finish with one destroy each, though a NATS leader and half the pods are killed twice', async () => {
  const client = await smallBaseline(osdNodesOf.chart);
  await helmUpgrade({ serviceDefaults: { replicas: 3 } });
  await changeMain({ policy: { maxFailureDomains: 3 } });
  const pods = (await servicePods()).map(({ metadata }) => metadata.name).toSorted();
  expect(pods).toHaveLength(3 * allServices.length);
  const strike = async (leader: 'all' | 'work', half: number): Promise<void> => {
    await Promise.all([await natsLeader(leader), ...pods.filter((_, index) => index % 2 === half)].map(killPod));
  };
  const osds = await Promise.all(['n1', 'n2', 'n3'].map(osdOn));
  const destroys = osds.map(({ id }) => destroysOf(id));

  let names: string[] = [];
  const result = await underLoad(client, async () => {
    await withoutRecovery(async () => {
      names = await Promise.all(osds.map(({ id }) => requestReplace(id)));
      await Promise.all(names.map((name) => untilWaiting(name, 'Recovering')));
      await strike('all', 0);
    });
    await Promise.any(names.map((name) => untilOperation(name, 'stopped', ({ phase }) => phase !== 'Draining')));
    await strike('work', 1);
    await Promise.all(names.map((name) => untilPhase(name, 'ReadyForSwap')));
    for (const osd of osds) await swapDisk(osd);
    for (const name of names) await untilPhase(name, 'Completed');
  });
  expect(result).toEqual(sound);
  expect(osds.map(({ id }, index) => destroysOf(id) - (destroys[index] ?? 0))).toEqual([1, 1, 1]);

  for (const replica of [0, 1, 2]) {
    const { folder, events } = await copyAuditLog(replica);
    await succeed('audit', 'verify', '-f', folder, '--key', join(folder, 'public.pem'));
    for (const [index, name] of names.entries()) {
      const own = events.filter(({ data }) => data.operation === name);
      expect(own.map(({ data }) => data.step)).toContainEqual({ kind: 'destroy', id: osds[index]?.id, force: false });
      expect(own.map(({ type }) => type.split('.').at(-1))).toEqual(
        expect.arrayContaining(['destroying', 'ready-for-swap', 'provisioning', 'completed']),
      );
    }
  }
}, 1_800_000);
