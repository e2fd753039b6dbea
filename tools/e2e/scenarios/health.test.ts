import { setTimeout as sleep } from 'node:timers/promises';
import { metricsPort, OsdOperation, ownLabels, troubleConditions, type TroubleKind } from '@spirula/api';
import { ask, failDisk, until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPools, osdOn, serialOf, swapDisk } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { shell } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  changeMain,
  clusterNamed,
  kube,
  kubectl,
  must,
  namespace,
  succeed,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPools();
});
afterAll(() => changeMain({ policy: null }));

const onMain = (...args: string[]): Promise<string> => succeed(...args, '--cluster=main');
const proposals = async (): Promise<OsdOperation[]> =>
  (await kube.list(OsdOperation, namespace, ownLabels('main'))).filter(
    ({ spec, status }) => spec.proposed && status.phase !== 'Completed',
  );

/** Each trouble must show as a condition, as an Event, and on the bus. */
async function expectReported(kind: TroubleKind, osd: number): Promise<void> {
  const condition = async (): Promise<string | undefined> =>
    (await clusterNamed('main')).status.conditions?.find(
      ({ type, status }) => type === troubleConditions[kind] && status === 'True',
    )?.message;
  await expect.poll(condition, { timeout: 150_000, interval: 500 }).toContain(`osd.${osd}`);
  await expect
    .poll(() => kubectl('get', 'events', `--field-selector=reason=${kind}`), { timeout: 10_000 })
    .toContain(`osd.${osd}`);
  const verb = kind.replaceAll(/(?<=.)[A-Z]/g, '-$&').toLowerCase();
  expect(await onMain('events', '--since=10m', '-o', 'json')).toMatch(
    new RegExp(`"dev.spirula.osd.${verb}","subject":"osd.${osd}"`),
  );
}

test('crash reports and daemon metrics flow from a node that has only these OSDs', async () => {
  const { id, node = '' } = await osdOn('n2');
  const relay = [
    'get',
    'pods',
    '--selector=app=spirula-relay,spirula.dev/cluster=main',
    `--field-selector=spec.nodeName=${node}`,
  ];
  const address = await kubectl(...relay, '-o=jsonpath={.items[0].status.podIP}');
  const metrics = await (await fetch(`http://${address}:${metricsPort}/metrics`)).text();
  expect(metrics).toMatch(new RegExp(`^ceph_osd_op_w_latency_count\\{ceph_daemon="osd.${id}"\\} \\d+$`, 'm'));

  await shell(node, 'pkill -ABRT -f "^ceph-osd.* --id=$1 "', String(id));
  await expect.poll(() => cephCli('crash', 'ls-new'), { timeout: 120_000, interval: 5000 }).toContain(`osd.${id}`);
  await cephCli('crash', 'archive-all');
  await untilReady('main', 6);
});

test('an OSD that flaps or is nearly full is reported', async () => {
  const { id } = await osdOn('n3');
  for (let flap = 0; flap < 3; flap++) {
    const { upFrom } = await cephOsd(id);
    await ceph.mark(id, 'down');
    await until(`osd.${id} to be up again`, async () => (await cephOsd(id)).upFrom > upFrom);
  }
  await expectReported('Flapping', id);
  await cephCli('osd', 'set-nearfull-ratio', '0.0001');
  await expectReported('NearlyFull', id).finally(() => cephCli('osd', 'set-nearfull-ratio', '0.85'));
  await untilClean();
});

test('a disk that Ceph expects to fail is proposed, and withdrawn if Ceph changes its mind', async () => {
  await changeMain({ policy: { autoReplaceSeconds: 3 } });
  const osd = await osdOn('n2');
  const { name } = must(
    (await ceph.devices()).find(({ osds }) => osds.includes(osd.id)),
    'device',
  );
  const [from = '', to = ''] = [1, 9].map((days) =>
    new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10),
  );
  await cephCli('device', 'set-life-expectancy', name, from, to);
  await expectReported('DiskFailing', osd.id);
  await expect.poll(proposals, { timeout: 30_000 }).toMatchObject([{ spec: { target: { osds: [osd.id] } } }]);
  await cephCli('device', 'rm-life-expectancy', name);
  await expect.poll(proposals, { timeout: 60_000 }).toEqual([]);
});

test('a disk that fails is proposed, and with On becomes ready for the swap with no command typed', async () => {
  const osd = await osdOn('n1');
  const replace = async (): Promise<void> => {
    await failDisk(serialOf(osd));
    for (const kind of ['Down', 'DiskMissing', 'CrashLooping'] as const) await expectReported(kind, osd.id);
    const { name } = must(await until('a proposal', async () => (await proposals())[0]), 'proposal').metadata;
    await untilWaiting(name, 'AwaitingApproval');
    expect((await cephOsd(osd.id)).in).toBe(true);
    expect(await onMain('locate', `osd.${osd.id}`)).toMatch(new RegExp(`Node: +n1\\nSerial: +${serialOf(osd)}`));

    await changeMain({ policy: { autoReplace: 'On' } });
    await untilPhase(name, 'ReadyForSwap');
    await swapDisk(osd);
    await untilPhase(name, 'Completed');
  };
  expect(await underLoad(client, replace)).toEqual(sound);
});

test('a stopped node leads to no replacement', async () => {
  await changeMain({ policy: { autoReplace: 'On', autoReplaceSeconds: 0 } });
  const osd = await osdOn('n3');
  await ask({ do: 'stopNode', node: 'n3' });
  await expectReported('PodStuck', osd.id);
  await sleep(10_000);
  expect(await proposals()).toEqual([]);
  // The lab plugs the disks in only after the boot, which no grace at all would take for their loss.
  await changeMain({ policy: { autoReplaceSeconds: null } });
  await ask({ do: 'startNode', node: 'n3' });
  await untilReady('main', 6);
  await untilClean();
  expect(await cephOsd(osd.id)).toMatchObject({ uuid: osd.uuid, in: true });
  expect(await proposals()).toEqual([]);
});
