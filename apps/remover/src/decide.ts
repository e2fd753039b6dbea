import {
  isFinal,
  isIrreversible,
  isRemoval,
  operationFinalizer,
  osdNames,
  type TargetOsd,
  wantsCancel,
} from '@spirula/api';
import { enter, stall, wait } from '@spirula/controller';
import { ofOperation } from '@spirula/disruptions';
import { dropPgUpmaps } from '@spirula/movement';
import { admit } from './admission/admit.ts';
import { owesCeph, decideClusterFlags } from './cluster-flags.ts';
import { type CephFacts, type Facts, type Held, idsOf, type Member } from './facts.ts';
import { isOnHold, pausedByCluster, pausedBySpec } from './pause.ts';
import { foremost, type Step, unreachable } from './steps.ts';
import { restore } from './teardown/cancel.ts';
import { holdBackfill } from './teardown/pace.ts';
import { releaseReservations } from './teardown/reservations.ts';
import { followSwap } from './teardown/swap.ts';
import { teardown } from './teardown/teardown.ts';

/** Returns the one next step for an operation. The function is pure: it has no clock, no I/O and no state. */
export function decide(facts: Facts): Step {
  const { operation, cluster, ceph } = facts;
  const { metadata, spec, status } = operation;
  const targetOsds = status.osds;
  if (isFinal(status.phase)) return letGo(facts);
  if (!targetOsds)
    return wantsCancel(operation) ? enter('Cancelled', 'Cancelled before anything was done.') : admit(facts);

  const names = osdNames(idsOf(targetOsds));
  // The Deployments keep the ids for new disks whether or not an operation exists, so an operation that only waits for
  // the swap can be deleted.
  const swapping = (targetOsd: TargetOsd): boolean => isSwapping(facts, targetOsd);
  const handedOver = (targetOsd: TargetOsd): boolean =>
    swapping(targetOsd) || (!isRemoval(spec) && status.phase !== 'Destroying' && !factsOf(facts, targetOsd).workload);
  if (metadata.deletionTimestamp && (!cluster || (isIrreversible(status.phase) && targetOsds.every(handedOver))))
    return letGo(facts);

  const members = 'map' in ceph ? targetOsds.map((targetOsd) => memberOf(facts, ceph, targetOsd)) : [];
  // Guard: no cancel is accepted after the destroy.
  const committed =
    isIrreversible(status.phase) ||
    members.some(({ state, targetOsd }) => state === 'Destroyed' && !targetOsd.before.destroyed);
  if (wantsCancel(operation) && committed && status.cancelRefused === undefined) {
    const then = isRemoval(spec)
      ? 'The removal is finished.'
      : 'The id is kept for a new disk, unless "spirula remove" gives it up.';
    const cancelRefused = `Too late to cancel: the destroy of ${names} has begun and cannot be undone. ${then}`;
    return { kind: 'record', fields: { cancelRefused } };
  }

  if (!cluster)
    return stall(
      'UnknownCluster',
      `The OsdCluster ${spec.cluster} is gone.`,
      'Apply it again, or delete this operation.',
    );
  const paused = pausedByCluster(cluster, idsOf(targetOsds));
  if (paused) return ('map' in ceph ? decideClusterFlags(facts, ceph, true) : undefined) ?? paused;
  if ('unreachable' in ceph) return unreachable(ceph.unreachable);

  const held: Held = { ...facts, cluster, ceph, members };
  const first =
    decideClusterFlags(facts, ceph) ??
    pause(held) ??
    foremost(members.map((member) => keepHold(held, member, swapping(member.targetOsd)))) ??
    releaseReservations(held);
  if (first) return first;

  if (!committed && status.phase === 'Cancelling') return restore(held);
  if (!committed && wantsCancel(operation))
    return enter('Cancelling', `Putting ${names} back as before.`, { cancelRefused: undefined });
  const remaining = members.filter(({ targetOsd }) => !swapping(targetOsd));
  return remaining.length > 0 ? teardown({ ...held, members: remaining }) : followSwap(held);
}

/** A pause first holds the operation's backfill. The last steps of a copy take seconds, and are not interrupted. */
function pause(held: Held): Step | undefined {
  const { operation } = held;
  if (!isOnHold(operation) || operation.status.steering === 'Redirecting') return undefined;
  return holdBackfill(held) ?? pausedBySpec(operation);
}

function factsOf({ osds }: Facts, { id }: TargetOsd): Facts['osds'][number] {
  return osds.find((osd) => osd.id === id) ?? { id, nodeGone: false, closing: false, wipeJob: { state: 'Absent' } };
}

