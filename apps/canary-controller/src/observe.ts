import { ServiceCanary } from '@spirula/api';
import type { Context } from '@spirula/controller';
import { deploymentTrouble, Pod } from '@spirula/kube';
import type { CanaryFacts } from './decide.ts';
import { canaryLabel, isSettled, ServiceDeployment, stableName, trialName } from './workloads.ts';

export interface Observation {
  facts: CanaryFacts;
  stable?: ServiceDeployment;
  trial?: ServiceDeployment;
}

export async function observe({ kube, bus }: Context, canary: ServiceCanary): Promise<Observation> {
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
