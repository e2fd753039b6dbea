import { OsdNode, type OsdNodeStatus, type ReconcileStatus, statusFor } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { hostnameOf, nameDisk } from '@spirula/disks';
import { isConflict, Job, type Kube } from '@spirula/kube';
import { announce, isLate, type EventReport, retrying } from '@spirula/service';
import { deciders } from '../deciders.ts';
import { actOnOsd, deployAll, stepsPerPass } from '../deploy.ts';
import { nodePrepareJob } from '../manifests/prepare.ts';
import { recoverNode } from '../recovery/on-node.ts';
import { loadScope, type Provisioner, type Scope, worst } from '../scope.ts';
import { overrideFor, putBootstrapKey, putConnection } from '../shared-objects.ts';
import { newDisksBeside } from './decide.ts';
import { followLabels } from './follow-labels.ts';
import { followLocate } from './locate.ts';
import { look, observe, readVolumes, type NodeSnapshot } from './observe.ts';

export async function reconcileNode(context: Provisioner, key: Key): Promise<Outcome> {
  const { kube } = context;
  for (let count = 0; count < stepsPerPass; count++) {
    const node = await kube.get(OsdNode, key.namespace, key.name);
    const scope = node && (await loadScope(context, key.namespace, node.spec.cluster));
    if (!node || !scope) return 'done';
    let snapshot: NodeSnapshot | undefined;
    try {
      const began = Date.now();
      snapshot = await look(kube, scope, node);
      let result = await takeStep(context, snapshot);
      while (result === 'go on' && !isLate(began) && ++count < stepsPerPass) result = await takeStep(context, snapshot);
      if (result !== 'go on' && result !== 'look again') return result;
    } catch (error) {
      if (!isConflict(error))
        await setReconcileStatus(kube, scope, snapshot?.node ?? node, retrying(error)).catch(() => {});
      throw error;
    }
  }
  return { againInMs: 1000 };
}

function setReconcileStatus(
  kube: Kube,
  { cluster }: Scope,
  node: OsdNode,
  reconcileStatus: ReconcileStatus,
  fields: OsdNodeStatus = {},
): Promise<OsdNode> {
  const common = statusFor(reconcileStatus, node.status, node.metadata.generation, new Date());
  return kube.setStatus(OsdNode, node, { ...fields, ...common, clusterGeneration: cluster.metadata.generation });
}

/**
 * Takes one step, and returns an outcome if the pass ends with it. After a step that has put its result in the
 * snapshot, the pass goes on with that snapshot instead of reading everything again. That is as safe as a slow pass,
 * because each write to the OsdNode fails if anyone else has written to it.
 */
async function takeStep(context: Provisioner, snapshot: NodeSnapshot): Promise<Outcome | 'go on' | 'look again'> {
  const { kube } = context;
  const { scope, node } = snapshot;
  const seen = await observe(context, snapshot);
  if ('state' in seen) {
    await setReconcileStatus(kube, scope, node, seen);
    return { againInMs: 10_000 };
  }
  const { facts, view } = seen;
  const tell = (event: Pick<EventReport, 'reason' | 'message' | 'warning' | 'osd' | 'uuid'>): Promise<void> =>
    announce(context, { on: [OsdNode, node], subject: 'node', cluster: scope.name, node: node.spec.node, ...event });

  const step = deciders.node(facts);
  const hostname = facts.host ? hostnameOf(facts.host) : node.spec.node;
  const preparesNext =
    step.kind === 'record' && step.fields.prepare && step.fields.prepare.job !== node.status.prepare?.job;
  const recovery = step.kind === 'settle' || preparesNext ? await recoverNode(context, scope, view, facts) : undefined;
  if (recovery === 'changed') return 'look again';
  const reading = step.kind === 'settle' && !recovery ? await followLabels(kube, scope, facts) : undefined;
  if (reading === 'changed') return 'look again';
  if (step.kind === 'settle' && facts.host && (await followLocate(kube, scope, node, hostname))) return 'look again';
  if (recovery) {
    await setReconcileStatus(kube, scope, node, recovery, step.kind === 'settle' ? step.fields : {});
    return { againInMs: 10_000 };
  }
  switch (step.kind) {
    case 'settle':
      await setReconcileStatus(
        kube,
        scope,
        node,
        worst([step.reconcileStatus, reading ?? []].flat()) ?? step.reconcileStatus,
        step.fields,
      );
      if (reading) return { againInMs: Math.min(10_000, step.retryMs ?? Infinity) };
      return step.retryMs === undefined ? 'done' : { againInMs: step.retryMs };
    case 'deploy': {
      const made = await deployAll(context, scope, view, [step, ...newDisksBeside(facts, step.osd)]);
      if (step.osd.deployment) break;
      snapshot.deployments = [...snapshot.deployments, ...made];
      return 'go on';
    }
    case 'scale':
      await actOnOsd(context, scope, view, step);
      break;
    case 'record': {
      snapshot.node = await kube.setStatus(OsdNode, node, step.fields);
      const { prepare } = step.fields;
      for (const { state, disk, message } of prepare?.finishedAt === undefined ? [] : prepare.items) {
        if (message !== undefined)
          await tell({
            reason: `Prepare${state}`,
            warning: true,
            message: `${nameDisk(node.status, disk)}: ${message}`,
          });
      }
      return 'go on';
    }
    case 'createJob': {
      const [override] = await Promise.all([
        overrideFor(kube, scope.namespace, hostname),
        putConnection(kube, scope, view),
        putBootstrapKey(kube, scope, view),
      ]);
      await kube.ensure(Job, nodePrepareJob(scope, step.prepare.job, node, hostname, override));
      snapshot.job = { state: 'Active' };
      await tell({
        reason: 'Preparing',
        message: `Preparing ${step.prepare.items.map(({ disk }) => nameDisk(node.status, disk)).join(', ')}.`,
      });
      return 'go on';
    }
    case 'readVolumes':
      snapshot.volumes = await readVolumes(kube, step.host);
      return 'go on';
    case 'clearReuse':
      await kube.patch(OsdNode, node, { spec: { reuse: null } });
      break;
    case 'deleteJob':
      if (facts.job.job) await kube.remove(Job, facts.job.job, 'Background');
      return 'go on';
    case 'purgeNew':
      await view.ceph.purgeNew(step.id);
      await tell({
        reason: 'IdFreed',
        message: `osd.${step.id} came from a failed prepare and never ran. Its id and keys are gone.`,
        osd: step.id,
        uuid: step.uuid,
      });
  }
  return 'look again';
}
