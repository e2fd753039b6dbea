import { isFinal, isPaused, type KeptOsd, osdNames, type OsdRecord, Reconfigured, wantsCancel } from '@spirula/api';
import { enter, record, stall, wait, waitFor } from '@spirula/controller';
import { activeReservations, ofOperation } from '@spirula/disruptions';
import { removable } from '@spirula/kube';
import { pausedOperation, weightForSize } from '@spirula/movement';
import { isDeepStrictEqual } from 'node:util';
import { admit, touchesDisks } from './admit.ts';
import { defaultShellSeconds, type StopFacts, type StopStep, type Workload } from './facts.ts';

// Restart, Shell and Reconfigure take the same way: hold the OSD, stop it when that is safe, run a Job in its place
// unless it is only to restart, and start it again. However the operation ends, the OSD is started again.

/** Returns the next step of such an operation. The function is pure. */
export function decideStop(facts: StopFacts): StopStep {
  const { operation, workload, osd, cluster } = facts;
  const { metadata, status } = operation;
  const [kept] = status.kept ?? [];
  if (isFinal(status.phase)) return letGo(facts);
  if (!kept) return wantsCancel(operation) ? enter('Cancelled', 'Cancelled before anything was done.') : admit(facts);

  const isOwn = workload?.record.uuid === kept.uuid;
  if (cluster && !workload && !wantsCancel(operation))
    return wait(
      'DeploymentMissing',
      `The Deployment of osd.${kept.id} is gone.`,
      'The provisioner makes it again.',
      2000,
    );
  if (!isOwn || (facts.map && !osd))
    return enter('Failed', `osd.${kept.id} was removed or replaced by something else.`);
  if (workload.heldBy === undefined) return { kind: 'hold' };
  if (workload.heldBy !== metadata.name)
    return enter('Failed', `The operation ${workload.heldBy} has taken osd.${kept.id} over.`);

  if (status.phase === 'Starting') return start(facts, kept, workload);
  return status.phase === 'Working' ? work(facts, kept, workload) : stop(facts, kept, workload);
}

/** The noout of an OSD whose database moves lasts this much longer. */
const databaseSeconds = 7200;

const hasReservation = ({ operation, reservations }: StopFacts): boolean =>
  reservations.some(ofOperation(operation.metadata.name));

function stop(facts: StopFacts, { id, node }: KeptOsd, { replicas, pods }: Workload): StopStep {
  const { operation, cluster, settings, osd, map, reservations, start: starting, stop: stopping } = facts;
  const { metadata, spec } = operation;
  if (wantsCancel(operation) || !cluster) return enter('Starting', `Putting osd.${id} back as before.`);
  if (replicas === 0) {
    if (pods > 0)
      return wait(
        'PodRunning',
        `Waiting for the pod of osd.${id} to go.`,
        `If ${node ?? 'its node'} is down, bring it back.`,
      );
    return spec.action === 'Restart'
      ? enter('Starting', `osd.${id} is stopped. Starting it again.`)
      : enter('Working', `osd.${id} is stopped. Starting a pod with its disks.`);
  }
  // An OSD that is down disrupts nothing more by being stopped.
  if (!osd?.up || !map) return { kind: 'scale', replicas: 0 };

  const isReserved = hasReservation(facts);
  // A reservation keeps nodes from being drained, so none is held during a wait.
  const unreserved = (step: StopStep): StopStep => (isReserved ? { kind: 'releaseReservation' } : step);
  if (spec.paused || isPaused(cluster, id))
    return unreserved(waitFor(pausedOperation(spec.paused ? metadata.name : `osd.${id}`), 60_000));
  const others = activeReservations(reservations, map).filter((one) => !ofOperation(metadata.name)(one));
  if (!isReserved && others.length > 0)
    return wait(
      'WaitingForTurn',
      `Something else is stopping ${osdNames(others.map((one) => one.id))}.`,
      'This goes on afterwards.',
      2000,
    );
  if (!starting) return { kind: 'ask', for: 'start' };
  if (starting.blocker) return unreserved(waitFor(starting.blocker, 2000));
  if (!stopping) return { kind: 'ask', for: 'stop' };
  if (stopping.blocker) return unreserved(waitFor(stopping.blocker, 2000));
  // Guard: an OSD is reserved before it is stopped for maintenance.
  if (!isReserved) {
    const ownSeconds =
      spec.action === 'Shell'
        ? (spec.seconds ?? defaultShellSeconds)
        : operation.status.change?.database
          ? databaseSeconds
          : 0;
    return { kind: 'reserve', nooutSeconds: settings.policy.nooutSeconds + ownSeconds };
  }
  return stopping.unguarded ? waitFor(stopping.unguarded, 200) : { kind: 'scale', replicas: 0 };
}

