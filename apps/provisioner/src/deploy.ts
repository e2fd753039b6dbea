import { describePlace, OsdCluster } from '@spirula/api';
import { Deployment } from '@spirula/kube';
import { announce } from '@spirula/service';
import { osdDeployment } from './manifests/osd.ts';
import type { OsdStep } from './running.ts';
import type { CephView, Provisioner, Scope } from './scope.ts';
import { overrideFor, putConnection } from './shared-objects.ts';

export async function actOnOsd(
  context: Provisioner,
  scope: Scope,
  view: CephView,
  step: OsdStep,
  claimSizes?: string,
): Promise<void> {
  const { kube } = context;
  if (step.kind === 'scale') {
    await kube.patch(Deployment, step.deployment, { spec: { replicas: step.replicas } });
    return;
  }
  const { record, deployment, heldBy, ceph } = step.osd;
  await putConnection(kube, scope, view);
  // Only before its first start: after that, the value is the admin's to change.
  if (ceph?.fresh && record.primaryAffinity !== undefined)
    await view.ceph.setPrimaryAffinity(record.id, record.primaryAffinity);
  const override = await overrideFor(kube, scope.namespace, record.hostname);
  // A Deployment that is written over gets a new OSD, which has no fate.
  const fate = deployment ? undefined : step.osd.fate;
  const manifest = osdDeployment(scope, record, { replicas: step.replicas, override, heldBy, fate, claimSizes });
  await (deployment ? kube.replace(Deployment, deployment, manifest) : kube.create(Deployment, manifest));
  await announce(context, {
    on: [OsdCluster, scope.cluster],
    subject: 'osd',
    reason: 'Deployed',
    message: `osd.${record.id} has a Deployment, on ${describePlace(record)}.`,
    cluster: scope.name,
    osd: record.id,
    uuid: record.uuid,
    node: record.node,
  });
}

export const stepsPerPass = 100;
