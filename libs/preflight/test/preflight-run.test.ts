import { type Kind, osdSelector, type StringMap } from '@spirula/api';
import { metadata, record } from '@spirula/api/fixtures';
import { type Kube, KubeError, type Manifest } from '@spirula/kube';
import { scopeFor } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { preflight, type Successor } from '../src/preflight.ts';

const asking = (cpu: string): { containers: [{ image: string; resources: object }] } => ({
  containers: [{ image: 'ceph', resources: { requests: { cpu } } }],
});

function successor(id: number, spec: object = {}): Successor {
  const labels = osdSelector('main', id);
  const template = { metadata: { labels, annotations: {} }, spec: { ...asking('1'), ...spec } };
  return { record: record({ id, node: 'n1' }), template, replaces: labels };
}

interface StoredPod {
  metadata: { labels: StringMap };
  spec: { nodeName?: string };
}

const podWith = (labels: StringMap, cpu: string, nodeName?: string): StoredPod => ({
  metadata: { ...metadata('pod'), labels },
  spec: { ...asking(cpu), nodeName },
});
const running = (id: number): StoredPod => podWith(osdSelector('main', id), '1', 'n1');

interface Site {
  pods: StoredPod[];
  quotas?: object[];
  /** The id of the OSD whose pod admission refuses. */
  refuses?: number;
}

/** By OSD id, the reason for which it waits. There are two nodes with four CPUs, each in a zone of its own. */
async function waitsOf(successors: Successor[], { pods, quotas = [], refuses }: Site): Promise<object> {
  const nodes = ['n1', 'n2'].map((name) => ({
    metadata: metadata(name, { labels: { zone: name } }),
    spec: {},
    status: { conditions: [{ type: 'Ready', status: 'True' }], allocatable: { cpu: '4', pods: '110' } },
  }));
  const stored: Record<string, object[]> = {
    Node: nodes,
    Pod: pods.map((pod) => ({ ...pod, status: {} })),
    ResourceQuota: quotas,
  };
  const isSelected = ({ metadata: { labels }, spec }: StoredPod, query: StringMap): boolean =>
    query.labelSelector?.split(',').every((term) => Object.entries(labels).some((pair) => pair.join('=') === term)) ??
    query.fieldSelector === `spec.nodeName=${spec.nodeName}`;
  const kube = {
    get: async ({ schema }: Kind): Promise<unknown> => schema.parse(nodes[0]),
    list: async ({ kind, schema }: Kind): Promise<unknown[]> => (stored[kind] ?? []).map((one) => schema.parse(one)),
    listRaw: async (_: Kind, __: string, query: StringMap): Promise<object> => ({
      items: pods.filter((pod) => isSelected(pod, query)),
    }),
    async mayCreate(_: Kind, pod: Manifest): Promise<unknown> {
      if (pod.metadata.name?.includes(`-osd-${refuses}-`)) throw new KubeError(403, 'over the limit range');
      return pod;
    },
  };
  const { waits } = await preflight(kube as unknown as Kube, scopeFor(), 'update', successors);
  return Object.fromEntries([...waits].map(([id, { reconcileStatus }]) => [id, reconcileStatus.reason]));
}

test('a pod that admission refuses holds up no other OSD of its node', async () => {
  const site = { pods: [running(0), running(1)], refuses: 0 };
  expect(await waitsOf([successor(0), successor(1)], site)).toEqual({ 0: 'PodRefused' });
});

test('a quota gets back the share of an old pod that has found no node', async () => {
  const quota = (used: string): object => ({
    metadata: metadata('q'),
    spec: {},
    status: { hard: { cpu: '10' }, used: { cpu: used } },
  });
  // The pod that has a node shows that the node has the image.
  const pods = [podWith(osdSelector('main', 0), '0', 'n1'), podWith(osdSelector('main', 0), '10')];
  expect(await waitsOf([successor(0)], { pods, quotas: [quota('10')] })).toEqual({});
  expect(await waitsOf([successor(0)], { pods, quotas: [quota('20')] })).toEqual({ 0: 'PodRefused' });
});

test.each([
  [[], { 0: 'Unschedulable' }],
  [['pod-template-hash'], {}],
])('a spread with the matchLabelKeys %j waits for %j', async (matchLabelKeys, waits) => {
  const labelSelector = { matchLabels: { app: 'spirula-osd' } };
  const topologySpreadConstraints = [
    { topologyKey: 'zone', maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector, matchLabelKeys },
  ];
  const pods = [running(0), running(1)];
  expect(await waitsOf([successor(0, { topologySpreadConstraints })], { pods })).toEqual(waits);
});

test.each([
  ['web', {}],
  ['rook-ceph-mon', { 0: 'Unschedulable' }],
])('requests that fit only if %s is preempted wait for %j', async (app, waits) => {
  const pods = [running(0), podWith({ app }, '2', 'n1')];
  expect(await waitsOf([successor(0, { ...asking('3'), priority: 9 })], { pods })).toEqual(waits);
});
