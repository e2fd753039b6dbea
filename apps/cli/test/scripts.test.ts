import { reportData } from '@spirula/api';
import { device } from '@spirula/api/fixtures';
import { expect, test } from 'vitest';
import { apiServer, metadataOf, osdCluster } from './api-server.ts';
import { inShell } from './helpers.ts';

const disk = { id: 'serial:ZL1', path: '/dev/sdb', serial: 'ZL1' };
const osd = {
  id: 3,
  uuid: 'u',
  fsid: 'f',
  mode: 'raw',
  encrypted: false,
  location: '',
  node: 'n1',
  disk,
  state: 'Up',
  in: true,
};
const nodeOf = (node: string, status: object): { metadata: { name: string }; spec: object; status: object } => ({
  metadata: metadataOf(`main.${node}`),
  spec: { cluster: 'main', node },
  status,
});
const twin = { inventory: [device('sdc', { id: 'serial:TWIN', serial: 'TWIN' })] };
const nodes = [
  nodeOf('n1', {
    osds: [osd],
    inventory: [device('sdb', disk), ...twin.inventory],
    disks: [{ ...disk, use: 'data', reason: 'holds osd.3', osdIds: [3] }],
  }),
  nodeOf('n2', twin),
];
const row = {
  state: 'up',
  in: true,
  weight: 1,
  reweight: 1,
  sizeBytes: 2 ** 40,
  usedBytes: 2 ** 38,
  pgs: 10,
  class: 'hdd',
} as const;
const osds = [
  { ...row, id: 3, location: 'root=default host=n1' },
  { ...row, id: 4, location: 'root=default host=n10', state: 'down' as const },
];
const report = { metadata: metadataOf('spirula-main-fullness'), data: reportData({ at: '', osds, checks: [] }) };

async function ask(args: string[], cluster: object = {}): ReturnType<typeof inShell> {
  const objects = { osdclusters: [osdCluster(cluster)], osdnodes: nodes, configmaps: [report] };
  const { KUBECONFIG } = await apiServer((plural) => objects[plural as keyof typeof objects]);
  return inShell('spirula "$@"', { KUBECONFIG }, ...args);
}

test.each(['3', 'osd3', 'zl1', 'n1:ZL1'])('locate finds the disk by the name %s', async (name) => {
  const { stdout } = await ask(['locate', name, '--dry-run', '-o', 'json']);
  expect(JSON.parse(stdout)).toMatchObject({ osd: 3, node: 'n1', serial: 'ZL1', path: '/dev/sdb' });
});

test('why gives fields, and refuses a serial that two nodes have', async () => {
  expect(JSON.parse((await ask(['why', 'osd3', '-o', 'json'])).stdout)).toMatchObject({
    kind: 'osd',
    id: 3,
    state: 'up',
    node: 'n1',
  });
  const { code, stderr } = await ask(['why', 'TWIN', '-o', 'json']);
  expect([code, JSON.parse(stderr)]).toEqual([
    1,
    { error: { reason: 'Failed', exitCode: 1, message: expect.stringContaining('n1:TWIN, n2:TWIN') } },
  ]);
});

test('osds is a tree with sums', async () => {
  expect(
    (await ask(['osds'])).stdout
      .split('\n')
      .slice(1, 6)
      .map((line) => line.replaceAll(/(?<=\S) +/g, ' ').replace(/( -)+$/, '')),
  ).toEqual(
    [
      'root default 1/2 - 2.00000 2 TiB 25% 20',
      '  host n1 1/1 - 1.00000 1 TiB 25% 10',
      '    osd.3 up hdd 1.00000 1 TiB 25% 10 - - ZL1 - - spirula',
      '  host n10 0/1 - 1.00000 1 TiB 25% 10',
      '    osd.4 down hdd 1.00000 1 TiB 25% 10',
    ].map((line) => expect.stringContaining(line)),
  );
});

test('only status --check fails for something that needs a person', async () => {
  const paused = { spec: { ceph: {}, suspend: true } };
  const results = [
    await ask(['status'], paused),
    await ask(['status', '--check'], paused),
    await ask(['status', '--check']),
  ];
  expect(results.map(({ code }) => code)).toEqual([0, 1, 0]);
});

test('doctor does not call HEALTH_ERR ok', async () => {
  const { stdout } = await ask(['doctor', '-o', 'json'], {
    status: { ceph: { health: 'HEALTH_ERR', checks: ['OSD_FULL'] } },
  });
  const { checks } = JSON.parse(stdout) as { checks: { name: string }[] };
  expect(checks.filter(({ name }) => ['ceph', 'OSD_FULL'].includes(name))).toMatchObject([
    { result: 'problem' },
    { result: 'problem' },
  ]);
});
