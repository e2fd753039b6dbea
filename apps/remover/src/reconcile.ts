import { isFinal, isHandover, operationFinalizer, OsdOperation } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { CephError } from '@spirula/ceph';
import type { Connections } from '@spirula/ceph-access';
import { ofOperation, releaseOf, reservationsFor } from '@spirula/disruptions';
import { isConflict } from '@spirula/kube';
import {
  type Context,
  setReconcileStatus,
  enterPhase,
  isOnRecord,
  publishSteps,
  requireUnchanged,
  retrying,
} from '@spirula/service';
import { actOnCeph } from './act/on-ceph.ts';
import { actOnKube } from './act/on-kube.ts';
import { deciders } from './deciders.ts';
import { idsOf } from './facts.ts';
import { makeForecast } from './observe/ceph.ts';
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
      const step = await decideWithForecast(observation);
      // Guard: the decision to destroy is stored first.
      if (cannotBeUndone(step) && !(await isOnRecord())) continue;
      if (step.kind !== 'wait' && step.kind !== 'done') log.info({ operation: key.name, step }, 'acting');
      // Guard: an operation is read again before an act.
      if (!guardsItself(step)) await requireUnchanged(kube, OsdOperation, operation);
      const outcome = await act(context, observation, step);
      if (outcome) return outcome;
    } catch (error) {
      if (!isConflict(error) && !isFinal(operation.status.phase))
        await setReconcileStatus(kube, operation, retrying(error)).catch(() => {});
      throw error;
    }
  }
  return { againInMs: 100 };
}

async function decideWithForecast({ facts, ceph }: Observation): Promise<Step> {
  const step = deciders.teardown(facts);
  if (step.kind !== 'forecast' || 'unreachable' in facts.ceph) return step;
  try {
    const forecastResult = await makeForecast(known(ceph), facts, facts.ceph, step.ids);
    if ('lacking' in forecastResult)
      return wait('NoStatistics', forecastResult.lacking, 'The forecast is made once it has.', 1000);
    return deciders.teardown({ ...facts, forecastResult });
  } catch (error) {
    if (error instanceof CephError) return unreachable(error.message);
    throw error;
  }
}

/** Takes one step. Returns an outcome if the reconcile ends with this step. */
async function act(context: Context, observation: Observation, step: Step): Promise<Outcome | undefined> {
  const { kube } = context;
  const { facts, admissions, lapsed, disruptions } = observation;
  const { operation, ceph, reservations } = facts;
  const { name, uid, finalizers } = operation.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== operationFinalizer);

  switch (step.kind) {
    case 'forecast':
      throw new Error('The forecast was asked for twice');
    case 'wait': {
      // An operation that has ended keeps its final status message.
      const ended = isFinal(operation.status.phase);
      await publishSteps(
        context,
        ended ? operation : await setReconcileStatus(kube, operation, step.reconcileStatus, step.fields),
      );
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
        kube.patch(OsdOperation, operation, {
          metadata: {
            // Guard: a finalizer makes a deletion a cancel.
            finalizers: [...others, operationFinalizer],
          },
        }),
        admissions.write({ ...Object.fromEntries(lapsed.map((key) => [key, null])), [uid]: step.admission }),
      ]);
      const begun = { ...observation, facts: { ...facts, operation: await enterPhase(kube, guarded, step.entry) } };
      await Promise.all([
        step.out.length > 0 && actOnCeph(kube, begun, { kind: 'mark', ids: step.out, state: 'out' }),
        actOnKube(kube, begun, { kind: 'hold', ids: idsOf(step.admission.osds) }),
      ]);
      return undefined;
    }
    case 'dropAdmission':
      await admissions.write({ [uid]: null });
      return undefined;
    case 'reserve': {
      const taking = 'map' in ceph ? ceph.map.osds.filter(({ id }) => step.ids.includes(id)) : [];
      await disruptions.write(reservationsFor(taking, { operation: name }));
      return undefined;
    }
    case 'releaseReservations': {
      const leaving = reservations.filter(ofOperation(name)).filter(({ id }) => step.ids.includes(id));
      await disruptions.write(releaseOf(leaving));
      return undefined;
    }
    case 'dropFinalizer':
      await kube.patch(OsdOperation, await publishSteps(context, operation), { metadata: { finalizers: others } });
      return undefined;
    case 'mark':
    case 'weigh':
    case 'destroy':
    case 'purge':
    case 'setPgUpmaps':
    case 'removePgUpmaps':
    case 'setClusterFlag':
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
