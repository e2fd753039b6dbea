import { isPaused, jobName, type OsdNode, type Prepare, type PrepareItem, worst } from '@spirula/api';
import { lookUp } from '@spirula/ceph';
import {
  assign,
  attemptsOnNode,
  failedOsds,
  failuresNow,
  findDisk,
  finishPrepare,
  guardVolumes,
  historyOf,
  type Host,
  Inventory,
  type NodePlan,
  planNode,
  retiredAfter,
} from '@spirula/disks';
import { removable } from '@spirula/kube';
import { decideOsd, isReadyForSwap, type OsdFacts, osdReconcileStatus } from '../running.ts';
import { claimantsAmong } from './claimants.ts';
import { withDrift } from './drift.ts';
import type { DeployStep, NodeFacts, NodeStep } from './facts.ts';
import { decideLocate } from './locate.ts';
import { entryOf, isForgotten } from './osd-records.ts';
import { decideRecovery } from './recovery.ts';
import { decideRelabel } from './relabel.ts';
import { report } from './report.ts';
import { afterReuse } from './reuse.ts';

const surveyRetryMs = 10_000;

/** Returns the next step for a node. This function is pure, since the time and new uuids come from `facts`. */
export function decideNode(facts: NodeFacts): NodeStep {
  const { scope, node, host, map, job, now } = facts;
  const osds = facts.osds.filter((osd) => !isForgotten(osd));
  const canDeploy = scope.settings.errors.length === 0;
  const osdStep = osds.map((osd) => decideOsd(scope, osd, canDeploy)).find(Boolean);
  if (osdStep?.kind === 'deploy') return { ...osdStep, beside: newDisksBeside(facts, osdStep.osd) };
  const step = osdStep ?? followPrepare(facts) ?? freeLeakedId(facts) ?? reuse(node);
  if (step) return step;

  const inCeph = lookUp(map).byUuid;
  const entries = withDrift(
    facts,
    osds.map((osd) => entryOf(osd, osdReconcileStatus(scope, osd), node.status)),
  );
  if ('kind' in entries) return entries;
  const { inventory, prepare } = node.status;
  const isUnused = (id: string): boolean =>
    (inventory ?? []).some((device) => device.id === id) && !entries.some(({ disk }) => disk?.id === id);
  const notHeld = node.status.notHeld?.filter(isUnused);
  const osdRecords = {
    notHeld: notHeld?.length ? notHeld : undefined,
    osds: entries,
    retired: retiredAfter(node.status, entries),
    // A failure is dropped once its disk is gone, unless the failed prepare left something that must still be undone.
    failures: failuresNow(node.status).filter(
      (failure) =>
        failure.dirty ||
        failure.osds.some(({ uuid }) => inCeph.has(uuid)) ||
        inventory?.some(({ id }) => id === failure.disk.id),
    ),
  };
  const history = historyOf({ ...node.status, ...osdRecords }, now.getTime(), node.spec.node);
  const barred = new Map(history.barred);
  const devices = new Inventory(inventory ?? []);
  const hasSpare = devices.devices.some((device) => history.reclaimable.has(device.id) || !devices.obstacle(device));
  if (hasSpare && !facts.copies) return { kind: 'ask', for: 'copies' };
  const successors = new Map(
    (facts.copies ?? []).flatMap(({ spec, status }) => {
      const [disk] = status.copy?.disk ? [status.copy.disk] : findDisk(node.status, spec.with?.device ?? '');
      return disk && status.osds ? [[disk.id, status.osds[0]?.disk?.id] as const] : [];
    }),
  );
  for (const { disk } of osdRecords.failures.filter((failure) => failure.osds.some(({ uuid }) => inCeph.has(uuid)))) {
    if (!barred.has(disk.id)) barred.set(disk.id, 'its failed prepare still holds an id in Ceph');
  }
  const absent: Host = { name: node.spec.node, labels: {}, ready: false, cordoned: false, taints: [] };
  const planWithout = (others: Map<string, string>): NodePlan =>
    planNode(scope.settings, host ?? absent, inventory ?? [], {
      ...history,
      successors,
      barred: new Map([...barred, ...others]),
    });
  const unguarded = planWithout(new Map());
  const busy = prepare !== undefined && prepare.finishedAt === undefined;
  const isUnderWay = (id: string): boolean => busy && prepare.items.some(({ disk }) => disk.id === id);
  // Listing PersistentVolumes covers the whole cluster, so it is done only for a node that has a disk to prepare.
  const takesDisk = unguarded.disks.some(({ device, create }) => create && !isUnderWay(device.id));
  if (takesDisk && !facts.volumes) return { kind: 'ask', for: 'volumes', host: host ?? absent };
  const guard = takesDisk && facts.volumes ? guardVolumes(facts.volumes, inventory ?? [], unguarded) : undefined;
  const plan = guard ? planWithout(guard.barred) : unguarded;

  const claimants = claimantsAmong({ ...facts, osds }, entries);
  const { items, reserved } = assign(plan.disks, claimants, osdRecords, () => facts.newUuid(), successors);
  const [first] = items[0]?.osds ?? [];
  const mayPrepare = first && host && !busy && !isPaused(scope.cluster);
  // The OsdNode records only the latest Job, so the previous Job must be deleted now. All its items are settled.
  if (mayPrepare && removable(job)) return { kind: 'deleteJob' };
  // No disk is prepared while OSDs that Kubernetes has lost are being looked for.
  const recovery = decideRecovery(facts);
  if (recovery && 'kind' in recovery) return recovery;
  if (mayPrepare && recovery) return { kind: 'settle', reconcileStatus: recovery, fields: {}, retryMs: surveyRetryMs };
  if (mayPrepare) {
    const next: Prepare = {
      job: jobName('prepare', node.spec.node, first.uuid),
      fsid: map.fsid,
      generation: scope.cluster.metadata.generation,
      startedAt: now.toISOString(),
      undo: [...history.leftovers].filter((uuid) => !inCeph.has(uuid)),
      localVolumes: guard?.unresolved.length ? guard.unresolved : undefined,
      items,
    };
    return { kind: 'record', fields: { ...osdRecords, prepare: next } };
  }
  const relabelling = recovery ? undefined : decideRelabel(facts);
  if (relabelling && 'kind' in relabelling) return relabelling;
  const locate = decideLocate(facts);
  if (locate) return locate;
  const settled = report({ ...facts, osds }, osdRecords, plan, { barred, reserved, wait: guard?.reconcileStatus });
  if (!recovery && !relabelling) return { kind: 'settle', ...settled };
  return {
    kind: 'settle',
    fields: settled.fields,
    reconcileStatus: recovery ?? worst([settled.reconcileStatus, relabelling ?? []].flat()) ?? settled.reconcileStatus,
    retryMs: Math.min(surveyRetryMs, settled.retryMs ?? Infinity),
  };
}

