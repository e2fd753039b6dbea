import { describeBacking } from '@spirula/api';
import { BareDeployment } from '@spirula/kube';
import {
  type CephView,
  keyGenerationNow,
  osdDeployment,
  overrideFor,
  putConnection,
  type Scope,
  storeKeys,
} from '@spirula/osd-workloads';
import type { Provisioner } from './context.ts';
import { recordEvent } from './events.ts';
import { parkNewOsds } from './park.ts';
import type { OsdStep } from './running.ts';

type Deploy = Extract<OsdStep, { kind: 'deploy' }>;

export async function actOnOsd(
  context: Provisioner,
  scope: Scope,
  view: CephView,
  step: OsdStep,
  claimSizes?: string,
): Promise<void> {
  if (step.kind === 'deploy') await deployAll(context, scope, view, [step], claimSizes);
  else await context.kube.patch(BareDeployment, step.deployment, { spec: { replicas: step.replicas } });
}

/**
 * Creates or replaces the Deployment of each step's OSD. All the OSDs must be on one host, because the config override
 * is looked up only for the first.
 */
export async function deployAll(
  context: Provisioner,
  scope: Scope,
  view: CephView,
  steps: Deploy[],
  claimSizes?: string,
): Promise<void> {
  await putConnection(context.kube, scope, view);
  const override = await overrideFor(context.kube, scope.namespace, steps[0]?.osd.record.hostname);
  const unbooted = steps.filter(({ osd }) => osd.ceph?.fresh && osd.ceph.uuid === osd.record.uuid);
  await parkNewOsds(
    context.kube,
    scope,
    view,
    unbooted.map(({ osd }) => osd.record),
  );
  for (const step of steps) await deploy(context, scope, view, step, { override, claimSizes });
}

async function deploy(
  context: Provisioner,
  scope: Scope,
  view: CephView,
  step: Deploy,
  { override, claimSizes }: { override: string; claimSizes?: string },
): Promise<void> {
  const { kube } = context;
  const { record, deployment, heldBy, ceph } = step.osd;
  // The primary affinity is set only before the OSD's first start. After that, the value is the admin's to change.
  if (ceph?.fresh && record.primaryAffinity !== undefined)
    await view.ceph.setPrimaryAffinity(record.id, record.primaryAffinity);
  // An existing Deployment is overwritten only for a new OSD, which must not inherit the old OSD's disposition.
  const fate = deployment ? undefined : step.osd.fate;
  // The keys of an OSD that has run before may have been rotated since its disk was written.
  if (ceph?.uuid === record.uuid && !ceph.fresh) await storeKeys(kube, scope, view.ceph, record);
  const keyGeneration = ceph?.fresh ? Math.max(1, keyGenerationNow(scope)) : undefined;
  const manifest = osdDeployment(scope, record, {
    replicas: step.replicas,
    override,
    heldBy,
    fate,
    claimSizes,
    keyGeneration,
  });
  await (deployment ? kube.replace(BareDeployment, deployment, manifest) : kube.create(BareDeployment, manifest));
  await recordEvent(context, scope, {
    subject: 'osd',
    reason: 'Deployed',
    message: `osd.${record.id} has a Deployment, on ${describeBacking(record)}.`,
    osd: record.id,
    uuid: record.uuid,
    node: record.node,
  });
}
