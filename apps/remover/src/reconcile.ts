import { annotations, isFinal, operationFinalizer, OsdOperation } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { type Connections, isRefusal } from '@spirula/ceph';
import { Deployment, isConflict, type Manifest } from '@spirula/kube';
import { type Context, retrying } from '@spirula/service';
import { decide } from './decide.ts';
import type { Step } from './facts.ts';
import { type Observation, observe } from './observe.ts';
import { enterPhase, publishSteps, setStanding } from './report.ts';

const stepsPerPass = 20;

export async function reconcile(context: Context, connections: Connections, key: Key): Promise<Outcome> {
  const { kube, log } = context;
  for (let count = 0; count < stepsPerPass; count++) {
    const operation = await kube.get(OsdOperation, key.namespace, key.name);
    if (!operation) return 'done';
    try {
      const observation = await observe(kube, connections, operation);
      const step = decide(observation.facts);
      if (step.kind !== 'wait' && step.kind !== 'done') log.info({ operation: key.name, step }, 'acting');
      const outcome = await act(context, observation, step);
      if (outcome) return outcome;
    } catch (error) {
      if (!isConflict(error) && !isFinal(operation.status.phase))
        await setStanding(kube, operation, retrying(error)).catch(() => {});
      throw error;
    }
  }
  return { againInMs: 1000 };
}

/** Takes one step. Returns an outcome if the pass ends with it. */
async function act(
  context: Context,
  { facts, deployment, ceph }: Observation,
  step: Step,
): Promise<Outcome | undefined> {
  const { kube } = context;
  const { operation } = facts;
  const { name, finalizers } = operation.metadata;
  const [id = 0] = operation.spec.target.osds;
  const patchDeployment = (patch: Partial<Manifest>): Promise<unknown> =>
    kube.patch(Deployment, known(deployment), patch);
  const annotate = (key: string, value: string | null): Promise<unknown> =>
    patchDeployment({ metadata: { annotations: { [key]: value } } });

  switch (step.kind) {
    case 'wait': {
      const progress = step.pgsLeft === undefined ? undefined : { pgsLeft: step.pgsLeft };
      await publishSteps(context, await setStanding(kube, operation, step.standing, { progress }));
      return { againInMs: step.retryMs };
    }
    case 'done':
      await publishSteps(context, operation);
      return 'done';
    case 'enter':
      await enterPhase(kube, operation, step);
      break;
    case 'record':
      await kube.setStatus(OsdOperation, operation, step.fields);
      break;
    case 'addFinalizer':
      await kube.patch(OsdOperation, operation, { metadata: { finalizers: [...finalizers, operationFinalizer] } });
      break;
    case 'dropFinalizer': {
      const metadata = { finalizers: finalizers.filter((finalizer) => finalizer !== operationFinalizer) };
      await kube.patch(OsdOperation, await publishSteps(context, operation), { metadata });
      break;
    }
    case 'hold':
      await annotate(annotations.heldBy, name);
      break;
    case 'release':
      await annotate(annotations.heldBy, null);
      break;
    case 'offerForSwap':
      await annotate(annotations.readyForSwap, 'true');
      break;
    case 'scale':
      await patchDeployment({ spec: { replicas: step.replicas } });
      break;
    case 'mark':
      await known(ceph).mark(id, step.state);
      break;
    case 'destroy':
      try {
        await known(ceph).destroy(id);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // Nothing was destroyed, so a cancel is possible again.
        if (!facts.workload?.readyForSwap)
          await enterPhase(kube, operation, {
            kind: 'enter',
            phase: 'Verifying',
            message: `Ceph refused: ${error.message}`,
          });
        return { againInMs: 2000 };
      }
  }
  return undefined;
}

function known<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('A step was decided without the facts that it needs');
  return value;
}
