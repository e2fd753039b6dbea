import { canaryServices, hasEnded, ServiceCanary } from '@spirula/api';
import { noCluster } from '@spirula/bus';
import { concerning, type Context, reconciler } from '@spirula/controller';
import { publish, record } from '@spirula/controller/journal';
import { act } from './act.ts';
import type { CanaryStep } from './decide.ts';
import { deciders } from './deciders.ts';
import { type Observation, observe } from './observe.ts';

/** Runs a ServiceCanary, and promotes it or rolls it back. */
export const reconcileCanary = reconciler<{
  context: Context;
  subject: ServiceCanary;
  observation: Observation;
  step: CanaryStep;
}>({
  async load({ kube }, { namespace, name }) {
    if (!canaryServices.some((service) => service === name)) return undefined;
    const canary = await kube.get(ServiceCanary, namespace, name);
    // A deleted canary needs no cleanup: its Deployment is garbage-collected, and its route expires.
    return canary?.metadata.deletionTimestamp ? undefined : canary;
  },
  async publish(context, canary) {
    const { canaries } = context.bus;
    const { name, uid } = canary.metadata;
    concerning({ request: canary, cluster: noCluster });
    // A canary that has ended loses its share of the work before anyone is told of its end.
    if (hasEnded(canary) && (await canaries.route(name))?.canary === uid) await canaries.setRoute(name, undefined);
    return publish(context, ServiceCanary, canary, { subject: 'canary', cluster: noCluster });
  },
  observe,
  decide: deciders.canary,
  act,
  async report({ kube }, { metadata }, reconcileStatus) {
    // It is read again, because the step that has failed may have written its status first.
    const canary = await kube.get(ServiceCanary, metadata.namespace, metadata.name);
    if (canary?.metadata.uid === metadata.uid && !hasEnded(canary))
      await record(kube, ServiceCanary, canary, { reconcileStatus });
  },
});
