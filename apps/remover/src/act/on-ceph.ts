import { OsdOperation, reconciling } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { isRefusal } from '@spirula/ceph';
import { enter, enterPhase, isLate, setReconcileStatus } from '@spirula/controller';
import type { Kube } from '@spirula/kube';
import { backfillFlag, forAll, sendUpmaps } from '@spirula/movement';
import { known, type Observation } from '../observe/observe.ts';
import { type CephStep } from '../steps.ts';
import { compensate } from './compensate.ts';

/** Carries out a step in Ceph. Returns an outcome if the reconcile ends with this step. */
export async function actOnCeph(kube: Kube, observation: Observation, step: CephStep): Promise<Outcome | undefined> {
  const { now, operation, ceph: before } = observation.facts;
  try {
    return await send(kube, observation, step);
  } finally {
    // Guard: a late command is taken back.
    if (isLate(now) && 'map' in before) await compensate(kube, known(observation.ceph), operation, before, step);
  }
}

async function send(kube: Kube, observation: Observation, step: CephStep): Promise<Outcome | undefined> {
  const ceph = known(observation.ceph);
  const { operation } = observation.facts;
  switch (step.kind) {
    case 'mark':
      await ceph.mark(step.ids, step.state);
      break;
    case 'weigh':
      await forAll(step.weights, ({ id, weight }) => ceph.setCrushWeight(id, weight));
      break;
    case 'reweight':
      await forAll(step.weights, ({ id, weight }) => ceph.reweight(id, weight));
      break;
    case 'setPgUpmaps':
    case 'removePgUpmaps':
    case 'redirect':
      await sendUpmaps(kube, ceph, operation, step);
      break;
    case 'dropRedirects':
      await forAll(step.pgids, (pgid) => ceph.setRedirects(pgid, []));
      break;
    case 'holdBackfill':
      await ceph.setFlag(backfillFlag, step.on);
      break;
    case 'stopBalancer':
      await ceph.switchBalancer(false);
      break;
    case 'startBalancer':
      await ceph.switchBalancer(true);
      await kube.setStatus(OsdOperation, operation, { holdsBalancer: undefined });
      break;
    case 'removeHost':
      await ceph.removeBucket(step.host);
      break;
    case 'destroy':
    case 'purge':
      try {
        await ceph[step.kind](step.id, step.force);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        await noteRefusal(kube, observation, `Ceph refused: ${error.message}`);
        return { againInMs: 2000 };
      }
  }
  return undefined;
}

async function noteRefusal(kube: Kube, { facts: { operation, ceph } }: Observation, message: string): Promise<void> {
  const uuids = new Set('map' in ceph ? ceph.map.osds.map(({ uuid }) => uuid) : []);
  // If nothing has been destroyed, a cancel is possible again.
  if (operation.status.osds?.every(({ uuid }) => uuids.has(uuid))) {
    await enterPhase(kube, operation, enter('Verifying', message));
  } else {
    const next = 'It is asked again. Ceph agrees once every PG is clean.';
    await setReconcileStatus(kube, operation, reconciling('CephRefused', message, next));
  }
}