function isSwapping(facts: Facts, targetOsd: TargetOsd): boolean {
  const { workload } = factsOf(facts, targetOsd);
  if (!workload || isRemoval(facts.operation.spec)) return false;
  return workload.readyForSwap || workload.record.uuid !== targetOsd.uuid;
}

function memberOf(facts: Facts, { map }: CephFacts, targetOsd: TargetOsd): Member {
  const seen = factsOf(facts, targetOsd);
  const osd = map.osds.find(({ id }) => id === targetOsd.id);
  // A purged id may pass to a new OSD at once, and the new OSD's Deployment has the same name as the old one's.
  const succeeded = isRemoval(facts.operation.spec) && seen.workload && seen.workload.record.uuid !== targetOsd.uuid;
  if (succeeded) return { ...seen, workload: undefined, targetOsd, osd, state: 'Gone' };
  return {
    ...seen,
    targetOsd,
    osd,
    state: osd?.uuid === targetOsd.uuid ? 'Live' : osd?.destroyed ? 'Destroyed' : 'Gone',
  };
}

/** Checks that the id still belongs to the OSD that the operation targets, and that the operation holds that OSD. */
function keepHold({ operation }: Held, member: Member, swapping: boolean): Step | undefined {
  const { metadata, spec, status } = operation;
  const { id, targetOsd, osd, state, workload } = member;
  const mayBeGone = isRemoval(spec)
    ? isIrreversible(status.phase) || targetOsd.before.destroyed === true
    : swapping && osd !== undefined;
  if (state === 'Gone' && !mayBeGone) {
    return osd
      ? enter('Failed', `osd.${id} is now another OSD, with the uuid ${osd.uuid}. It was not touched.`)
      : enter('Failed', `osd.${id} was removed from Ceph by something else.`);
  }
  if (!workload) {
    // The provisioner does not recreate the Deployment of an OSD that is gone, nor that of a destroyed OSD on claims.
    const forGood = isRemoval(spec) && (state === 'Gone' || (state === 'Destroyed' && !targetOsd.disk));
    return forGood
      ? undefined
      : wait('DeploymentMissing', `The Deployment of osd.${id} is gone.`, 'The provisioner makes it again.');
  }
  const { holder, fate } = workload;
  if (holder?.running && holder.name !== metadata.name && fate === 'Keep')
    return wait('WaitingForTurn', `The operation ${holder.name} has stopped osd.${id}.`, 'This one goes on after it.');
  if (holder?.running && holder.name !== metadata.name)
    return enter('Failed', `The operation ${holder.name} has taken osd.${id} over.`);
  const isHeld = holder?.name === metadata.name && (swapping || fate === targetOsd.fate);
  return isHeld ? undefined : { kind: 'hold', ids: [id] };
}

/** Cleans up whatever an operation that has ended, or is being deleted, still has in Ceph or Kubernetes. */
function letGo(facts: Facts): Step {
  const { operation, cluster, osds, ceph, isAdmitted, reservations } = facts;
  const { metadata } = operation;
  // Guard: an operation stays until it has undone its settings in Ceph.
  if (!cluster && owesCeph(operation))
    return stall(
      'UnknownCluster',
      `The OsdCluster ${operation.spec.cluster} is gone, and this operation has yet to undo its upmaps or flags in Ceph.`,
      `Apply the OsdCluster again. If Ceph is gone for good, remove the finalizer ${operationFinalizer}.`,
    );
  if (cluster && owesCeph(operation)) {
    if ('unreachable' in ceph) return unreachable(ceph.unreachable);
    const step = decideClusterFlags(facts, ceph, true) ?? dropPgUpmaps(operation, ceph.map);
    if (step) return step;
  }
  const reserved = reservations.filter(ofOperation(metadata.name));
  if (reserved.length > 0) return { kind: 'releaseReservations', ids: idsOf(reserved) };
  const holding = osds.filter(({ workload }) => workload?.holder?.name === metadata.name);
  if (holding.length > 0) return { kind: 'release', ids: idsOf(holding) };
  // A worker that had stalled can create a wipe Job after another worker has finished the operation.
  const late = osds.find(({ wipeJob }) => wipeJob.state === 'Ended');
  // Guard: a wipe Job that is made late is deleted.
  if (late) return { kind: 'deleteWipeJob', id: late.id };
  if (isAdmitted) return { kind: 'dropAdmission' };
  return { kind: metadata.finalizers.includes(operationFinalizer) ? 'dropFinalizer' : 'done' };
}
