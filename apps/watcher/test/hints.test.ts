import { annotations, apps, labels, ownLabels, rookAnnotations, wipeJobName } from '@spirula/api';
import { cluster, metadata, operation, osdNode } from '@spirula/api/fixtures';
import { type Key, keyText } from '@spirula/bus';
import { expect, test } from 'vitest';
import { AnyPod } from '../src/any-pod.ts';
import { Outbox } from '../src/outbox.ts';
import { forAnyPod, forEverything, forGuard, forWorkload, type Hint, type World } from '../src/routes.ts';

const world: World = {
  clusters: () => [cluster()],
  nodes: () => [osdNode(), osdNode({}, 'n2')],
  operations: () => [operation({ phase: 'Draining' }), operation({ phase: 'Completed' }, {}, { name: 'done' })],
  placements: () => [],
  evacuations: () => [],
  canaries: () => [],
  jobs: () => [],
  nodesWithClaims: () => [],
};
const texts = (hints: Hint[]): string[] => [...new Set(hints.map(([service, key]) => `${service} ${keyText(key)}`))];

test("an OSD's pod concerns the budget, health, the update, its own node and the running operations", () => {
  const pod = {
    metadata: metadata('pod', {
      labels: ownLabels('main', apps.osd),
      annotations: { [annotations.osdNode]: 'main.n2' },
    }),
  };
  expect(texts(forWorkload(pod, world))).toEqual([
    'health-monitor budget.ns.main',
    'health-monitor health.ns.main',
    'provisioner update.ns.main',
    'provisioner node.ns.main.n2',
    'remover operation.ns.op',
  ]);
});

test("Rook's annotation reaches the remover, and so does its withdrawal", () => {
  const own = { ...ownLabels('main', apps.osd), [labels.osd]: '3' };
  const asked = { metadata: metadata('osd', { labels: own, annotations: { [rookAnnotations.replace]: 'x' } }) };
  const plain = { metadata: metadata('osd', { labels: own }) };
  const made = { ...world, operations: () => [operation({}, {}, { labels: ownLabels('main') })] };
  const reaches = (hints: Hint[]): boolean => texts(hints).includes('remover cluster.ns.main');
  expect([forWorkload(asked, world), forWorkload(plain, made), forWorkload(plain, world)].map(reaches)).toEqual([
    true,
    true,
    false,
  ]);
});

test("a pod with a claim has its node's clients recorded, and so does a resync", () => {
  const hintsFor = (spec: object): string[] =>
    texts(forAnyPod(AnyPod.schema.parse({ metadata: metadata('pod'), spec, status: {} }), world));
  const hint = 'rescheduler clients.ns.main.n7';
  expect(hintsFor({ nodeName: 'n7', volumes: [{ persistentVolumeClaim: { claimName: 'a' } }] })).toEqual([hint]);
  expect(hintsFor({ nodeName: 'n7', volumes: [{ ephemeral: {} }] })).toEqual([hint]);
  expect(hintsFor({ nodeName: 'n7', volumes: [{ configMap: {} }] })).toEqual([]);
  expect(hintsFor({ volumes: [{ ephemeral: {} }] })).toEqual([]);
  expect(texts(forEverything({ ...world, nodesWithClaims: () => ['n7'] }))).toContain(hint);
});

test('a resync covers an operation that has ended and has a Job', () => {
  const osds = [
    { id: 3, uuid: 'old', encrypted: false, fate: 'Remove' as const, before: { up: true, in: true, replicas: 1 } },
  ];
  const ended = operation({ phase: 'Completed', osds });
  const reaches = (uid: string): boolean => {
    const job = { metadata: metadata(wipeJobName(3, uid), { labels: ownLabels('main', apps.wipe) }) };
    return texts(forEverything({ ...world, operations: () => [ended], jobs: () => [job] })).includes(
      'remover operation.ns.op',
    );
  };
  expect([ended.metadata.uid, 'another'].map(reaches)).toEqual([true, false]);
});

test('a resync covers an operation that has ended but still has to let go', () => {
  const stuck = operation({ phase: 'Completed' }, {}, { name: 'stuck', finalizers: ['x'] });
  const hints = texts(forEverything({ ...world, operations: () => [...world.operations(), stuck] }));
  expect(hints.filter((hint) => hint.startsWith('remover operation'))).toEqual([
    'remover operation.ns.op',
    'remover operation.ns.stuck',
  ]);
  expect(hints).toEqual(
    expect.arrayContaining([
      'health-monitor cluster.ns.main',
      'provisioner sets.ns.main',
      'provisioner node.ns.main.n1',
    ]),
  );
});

test('hints that the bus refuses are sent again, once for each valid key', async () => {
  const stored: string[] = [];
  let up = false;
  const hint = (_: string, { name }: Key): Promise<void> =>
    up ? Promise.resolve(void stored.push(name)) : Promise.reject(new Error('no stream'));
  const outbox = new Outbox({ hint }, { warn: () => void (up = true) });
  for (const name of ['a', 'b', 'no name', 'a', 'a'])
    outbox.add([['remover', { kind: 'operation', namespace: 'ns', name }]]);
  await expect.poll(() => stored.toSorted(), { timeout: 30_000 }).toEqual(['a', 'b']);
});

test("a record of disruptions concerns the budgets of the namespace's other OsdClusters too", () => {
  const record = { metadata: metadata('spirula-side-disruptions', { labels: ownLabels('side') }) };
  expect(texts(forGuard(record, world))).toEqual(['health-monitor budget.ns.side', 'health-monitor budget.ns.main']);
});
