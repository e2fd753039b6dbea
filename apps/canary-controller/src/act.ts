import { hasEnded, ServiceCanary } from '@spirula/api';
import type { Outcome, Route } from '@spirula/bus';
import type { Context } from '@spirula/controller';
import { record } from '@spirula/controller/journal';
import type { CanaryStep } from './decide.ts';
import type { Observation } from './observe.ts';
import { ServiceDeployment, trialOf } from './workloads.ts';

const judgeEveryMs = 2000;

function routeOf(canary: ServiceCanary): Route | undefined {
  const { metadata, spec, status } = canary;
  if (status.phase === undefined || hasEnded(canary)) return undefined;
  return { canary: metadata.uid, shadow: spec.shadow, weights: status.weights ?? [] };
}

/**
 * Takes one step. The canary's route on the bus is renewed only after a decision has been recorded, so if the
 * controller keeps failing, the route expires and the canary gets no more work.
 */
export async function act(
  { kube, bus }: Context,
  { facts: { canary }, stable, trial }: Observation,
  step: CanaryStep,
): Promise<Outcome | undefined> {
  switch (step.kind) {
    case 'done':
      return 'done';
    case 'deploy':
      if (stable) await kube.create(ServiceDeployment, trialOf(canary, stable));
      break;
    case 'undeploy':
      if (trial) await kube.remove(ServiceDeployment, trial, 'Background');
      break;
    case 'record': {
      const route = routeOf(await record(kube, ServiceCanary, canary, step));
      if (route) await bus.canaries.setRoute(canary.metadata.name, route);
      if (step.event === undefined) return { againInMs: judgeEveryMs };
    }
  }
  return undefined;
}
