import { OsdOperation, reconciling } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { isRefusal } from '@spirula/ceph';
import { enterPhase, isLate, setReconcileStatus } from '@spirula/controller';
import type { Kube } from '@spirula/kube';
import { setClusterFlag } from '../cluster-flags.ts';
import { known, type Observation } from '../observe/observe.ts';
import { type CephStep, enter } from '../steps.ts';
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

/** Sends the step's commands to Ceph concurrently, because commands that are sent together mostly land in one epoch. */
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
    case 'setPgUpmaps': {
      // The PGs are recorded first, so that no pg-upmap entry is ever left without an owner.
      const pinning = step.pgUpmaps.map(({ pgid }) => pgid);
      const pinned = [...new Set([...(operation.status.pinned ?? []), ...pinning])];
      const recorded = await kube.setStatus(OsdOperation, operation, { pinned, pinning });
      await forAll(step.pgUpmaps, async ({ pgid, osds, dropRedirects }) => {
        await ceph.setPgUpmap(pgid, osds);
        if (dropRedirects) await ceph.dropRedirects(pgid);
      });
      await kube.setStatus(OsdOperation, recorded, { pinning: undefined });
      break;
    }
    case 'removePgUpmaps':
      await forAll(step.pgids, (pgid) => ceph.removePgUpmap(pgid));
      break;
    case 'setClusterFlag':
      await setClusterFlag(ceph, step.clusterFlag, step.on);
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

/** Waits for every command even when one fails, so that none lands after the step has been checked for lateness. */
async function forAll<T>(items: T[], command: (item: T) => Promise<void>): Promise<void> {
  const sent = items.map(command);
  await Promise.allSettled(sent);
  await Promise.all(sent);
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
