import {
  isFinal,
  NodeSummary,
  type OsdOperation,
  ownLabels,
  reconcileStatusOf,
  type ReconcileStatus,
  wantsCancel,
} from '@spirula/api';
import { type Age, type Ceph, placementAfter } from '@spirula/ceph';
import type { Kube } from '@spirula/kube';
import { latestOf, limitOf, readStatistics, showForecasting, type Statistics } from '@spirula/movement';
import { type CephView, type Scope, type ScopeContext, viewCeph } from '@spirula/osd-workloads';
import { readSettings, type Settings } from '@spirula/storage-spec';
import type { Subject } from '../operation.ts';
import { observeClaims } from '../unfilled.ts';
import type { FillFacts, FillStep } from './facts.ts';

export interface Observation {
  facts: FillFacts;
  ceph?: Ceph;
}

/** The reasons that a node or a device set gives while it is on its way to another OSD. */
const onTheWay = ['Preparing', 'OsdStarting', 'WaitingForAgent'];

async function observePreparing(kube: Kube, { cluster, name, namespace }: Scope): Promise<string[]> {
  const nodes = await kube.list(NodeSummary, namespace, ownLabels(name));
  const parts = [
    ...nodes.map(({ spec, status }) => ({ ...status, name: spec.node })),
    ...(cluster.status.deviceSets ?? []),
  ];
  return parts.flatMap((part) => {
    const { state = 'Reconciling', reason = 'Preparing' } = reconcileStatusOf(part) ?? {};
    return state === 'Reconciling' && onTheWay.includes(reason) ? part.name : [];
  });
}

async function observeStatistics(
  { ceph, map }: CephView,
  operation: OsdOperation,
  settings: Settings,
  age: Age,
): Promise<Statistics> {
  const { status } = operation;
  if (!status.forecast) return readStatistics(ceph, map, []);
  const pace = limitOf(operation, settings, Date.now())?.pgs;
  const named = pace ? latestOf(status, map).slice(-pace) : [];
  return { pgs: await ceph.pgs.select(map, { named, moving: pace !== undefined, age }), usage: await ceph.usage(age) };
}

export async function observe(
  context: ScopeContext,
  { operation, scope }: Subject,
  age: Age,
): Promise<Observation | ReconcileStatus> {
  const { phase = 'Pending', pinned } = operation.status;
  const settings = scope?.settings ?? readSettings(undefined);
  const bare = {
    now: Date.now(),
    operation,
    cluster: scope?.cluster,
    settings,
    osds: [],
    operations: [],
    preparing: [],
  };
  if (!scope || (isFinal(phase) && !pinned)) return { facts: bare };

  const [claims, preparing] = await Promise.all([
    observeClaims(context.kube, scope.namespace, scope.name),
    phase === 'Pending' ? observePreparing(context.kube, scope) : [],
  ]);
  const view = await viewCeph(
    context,
    scope,
    claims.osds.map(({ record }) => record),
    { age },
  );
  if ('state' in view) return view;
  const { ceph, map } = view;
  // A cancel must work without a manager, and only the manager has statistics.
  const needsStatistics = (phase === 'Pending' || phase === 'Filling') && !wantsCancel(operation);
  const statistics = needsStatistics ? await observeStatistics(view, operation, settings, age) : undefined;
  return { facts: { ...bare, ...claims, preparing, ceph: { map, crush: await ceph.crush(map), statistics } }, ceph };
}

/** Finds where the PGs are placed now, and where they would be after a change of weights. */
export async function answer(
  { kube }: ScopeContext,
  { facts, ceph }: Observation,
  { after }: Extract<FillStep, { kind: 'ask' }>,
): Promise<Partial<FillFacts>> {
  if (!ceph || !facts.ceph) return {};
  const operation = await showForecasting(kube, facts.operation, facts.ceph.map);
  const encoded = await ceph.encodedMap(facts.ceph.map.epoch);
  const [now, goal] = await Promise.all([placementAfter(encoded, {}), placementAfter(encoded, after)]);
  return { operation, placements: { now, goal } };
}