function work(
  { operation, cluster, job, readyPod, hasPresentAgent }: StopFacts,
  { id }: KeptOsd,
  { replicas, pods, record: own }: Workload,
): StopStep {
  const { spec, status } = operation;
  const isShell = spec.action === 'Shell';
  const isUnwanted = wantsCancel(operation) || !cluster;
  if (job.state === 'Ended') {
    if (isShell) return enter('Starting', `The shell of osd.${id} has ended.`, { pod: undefined });
    const changed = reportOf(job.message) ?? { error: job.message || 'it gave no reason' };
    return enter('Starting', `The Job has ended. Starting osd.${id} again.`, { changed });
  }
  // A Job that is changing the disks is left to finish.
  const mayInterrupt = isShell || job.state === 'Absent' || job.trouble !== undefined;
  if (isUnwanted && mayInterrupt) return enter('Starting', `Starting osd.${id} again.`, { pod: undefined });
  if (job.state === 'Absent') {
    if (status.pod !== undefined) return enter('Starting', `The shell of osd.${id} was deleted.`, { pod: undefined });
    if (replicas + pods > 0) return enter('Stopping', `osd.${id} was started by something else.`);
    return isShell || hasPresentAgent ? { kind: 'createJob' } : { kind: 'rewrite', record: own, withAgent: true };
  }
  if (job.trouble !== undefined)
    return stall('JobNotStarting', `The Job for osd.${id} does not run: ${job.trouble}`, 'Fix that, or cancel.', 2000);
  if (readyPod === undefined)
    return wait('JobRunning', `Waiting for the Job of osd.${id}.`, 'Then the OSD is started again.', 1000);
  const next = `It is started again when the shell ends, or after ${spec.seconds ?? defaultShellSeconds} s. To end it now, run "spirula shell osd.${id} --cancel".`;
  return {
    ...wait('ShellOpen', `osd.${id} is stopped, and the pod ${readyPod} has its disks.`, next),
    fields: { pod: readyPod },
  };
}

function reportOf(message: string): Reconfigured | undefined {
  try {
    return Reconfigured.parse(JSON.parse(message));
  } catch {
    return undefined;
  }
}

/** Returns the OSD's record as it is after what the Job has done. */
function recordAfter({ operation: { status } }: StopFacts, before: OsdRecord): OsdRecord {
  const { change, changed } = status;
  const sizeBytes = changed?.grown ? change?.grow?.diskBytes : before.disk?.sizeBytes;
  return {
    ...before,
    disk: before.disk && { ...before.disk, sizeBytes },
    ...(changed?.database && { metadataDisk: changed.database.disk, databaseBytes: changed.database.bytes }),
  };
}

