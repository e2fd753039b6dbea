import { randomUUID } from 'node:crypto';
import {
  apps,
  deploymentName,
  describeDisk,
  isFinal,
  labels,
  labelValue,
  OsdNode,
  type OsdNodeStatus,
  OsdOperation,
  ownLabels,
  recordOf,
  type Standing,
  statusFor,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { hostnameOf, hostOf } from '@spirula/disks';
import {
  Deployment,
  deploymentTrouble,
  isConflict,
  isRunByRook,
  Job,
  type Kube,
  Node,
  observeJob,
  Pod,
} from '@spirula/kube';
import { announce, type News, retrying } from '@spirula/service';
import { deciders } from '../deciders.ts';
import { actOnOsd, deployAll, stepsPerPass } from '../deploy.ts';
import { nodePrepareJob } from '../manifests/prepare.ts';
import { recoverNode } from '../recovery/on-node.ts';
import { type CephView, loadScope, type Provisioner, type Scope, viewCeph } from '../scope.ts';
import { overrideFor, putBootstrapKey, putConnection } from '../shared-objects.ts';
import { newcomersBeside, type NodeFacts } from './decide.ts';
import { followLocate } from './locate.ts';
import { holdOn, recordsOf } from './ledger.ts';

export async function reconcileNode(context: Provisioner, key: Key): Promise<Outcome> {
  const { kube } = context;
  for (let count = 0; count < stepsPerPass; count++) {
    const node = await kube.get(OsdNode, key.namespace, key.name);
    const scope = node && (await loadScope(context, key.namespace, node.spec.cluster));
    if (!node || !scope) return 'done';
    try {
      const outcome = await takeStep(context, scope, node);
      if (outcome) return outcome;
    } catch (error) {
      if (!isConflict(error)) await setStanding(kube, scope, node, retrying(error)).catch(() => {});
      throw error;
    }
  }
  return { againInMs: 1000 };
}

function setStanding(
  kube: Kube,
  { cluster }: Scope,
  node: OsdNode,
  standing: Standing,
  fields: OsdNodeStatus = {},
): Promise<OsdNode> {
  const common = statusFor(standing, node.status, node.metadata.generation, new Date());
  return kube.setStatus(OsdNode, node, { ...fields, ...common, clusterGeneration: cluster.metadata.generation });
}

async function observe(
  context: Provisioner,
  scope: Scope,
  node: OsdNode,
): Promise<{ facts: NodeFacts; view: CephView } | Standing> {
  const { kube } = context;
  const { name, namespace } = scope;
  const { prepare } = node.status;
  const own = { ...ownLabels(name, apps.osd), [labels.node]: labelValue(node.spec.node) };
  const [object, deployments, pods, job] = await Promise.all([
    kube.get(Node, '', node.spec.node),
    kube.list(Deployment, namespace, own),
    kube.list(Pod, namespace, own),
    prepare ? observeJob(kube, namespace, prepare.job) : ({ state: 'Absent' } as const),
  ]);
  const known = [...deployments.flatMap((deployment) => recordOf(deployment) ?? []), ...(node.status.osds ?? [])];
  const view = await viewCeph(context, scope, known);
  if ('state' in view) return view;
  const { map } = view;
  const host = object && hostOf(object);
  const records = recordsOf(node, host ? hostnameOf(host) : node.spec.node, known, map);

  const osds = await Promise.all(
    records.map(async (record) => {
      const wanted = deploymentName(name, record.id);
      // An id that was freed by hand and taken again may still have a Deployment on another node.
      const deployment =
        deployments.find(({ metadata }) => metadata.name === wanted) ?? (await kube.get(Deployment, namespace, wanted));
      // It was released to Rook, or its adoption was undone.
      if (!deployment && (await isRunByRook(kube, namespace, record))) return [];
      const hold = holdOn(node, record, deployment);
      // The OsdNode can still name an operation that has let go since.
      const lapsed = !deployment && hold.heldBy !== undefined && !(await isUnderWay(kube, namespace, hold.heldBy));
      return {
        record,
        deployment,
        ceph: map.osds.find(({ id }) => id === record.id),
        ...(!lapsed && hold),
        podTrouble: deploymentTrouble(
          deployment,
          pods.filter(({ metadata }) => metadata.labels[labels.osd] === String(record.id)),
        ),
      };
    }),
  );
  return { facts: { now: new Date(), scope, node, host, map, osds: osds.flat(), job, newUuid: randomUUID }, view };
}

async function isUnderWay(kube: Kube, namespace: string, name: string): Promise<boolean> {
  const operation = await kube.get(OsdOperation, namespace, name);
  return operation !== undefined && !isFinal(operation.status.phase);
}

/** Returns an outcome if the pass ends with this step. */
async function takeStep(context: Provisioner, scope: Scope, node: OsdNode): Promise<Outcome | undefined> {
  const { kube } = context;
  const seen = await observe(context, scope, node);
  if ('state' in seen) {
    await setStanding(kube, scope, node, seen);
    return { againInMs: 10_000 };
  }
  const { facts, view } = seen;
  const tell = (news: Pick<News, 'reason' | 'message' | 'warning' | 'osd' | 'uuid'>): Promise<void> =>
    announce(context, { on: [OsdNode, node], subject: 'node', cluster: scope.name, node: node.spec.node, ...news });

  const step = deciders.node(facts);
  const hostname = facts.host ? hostnameOf(facts.host) : node.spec.node;
  const preparesNext =
    step.kind === 'record' && step.fields.prepare && step.fields.prepare.job !== node.status.prepare?.job;
  const recovery = step.kind === 'settle' || preparesNext ? await recoverNode(context, scope, view, facts) : undefined;
  if (recovery === 'changed') return undefined;
  if (step.kind === 'settle' && facts.host && (await followLocate(kube, scope, node, hostname))) return undefined;
  if (recovery) {
    await setStanding(kube, scope, node, recovery, step.kind === 'settle' ? step.fields : {});
    return { againInMs: 10_000 };
  }
  switch (step.kind) {
    case 'settle':
      await setStanding(kube, scope, node, step.standing, step.fields);
      return step.retryMs === undefined ? 'done' : { againInMs: step.retryMs };
    case 'deploy':
      await deployAll(context, scope, view, [step, ...newcomersBeside(facts, step.osd)]);
      break;
    case 'scale':
      await actOnOsd(context, scope, view, step);
      break;
    case 'record': {
      await kube.setStatus(OsdNode, node, step.fields);
      const { prepare } = step.fields;
      for (const { state, disk, message } of prepare?.finishedAt === undefined ? [] : prepare.items) {
        if (message !== undefined)
          await tell({ reason: `Prepare${state}`, warning: true, message: `${describeDisk(disk)}: ${message}` });
      }
      break;
    }
    case 'createJob': {
      const [override] = await Promise.all([
        overrideFor(kube, scope.namespace, hostname),
        putConnection(kube, scope, view),
        putBootstrapKey(kube, scope, view),
      ]);
      await kube.ensure(Job, nodePrepareJob(scope, step.prepare.job, node, hostname, override));
      await tell({
        reason: 'Preparing',
        message: `Preparing ${step.prepare.items.map(({ disk }) => describeDisk(disk)).join(', ')}.`,
      });
      break;
    }
    case 'clearReuse':
      await kube.patch(OsdNode, node, { spec: { reuse: null } });
      break;
    case 'deleteJob':
      if (facts.job.job) await kube.remove(Job, facts.job.job, 'Background');
      break;
    case 'purgeNew':
      await view.ceph.purgeNew(step.id);
      await tell({
        reason: 'IdFreed',
        message: `osd.${step.id} came from a failed prepare and never ran. Its id and keys are gone.`,
        osd: step.id,
        uuid: step.uuid,
      });
  }
  return undefined;
}
