import { canaryServices, hasEnded, ServiceCanary } from '@spirula/api';
import { type Key, noCluster, type Outcome, type Route } from '@spirula/bus';
import { deploymentTrouble, isConflict, Pod } from '@spirula/kube';
import { concerning, type Context, retrying } from '@spirula/service';
import { publish, record } from '@spirula/service/journal';
import { type CanaryFacts, decideCanary } from './decide.ts';
import {
  canaryLabel,
  disown,
  isSettled,
  ServiceDeployment,
  setImage,
  stableName,
  trialName,
  trialOf,
} from './workloads.ts';

const judgeEveryMs = 2000;

interface Seen {
  facts: CanaryFacts;
  stable?: ServiceDeployment;
  trial?: ServiceDeployment;
}

function routeOf(canary: ServiceCanary): Route | undefined {
  const { metadata, spec, status } = canary;
  if (status.phase === undefined || hasEnded(canary)) return undefined;
  return { canary: metadata.uid, shadow: spec.shadow, weights: status.weights ?? [] };
}

/**
 * Reconciles a ServiceCanary. The canary's route on the bus is renewed only after a decision has been recorded, so if
 * this function keeps failing, the route expires and the canary gets no more work.
 */
export async function reconcileCanary(context: Context, { namespace, name }: Key): Promise<Outcome> {
  const { kube, bus } = context;
  if (!canaryServices.some((service) => service === name)) return 'done';
  const stored = await kube.get(ServiceCanary, namespace, name);
  // A deleted canary needs no cleanup: its Deployment is garbage-collected, and its route expires.
  if (!stored || stored.metadata.deletionTimestamp) return 'done';
  concerning({ request: stored, cluster: noCluster });

  let canary = stored;
  try {
    if (hasEnded(canary) && (await bus.canaries.route(name))?.canary === canary.metadata.uid)
      await bus.canaries.setRoute(name, undefined);
    canary = await publish(context, ServiceCanary, canary, { subject: 'canary', cluster: noCluster });
    const { facts, stable, trial } = await observe(context, canary);
    const step = decideCanary(facts);
    switch (step.kind) {
      case 'done':
        return 'done';
      case 'deploy':
        if (stable) await kube.create(ServiceDeployment, trialOf(canary, stable));
        break;
      case 'undeploy':
        if (stable) await disown(kube, stable);
        if (trial) await kube.remove(ServiceDeployment, trial, 'Background');
        break;
      case 'setImage':
        if (stable) await setImage(kube, stable, step.image);
        break;
      case 'record': {
        canary = await record(kube, ServiceCanary, canary, step);
        const route = routeOf(canary);
        if (route) await bus.canaries.setRoute(name, route);
        if (step.event === undefined) return { againInMs: judgeEveryMs };
      }
    }
    return { againInMs: 0 };
  } catch (error) {
    if (!isConflict(error) && !hasEnded(canary))
      await record(kube, ServiceCanary, canary, { reconcileStatus: retrying(error) });
    throw error;
  }
}

async function observe({ kube, bus }: Context, canary: ServiceCanary): Promise<Seen> {
  const { namespace, uid } = canary.metadata;
  const { service } = canary.spec;
  const [stable, trial, pods, figures, backlog] = await Promise.all([
    kube.get(ServiceDeployment, namespace, stableName(service)),
    kube.get(ServiceDeployment, namespace, trialName(service)),
    kube.list(Pod, namespace, { [canaryLabel]: uid }),
    bus.canaries.figures(service, uid),
    service === 'watcher' ? 0 : bus.canaries.backlog(service, 'canary'),
  ]);
  const rolling = stable && canary.status.phase === 'Promoting';
  const stablePods = rolling ? await kube.list(Pod, namespace, stable.spec.selector.matchLabels) : [];
  const facts = {
    now: Date.now(),
    canary,
    stable: stable && {
      image: stable.spec.template.spec.containers[0].image,
      settled: isSettled(stable),
      trouble: deploymentTrouble(stable, stablePods),
    },
    trial: trial && { foreign: trial.metadata.labels[canaryLabel] !== uid, trouble: deploymentTrouble(trial, []) },
    pods,
    figures,
    backlog,
  };
  return { facts, stable, trial };
}