function start(facts: StopFacts, kept: KeptOsd, workload: Workload): StopStep {
  const { now, operation, cluster, settings, osd, job, layout, hasRejoined } = facts;
  const { spec, status } = operation;
  const { change, changed, steps = [] } = status;
  const { id } = kept;
  // The OSD is not started while a Job has its disks.
  if (job.state !== 'Absent')
    return removable(job)
      ? { kind: 'deleteJob' }
      : wait('JobRunning', `Waiting for the Job of osd.${id} to go.`, 'It takes seconds.', 1000);
  const differs = (next: OsdRecord): boolean => !isDeepStrictEqual(JSON.parse(JSON.stringify(next)), workload.record);
  const after = recordAfter(facts, workload.record);
  if (differs(after)) return { kind: 'rewrite', record: after, withAgent: true };
  if (workload.replicas === 0) return { kind: 'scale', replicas: 1 };

  const hasWorked = steps.some(({ phase }) => phase === 'Working');
  const wasInterrupted = wantsCancel(operation) && (spec.action === 'Shell' ? !hasWorked : !changed);
  const needsBoot = !wasInterrupted && (!change || touchesDisks(change));
  const isBack = osd?.up === true && workload.pods > 0 && (!needsBoot || osd.upFrom > (kept.upFrom ?? 0));
  if (!cluster) return enter('Cancelled', `The OsdCluster is gone. osd.${id} has been started again.`);
  const failure =
    changed?.error === undefined ? undefined : `The Job did not finish: ${changed.error.replace(/\.?$/, '.')}`;
  if (!isBack) {
    const isOverdue = now - Date.parse(steps.at(-1)?.at ?? '') > settings.policy.restartSeconds * 1000;
    const trouble = workload.podTrouble;
    if (trouble === undefined && !isOverdue)
      return wait('OsdStarting', `Waiting for osd.${id} to come up.`, 'Then the operation ends.', 2000);
    // The operation ends, so that the OSD can be looked at or replaced.
    const message = `osd.${id} does not come up: ${(trouble ?? 'its pod gives no reason').replace(/\.?$/, '.')} "spirula logs osd.${id}" says more.`;
    return enter(
      spec.action === 'Shell' && kept.upFrom === undefined ? 'Completed' : 'Failed',
      [failure, message].filter(Boolean).join(' '),
    );
  }
  if (hasReservation(facts)) {
    if (hasRejoined === undefined) return { kind: 'ask', for: 'rejoined' };
    if (!hasRejoined && !wantsCancel(operation))
      return wait('OsdStarting', `osd.${id} is up.`, 'The operation ends when its PGs are active.', 1000);
    return { kind: 'releaseReservation' };
  }
  if (failure !== undefined) return enter('Failed', `${failure} osd.${id} is up again.`);
  if (wasInterrupted) return enter('Cancelled', `osd.${id} is up.`);

  const { deviceClass } = change ?? {};
  if (deviceClass !== undefined && layout?.crush.classOf(id) !== deviceClass) return { kind: 'setClass', deviceClass };
  if (deviceClass !== undefined && workload.record.deviceClass !== deviceClass)
    return { kind: 'rewrite', record: { ...workload.record, deviceClass }, withAgent: false };
  if (
    changed?.grown &&
    kept.weight === undefined &&
    settings.storage.allowOsdCrushWeightUpdate &&
    layout?.deviceBytes
  ) {
    const [weight, present] = [weightForSize(layout.deviceBytes), layout.crush.weightOf(id)];
    // As in Rook, a weight only rises, and one of zero means that someone is draining the OSD.
    return present && weight > present * 1.01
      ? { kind: 'requestFill', osd: kept, weight }
      : record({ kept: [{ ...kept, weight: present ?? 0 }] });
  }
  const asIs = changed?.grown && !settings.storage.allowOsdCrushWeightUpdate;
  const note = asIs ? ` Its CRUSH weight is unchanged: "spirula fill osd.${id}" raises it.` : '';
  return enter('Completed', `osd.${id} is up${change ? ', and has been changed' : ' again'}.${note}`);
}

/** Cleans up whatever an operation that has ended still has in Kubernetes. */
function letGo(facts: StopFacts): StopStep {
  const { operation, workload, job } = facts;
  if (removable(job)) return { kind: 'deleteJob' };
  if (hasReservation(facts)) return { kind: 'releaseReservation' };
  return workload?.heldBy === operation.metadata.name ? { kind: 'release' } : { kind: 'done' };
}
