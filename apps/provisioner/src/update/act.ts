import {
  OsdCluster,
  osdNames,
  type ReconcileStatus,
  reconcileStatusOf,
  statusFor,
  type UpdateStatus,
} from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { releaseOf } from '@spirula/disruptions';
import { ownBootstrapEntity, type Scope, storeKeys } from '@spirula/osd-workloads';
import { removeTrials } from '@spirula/preflight';
import { type Contender, lastBlocker, takeWave } from '@spirula/waves';
import type { Provisioner } from '../context.ts';
import { recordEvent } from '../events.ts';
import type { Candidate } from './candidates.ts';
import type { UpdateAction } from './decide.ts';
import { notePauses } from './edits.ts';
import { isOutdated } from './next-wave.ts';
import { purpose, type UpdateObservation } from './observe.ts';
import { restartAll } from './restart.ts';

/** The reasons for waits that last long, and are therefore looked at less often. */
const slow = ['Held', 'Paused', 'UpdatePaused', 'NodeUnavailable', 'WaitingForMonitors', 'WaitingForTurn'];

export async function report(
  context: Provisioner,
  scope: Scope,
  reconcileStatus: ReconcileStatus,
  outdated?: number,
): Promise<void> {
  const { cluster, name, namespace } = scope;
  const before = cluster.status.update ?? {};
  const common = statusFor(reconcileStatus, before, cluster.metadata.generation, new Date());
  const restarting = reconcileStatus.state === 'Reconciling' ? before.restarting : undefined;
  const update = { ...before, ...common, restarting, outdated: outdated ?? before.outdated };
  if ((await context.kube.setStatus(OsdCluster, cluster, { update })) === cluster) return;
  await context.bus.hint('provisioner', { kind: 'cluster', namespace, name });
  if (reconcileStatus.state === 'Ready' && before.waves && reconcileStatusOf(before)?.state !== 'Ready')
    await recordEvent(context, scope, { reason: 'Updated', message: reconcileStatus.message });
}

const contenderOf = ({ id, record, pod }: Candidate): Contender => ({ id, uuid: record.uuid, pod });

export async function act(
  context: Provisioner,
  observation: UpdateObservation,
  step: UpdateAction,
): Promise<Outcome | undefined> {
  const { kube } = context;
  const { scope, view, facts, check } = observation;
  const { cluster, name, namespace } = scope;
  const record = async (fields: UpdateStatus): Promise<undefined> => {
    await kube.setStatus(OsdCluster, cluster, { update: { ...facts.status, ...fields } });
  };
  const settle = async (reconcileStatus: ReconcileStatus): Promise<Outcome> => {
    await report(context, scope, reconcileStatus, facts.osds.filter(isOutdated).length);
    const { state, reason } = reconcileStatus;
    return state === 'Ready' ? 'done' : { againInMs: state === 'Stalled' || slow.includes(reason) ? 5000 : 1000 };
  };
  const restart = async (some: Candidate[]): Promise<undefined> => {
    await restartAll(kube, scope, view, some);
    const ids = some.map(({ id }) => id);
    await recordEvent(context, scope, {
      reason: 'Restarting',
      message: `Restarting ${osdNames(ids)} with new settings.`,
      osds: ids,
    });
    return undefined;
  };

  for (const osd of step.refreshKeys ?? []) await storeKeys(kube, scope, view.ceph, osd);
  if (step.removeTrials) await removeTrials(kube, namespace, name, purpose);
  switch (step.kind) {
    case 'settle':
      return settle(step.reconcileStatus);
    case 'requireRelease': {
      await view.ceph.requireOsdRelease(step.release);
      const message = `Every OSD runs ${step.release}, which Ceph now requires.`;
      await recordEvent(context, scope, { reason: 'ReleaseRequired', message });
      return undefined;
    }
    case 'rotateServiceKeys':
      await view.asAdmin((ceph) => ceph.replaceKey(ownBootstrapEntity));
      await context.connections.replaceServiceKeys(cluster);
      return record({ keyGeneration: step.generation });
    case 'notePauses':
      await notePauses(kube, scope);
      return undefined;
    case 'noteWave':
      return record({ restarting: step.restarting });
    case 'recordCheck':
      return record({ checked: step.checked });
    case 'recordImage':
      await kube.setStatus(OsdCluster, cluster, { image: step.image });
      await context.bus.hint('provisioner', { kind: 'cluster', namespace, name });
      return undefined;
    case 'record':
      await record({ ...step.fields, restarting: undefined });
      await recordEvent(context, scope, step.event);
      return undefined;
    case 'leave':
      await observation.record.write(releaseOf(step.reservations));
      return undefined;
    case 'restart':
      return restart(step.osds);
    case 'stop': {
      const reconcileStatus = await lastBlocker(
        observation,
        step.osds.map(({ id }) => id),
        check,
      );
      return reconcileStatus ? settle(reconcileStatus) : restart(step.osds);
    }
    case 'formWave': {
      const reconcileStatus = await takeWave(observation, step.osds.map(contenderOf), 'Update', check);
      if (reconcileStatus?.reason === 'NotOkToStop' && step.otherwise.length > 0) return restart(step.otherwise);
      return reconcileStatus && settle(reconcileStatus);
    }
  }
}
