import {
  isFinal,
  NodeSummary,
  OsdOperation,
  ownLabels,
  reconcileStatusOf,
  type ReconcileStatus,
  wantsCancel,
} from '@spirula/api';
import { type Age, type Ceph, placementAfter } from '@spirula/ceph';
import { afterLateAct, isLate, reconciler } from '@spirula/controller';
import type { Kube } from '@spirula/kube';
import {
  backfillFlag,
  forAll,
  latestOf,
  limitOf,
  readStatistics,
  removeLateUpmaps,
  sendUpmaps,
  showForecasting,
  type Statistics,
} from '@spirula/movement';
import { type CephView, type Scope, type ScopeContext, viewCeph } from '@spirula/osd-workloads';
import { readSettings, type Settings } from '@spirula/storage-spec';
import { deciders } from '../deciders.ts';
import { actOnStatus, isStatusStep, loaderFor, report, type Subject } from '../operation.ts';
import { observeClaims } from '../unfilled.ts';
import type { FillFacts, FillStep } from './facts.ts';

interface Observation {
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

async function observe(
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

/** Gives OSDs their share of the data. */
export const reconcileFill = reconciler<{
  context: ScopeContext;
  subject: Subject;
  observation: Observation;
  step: FillStep;
}>({
  load: loaderFor('Fill'),
  observe,
  glance: {
    isDue: ({ operation }) => ['Pacing', 'OutsideWindow', 'Paused'].includes(operation.status.waiting?.reason ?? ''),
    onlyWaits: ({ kind }) => kind === 'wait',
  },
  decide: deciders.fill,
  async answer({ kube }, { facts, ceph }, { after }) {
    if (!ceph || !facts.ceph) return {};
    const operation = await showForecasting(kube, facts.operation, facts.ceph.map);
    const encoded = await ceph.encodedMap(facts.ceph.map.epoch);
    const [now, goal] = await Promise.all([placementAfter(encoded, {}), placementAfter(encoded, after)]);
    return { operation, placements: { now, goal } };
  },
  requestBehind: ({ operation }, step) => (isStatusStep(step) ? undefined : [OsdOperation, operation]),
  async act(context, { facts: { now, operation }, ceph }, step) {
    if (isStatusStep(step)) return actOnStatus(context, operation, step);
    if (!ceph) throw new Error('A step was decided without the facts that it needs');
    if (step.kind === 'weigh') {
      await Promise.all([
        forAll(step.crushWeights, ({ id, weight }) => ceph.setCrushWeight(id, weight)),
        forAll(step.reweights, (id) => ceph.reweight(id, 1)),
      ]);
      return undefined;
    }
    if (step.kind === 'holdBackfill') {
      await ceph.setFlag(backfillFlag, step.on).finally(async () => {
        if (step.on && isLate(now) && !(await afterLateAct(context.kube, operation))?.status.holdsBackfill)
          await ceph.setFlag(backfillFlag, false);
      });
      return undefined;
    }
    await sendUpmaps(context.kube, ceph, operation, step).finally(async () => {
      if (isLate(now)) await removeLateUpmaps(ceph, step, (await afterLateAct(context.kube, operation))?.status);
    });
    return undefined;
  },
  report,
});
