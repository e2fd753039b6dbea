import { isFinal, isHandover, operationFinalizer, OsdOperation } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { CephError, type Connections } from '@spirula/ceph';
import { isConflict } from '@spirula/kube';
import {
  type Context,
  enterPhase,
  isOnRecord,
  placesFor,
  publishSteps,
  requireUnchanged,
  retrying,
  setStanding,
  vacate,
} from '@spirula/service';
import { actOnCeph } from './act/on-ceph.ts';
import { actOnKube } from './act/on-kube.ts';
import { deciders } from './deciders.ts';
import { idsOf } from './facts.ts';
import { foresee } from './observe/ceph.ts';
import { known, type Observation, observe } from './observe/observe.ts';
import { cannotBeUndone, guardsItself, type Step, unreachable, wait } from './steps.ts';

const stepsPerPass = 50;

export async function reconcile(context: Context, connections: Connections, key: Key): Promise<Outcome> {
  const { kube, log } = context;
  for (let count = 0; count < stepsPerPass; count++) {
    const operation = await kube.get(OsdOperation, key.namespace, key.name);
    if (!operation || isHandover(operation.spec)) return 'done';
    try {
      const observation = await observe(kube, connections, operation);
      const step = await decideWithOutlook(observation);
      if (cannotBeUndone(step) && !(await isOnRecord())) continue;
      if (step.kind !== 'wait' && step.kind !== 'done') log.info({ operation: key.name, step }, 'acting');
      if (!guardsItself(step)) await requireUnchanged(kube, OsdOperation, operation);
      const outcome = await act(context, observation, step);
      if (outcome) return outcome;
    } catch (error) {
      if (!isConflict(error) && !isFinal(operation.status.phase))
        await setStanding(kube, operation, retrying(error)).catch(() => {});
      throw error;
    }
  }
  return { againInMs: 100 };
}

async function decideWithOutlook({ facts, ceph }: Observation): Promise<Step> {
  const step = deciders.teardown(facts);
  if (step.kind !== 'foresee' || 'unreachable' in facts.ceph) return step;
  try {
    const outlook = await foresee(known(ceph), facts, facts.ceph, step.ids);
    if ('lacking' in outlook) return wait('NoStatistics', outlook.lacking, 'The forecast is made once it has.', 1000);
    return deciders.teardown({ ...facts, outlook });
  } catch (error) {
    if (error instanceof CephError) return unreachable(error.message);
    throw error;
  }
}

/** Takes one step. Returns an outcome if the pass ends with it. */
async function act(context: Context, observation: Observation, step: Step): Promise<Outcome | undefined> {
  const { kube } = context;
  const { facts, bookings, lapsed, disruptions } = observation;
  const { operation, ceph, places } = facts;
  const { name, uid, finalizers } = operation.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== operationFinalizer);

  switch (step.kind) {
    case 'foresee':
      throw new Error('The outlook was asked for twice');
    case 'wait': {
      // An operation that has ended keeps its last words.
      const ended = isFinal(operation.status.phase);
      await publishSteps(context, ended ? operation : await setStanding(kube, operation, step.standing, step.fields));
      return { againInMs: step.retryMs };
    }
    case 'done':
      await publishSteps(context, operation);
      return 'done';
    case 'enter':
      await enterPhase(kube, operation, step);
      return undefined;
    case 'record':
      await kube.setStatus(OsdOperation, operation, step.fields);
      return undefined;
    case 'admit': {
      const [guarded] = await Promise.all([
        kube.patch(OsdOperation, operation, { metadata: { finalizers: [...others, operationFinalizer] } }),
        bookings.write({ ...Object.fromEntries(lapsed.map((key) => [key, null])), [uid]: step.booking }),
      ]);
      const begun = { ...observation, facts: { ...facts, operation: await enterPhase(kube, guarded, step.entry) } };
      await Promise.all([
        step.out.length > 0 && actOnCeph(kube, begun, { kind: 'mark', ids: step.out, state: 'out' }),
        actOnKube(kube, begun, { kind: 'hold', ids: idsOf(step.booking.osds) }),
      ]);
      return undefined;
    }
    case 'unbook':
      await bookings.write({ [uid]: null });
      return undefined;
    case 'takePlaces': {
      const taking = 'map' in ceph ? ceph.map.osds.filter(({ id }) => step.ids.includes(id)) : [];
      await disruptions.write(placesFor(taking, name));
      return undefined;
    }
    case 'leavePlaces': {
      const leaving = places.filter(({ id, reason }) => step.ids.includes(id) && reason === name);
      await disruptions.write(vacate(leaving));
      return undefined;
    }
    case 'dropFinalizer':
      await kube.patch(OsdOperation, await publishSteps(context, operation), { metadata: { finalizers: others } });
      return undefined;
    case 'mark':
    case 'weigh':
    case 'destroy':
    case 'purge':
    case 'pin':
    case 'unpin':
    case 'brake':
    case 'removeHost':
      return actOnCeph(kube, observation, step);
    case 'hold':
    case 'release':
    case 'offerForSwap':
    case 'scale':
    case 'retire':
    case 'saveKey':
    case 'dropKey':
    case 'createWipeJob':
    case 'deleteWipeJob':
    case 'deleteDeployment':
    case 'deleteClaims':
    case 'keepClaims':
      await actOnKube(kube, observation, step);
      return undefined;
  }
}
