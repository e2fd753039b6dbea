import {
  isFinal,
  isIrreversible,
  isRemoval,
  operationFinalizer,
  osdNames,
  type Subject,
  wantsCancel,
} from '@spirula/api';
import { admit } from './admission/admit.ts';
import { owesCeph, workBrakes } from './brakes.ts';
import { type CephFacts, type Facts, fateFor, type Held, idsOf, type Member } from './facts.ts';
import { pausedByCluster, pausedBySpec } from './pause.ts';
import { enter, foremost, stall, type Step, unreachable, wait } from './steps.ts';
import { restore } from './teardown/cancel.ts';
import { dropPins } from './teardown/pace.ts';
import { leavePlaces } from './teardown/places.ts';
import { followSwap } from './teardown/swap.ts';
import { teardown } from './teardown/teardown.ts';

/** The one next step for an operation. Pure: no clock, no I/O, no memory. */
export function decide(facts: Facts): Step {
  const { operation, cluster, ceph } = facts;
  const { metadata, spec, status } = operation;
  const subjects = status.osds;
  if (isFinal(status.phase)) return letGo(facts);
  if (!subjects)
    return wantsCancel(operation) ? enter('Cancelled', 'Cancelled before anything was done.') : admit(facts);

  const names = osdNames(idsOf(subjects));
  // The Deployments keep the ids for new disks, with or without an operation to follow them.
  const swapping = (subject: Subject): boolean => isSwapping(facts, subject);
  const handedOver = (subject: Subject): boolean =>
    swapping(subject) || (!isRemoval(spec) && status.phase !== 'Destroying' && !factsOf(facts, subject).workload);
  if (metadata.deletionTimestamp && (!cluster || (isIrreversible(status.phase) && subjects.every(handedOver))))
    return letGo(facts);

  const members = 'map' in ceph ? subjects.map((subject) => memberOf(facts, ceph, subject)) : [];
  const committed =
    isIrreversible(status.phase) ||
    members.some(({ state, subject }) => state === 'Destroyed' && !subject.before.destroyed);
  if (wantsCancel(operation) && committed && status.cancelRefused === undefined) {
    const then = isRemoval(spec) ? 'The removal is finished.' : 'The id is kept for a new disk.';
    const cancelRefused = `Too late to cancel: the destroy of ${names} has begun and cannot be undone. ${then}`;
    return { kind: 'record', fields: { cancelRefused } };
  }

  if (!cluster)
    return stall(
      'UnknownCluster',
      `The OsdCluster ${spec.cluster} is gone.`,
      'Apply it again, or delete this operation.',
    );
  const paused = pausedByCluster(cluster, idsOf(subjects));
  if (paused) return paused;
  if ('unreachable' in ceph) return unreachable(ceph.unreachable);

  const held: Held = { ...facts, cluster, ceph, members };
  const first =
    workBrakes(operation, ceph) ??
    pausedBySpec(operation) ??
    foremost(members.map((member) => keepHold(held, member, swapping(member.subject)))) ??
    leavePlaces(held);
  if (first) return first;

  if (!committed && status.phase === 'Cancelling') return restore(held);
  if (!committed && wantsCancel(operation))
    return enter('Cancelling', `Putting ${names} back as before.`, { cancelRefused: undefined });
  const standing = members.filter(({ subject }) => !swapping(subject));
  return standing.length > 0 ? teardown({ ...held, members: standing }) : followSwap(held);
}

function factsOf({ osds }: Facts, { id }: Subject): Facts['osds'][number] {
  return osds.find((osd) => osd.id === id) ?? { id, nodeGone: false, closing: false, wipeJob: { state: 'Absent' } };
}

function isSwapping(facts: Facts, subject: Subject): boolean {
  const { workload } = factsOf(facts, subject);
  if (!workload || isRemoval(facts.operation.spec)) return false;
  return workload.readyForSwap || workload.record.uuid !== subject.uuid;
}

function memberOf(facts: Facts, { map }: CephFacts, subject: Subject): Member {
  const seen = factsOf(facts, subject);
  const osd = map.osds.find(({ id }) => id === subject.id);
  // A purged id may pass to a new OSD at once, and that one's Deployment has the same name.
  const succeeded = isRemoval(facts.operation.spec) && seen.workload && seen.workload.record.uuid !== subject.uuid;
  if (succeeded) return { ...seen, workload: undefined, subject, osd, state: 'Gone' };
  return { ...seen, subject, osd, state: osd?.uuid === subject.uuid ? 'Live' : osd?.destroyed ? 'Destroyed' : 'Gone' };
}

/** Makes sure that an OSD is still the one that was meant, and that this operation holds it. */
function keepHold({ operation }: Held, member: Member, swapping: boolean): Step | undefined {
  const { metadata, spec, status } = operation;
  const { id, subject, osd, state, workload } = member;
  const mayBeGone = isRemoval(spec)
    ? isIrreversible(status.phase) || subject.before.destroyed === true
    : swapping && osd !== undefined;
  if (state === 'Gone' && !mayBeGone) {
    return osd
      ? enter('Failed', `osd.${id} is now another OSD, with the uuid ${osd.uuid}. It was not touched.`)
      : enter('Failed', `osd.${id} was removed from Ceph by something else.`);
  }
  if (!workload) {
    // The provisioner makes none for an OSD that is gone, nor for a destroyed one on claims.
    const forGood = isRemoval(spec) && (state === 'Gone' || (state === 'Destroyed' && !subject.disk));
    return forGood
      ? undefined
      : wait('DeploymentMissing', `The Deployment of osd.${id} is gone.`, 'The provisioner makes it again.');
  }
  const { holder, fate } = workload;
  if (holder?.running && holder.name !== metadata.name)
    return enter('Failed', `The operation ${holder.name} has taken osd.${id} over.`);
  const isHeld = holder?.name === metadata.name && (swapping || fate === fateFor(subject));
  return isHeld ? undefined : { kind: 'hold', ids: [id] };
}

/** Takes back whatever an operation that has ended still has in Ceph or Kubernetes. */
function letGo(facts: Facts): Step {
  const { operation, cluster, osds, ceph, booked, places } = facts;
  const { metadata } = operation;
  if (cluster && owesCeph(operation)) {
    if ('unreachable' in ceph) return unreachable(ceph.unreachable);
    const step = workBrakes(operation, ceph) ?? dropPins(operation, ceph);
    if (step) return step;
  }
  const placed = places.filter(({ reason }) => reason === metadata.name);
  if (placed.length > 0) return { kind: 'leavePlaces', ids: idsOf(placed) };
  const holding = osds.filter(({ workload }) => workload?.holder?.name === metadata.name);
  if (holding.length > 0) return { kind: 'release', ids: idsOf(holding) };
  // A worker that had stalled can make one after another worker has finished.
  const late = osds.find(({ wipeJob }) => wipeJob.state === 'Ended');
  if (late) return { kind: 'deleteWipeJob', id: late.id };
  if (booked) return { kind: 'unbook' };
  return { kind: metadata.finalizers.includes(operationFinalizer) ? 'dropFinalizer' : 'done' };
}
