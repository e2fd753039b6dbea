import { placementFinalizer, type WorkloadKind, WorkloadPlacement, type WorkloadPlacementSpec } from '@spirula/api';
import { metadata } from '@spirula/api/fixtures';
import { applyPatch, type Operation } from 'rfc6902';
import { type AnyObject, type Node, Owned, type Pod, Workload } from '../src/kinds.ts';
import { afterPlanning } from '../src/placement/decide.ts';
import type { Facts } from '../src/placement/facts.ts';
import { patchFor, type Write } from '../src/placement/fields.ts';
import { builtInOwners } from '../src/placement/owners.ts';
import { type Plan, planOf } from '../src/placement/plan.ts';
import { typeKey } from '../src/placement/resolve.ts';
import { node, pod, role } from './helpers.ts';

// A namespace as plain objects, to which plans are applied with an independent JSON patch library.

export const start = Date.parse('2026-01-01T00:00:00Z');
export const kubeadm = [
  node('cp', {
    labels: { [role('control-plane')]: '' },
    taints: [{ key: role('control-plane'), effect: 'NoSchedule' }],
  }),
  node('w1'),
];

export function object(apiVersion: string, kind: string, name: string, rest: object = {}, more = {}): AnyObject {
  return { apiVersion, kind, ...rest, metadata: Owned.parse({ ...metadata(name), ...more }) };
}

interface Sketch {
  kind?: WorkloadKind;
  pod?: object;
  spec?: object;
  metadata?: object;
}

/** With one pod, and its rollout finished. */
export function workload(name: string, sketch: Sketch = {}): AnyObject {
  const spec = { replicas: 1, selector: {}, template: { spec: sketch.pod ?? {} }, ...sketch.spec };
  const status = { observedGeneration: 1, updatedReplicas: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1 };
  return object('apps/v1', sketch.kind ?? 'Deployment', name, structuredClone({ spec, status }), sketch.metadata);
}

export function podOf(deployment: string, nodeName: string | undefined, ready = true): Pod {
  const ownerReferences = [{ kind: 'ReplicaSet', name: `${deployment}-hash`, uid: 'set' }];
  return pod(`${deployment}-1`, { nodeName }, { ownerReferences, labels: { 'pod-template-hash': 'hash' } }, ready);
}

export function csv(name: string, ...entries: string[]): AnyObject {
  const deployments = entries.map((entry) => ({ name: entry, spec: { template: { spec: {} } } }));
  const spec = { install: { spec: { deployments } } };
  return object('operators.coreos.com/v1alpha1', 'ClusterServiceVersion', name, { spec });
}

export const ofCsv = (name: string): Sketch => ({
  metadata: { labels: { 'olm.owner': name, 'olm.owner.kind': 'ClusterServiceVersion' } },
});

export const sending = (...names: string[]): WorkloadPlacementSpec => ({
  rules: [{ workloads: names.map((name) => ({ names: [name] })), to: { role: 'control-plane' } }],
});

export interface World {
  spec: WorkloadPlacementSpec;
  objects: AnyObject[];
  nodes?: Node[];
  pods?: Pod[];
}

const workloadsOf = ({ objects }: World): Workload[] =>
  objects.filter(({ apiVersion }) => apiVersion === 'apps/v1').map((one) => Workload.parse(one));
const byUid = ({ objects }: World): Map<string, AnyObject> => new Map(objects.map((one) => [one.metadata.uid, one]));

export function plan(world: World): Plan {
  const { spec, objects, nodes = kubeadm, pods = [] } = world;
  const keyOf = ({ apiVersion, kind }: AnyObject): string =>
    typeKey({ apiVersion: String(apiVersion), kind: String(kind), plural: `${String(kind).toLowerCase()}s` });
  return planOf({
    spec,
    owners: [...(spec.owners ?? []), ...builtInOwners],
    workloads: workloadsOf(world),
    objects: Map.groupBy(objects, keyOf),
    byUid: byUid(world),
    unknown: [],
    made: [],
    others: [],
    nodes,
    pods,
  });
}

export function patched(original: AnyObject, operations: object[]): AnyObject {
  const copy = structuredClone(original);
  const failure = applyPatch(copy, structuredClone(operations) as Operation[]).find(Boolean);
  if (failure) throw failure;
  return copy;
}

export function written(world: World, writes: Write[]): World {
  const objects = world.objects.map((one) =>
    patched(
      one,
      patchFor(
        one,
        writes.filter(({ field }) => field.uid === one.metadata.uid),
      ),
    ),
  );
  return { ...world, objects };
}

/** The facts just after a plan was recorded. */
export function planned(world: World): Facts {
  const { spec, nodes = kubeadm, pods = [] } = world;
  const fresh = WorkloadPlacement.schema.parse({
    metadata: metadata('test', { finalizers: [placementFinalizer] }),
    spec,
  });
  const status = { ...afterPlanning(fresh, plan(world), start).fields };
  const placement = { ...fresh, status };
  return { now: start, placement, workloads: workloadsOf(world), objects: byUid(world), nodes, pods };
}

/** The facts once every change of the plan is written, and `meddle` has had its way with the result. */
export function applied(world: World, meddle: (objects: AnyObject[]) => AnyObject[] = (objects) => objects): Facts {
  const facts = planned(world);
  const { changes = [] } = facts.placement.status;
  const writes = changes.map(({ field, after, depth }) => ({ field, value: after, depth }));
  const after = { ...world, objects: meddle(written(world, writes).objects) };
  facts.placement.status.changes = changes.map((change) => ({ ...change, appliedAt: new Date(start).toISOString() }));
  return { ...facts, workloads: workloadsOf(after), objects: byUid(after) };
}