/**
 * Returns the deploy steps for the host's other OSDs that have never run and have no Deployment. They are deployed in
 * the same step as `first`, without observing again in between.
 */
function newDisksBeside({ scope, osds }: NodeFacts, first: OsdFacts): DeployStep[] {
  return osds
    .filter((osd) => osd !== first && osd.record.hostname === first.record.hostname && !isForgotten(osd))
    .filter(({ deployment, heldBy, ceph }) => !deployment && heldBy === undefined && ceph?.fresh)
    .map((osd) => decideOsd(scope, osd, true))
    .filter((step) => step?.kind === 'deploy');
}

function reuse(node: OsdNode): NodeStep | undefined {
  if (!node.spec.reuse) return undefined;
  const fields = afterReuse(node);
  return fields ? { kind: 'record', fields } : { kind: 'clearReuse' };
}

function followPrepare({ scope, node, host, job, now, osds }: NodeFacts): NodeStep | undefined {
  const { prepare } = node.status;
  if (!prepare) return undefined;
  const has = (...states: string[]): boolean => prepare.items.some(({ state }) => states.includes(state));
  if (prepare.finishedAt !== undefined) {
    // A failed Job is kept for its log, and a Job that is about to finish is left to finish.
    const spent = job.state === 'Ended' ? !has('Failed') : job.state === 'Active' && has('Withdrawn');
    return spent && removable(job) ? { kind: 'deleteJob' } : undefined;
  }
  if (has('Pending') && (prepare.generation !== scope.cluster.metadata.generation || !host)) {
    const items = prepare.items.map((item) =>
      item.state === 'Pending' ? ({ ...item, state: 'Withdrawn' } as const) : item,
    );
    return { kind: 'record', fields: { prepare: { ...prepare, items } } };
  }
  if (job.state === 'Absent' && has('Pending') && !has('Writing')) return { kind: 'createJob', prepare };
  if (job.state === 'Active' && has('Pending', 'Writing')) return undefined;
  const cause = job.state === 'Ended' ? job.message || 'it gave no reason' : 'it was deleted';
  const items = prepare.items.map((item) => failIfDestroyed(item, osds));
  return { kind: 'record', fields: finishPrepare(node, { ...prepare, items }, cause, now) };
}

/**
 * Fails a prepared item whose new OSDs were destroyed. A delayed `ceph osd destroy` can hit the OSD that has just taken
 * a kept id. If the old OSD's Deployment is still there, the new OSD has never run.
 */
function failIfDestroyed(item: PrepareItem, osds: OsdFacts[]): PrepareItem {
  const isLost = ({ keptId, uuid }: PrepareItem['osds'][number]): boolean =>
    osds.some(
      (osd) => osd.record.id === keptId && osd.record.uuid !== uuid && isReadyForSwap(osd) && osd.ceph?.destroyed,
    );
  // Guard: a disk is prepared again if a late destroy has hit its OSD.
  if (item.state === 'Prepared' && item.osds.every(isLost))
    return { ...item, state: 'Failed', message: 'its new OSD was destroyed in Ceph before it had run' };
  return item;
}

/**
 * Returns a step that purges an OSD that a failed prepare left in Ceph. An id that is still kept for a replacement is
 * left for the remover to free, because purging it would lose its position in CRUSH.
 */
function freeLeakedId({ scope, node, map, osds }: NodeFacts): NodeStep | undefined {
  const attempts = failedOsds(attemptsOnNode(node.status)).filter(
    ({ keptId }) => !osds.some((osd) => osd.record.id === keptId && !isForgotten(osd)),
  );
  const [leaked] = attempts
    .flatMap(({ uuid }) => lookUp(map).byUuid.get(uuid) ?? [])
    .filter(({ fresh, up }) => fresh && !up)
    .toSorted((a, b) => a.id - b.id);
  return leaked && !isPaused(scope.cluster, leaked.id)
    ? { kind: 'purgeNew', id: leaked.id, uuid: leaked.uuid }
    : undefined;
}
