import {
  annotations,
  attemptOf,
  type ClaimRole,
  claimRoles,
  closeJobName,
  deploymentName,
  dispositionOf,
  isFinal,
  isIrreversible,
  isRebuild,
  isRemoval,
  isRemoved,
  osdIdsOf,
  OsdNode,
  osdNodeName,
  OsdOperation,
  osdSelector,
  recordOf,
  wipeJobName,
} from '@spirula/api';
import { hostOf } from '@spirula/disks';
import {
  Claim,
  Deployment,
  deploymentTrouble,
  isRunByRook,
  type Kube,
  Node,
  observeJob,
  Pod,
  podsLeft,
} from '@spirula/kube';
import { type ClaimFacts, type Holder, type OsdFacts, type Workload } from '../facts.ts';

/** The facts about one OSD, with the versions of the objects that they were read from. */
export interface SeenOsd {
  facts: OsdFacts;
  deployment?: Deployment;
  holder?: OsdOperation;
  claims: Partial<Record<ClaimRole, Claim>>;
}

export async function observeOsd(kube: Kube, operation: OsdOperation, id: number): Promise<SeenOsd> {
  const { metadata, spec, status } = operation;
  const { namespace } = metadata;
  const targetOsd = status.osds?.find((one) => one.id === id);
  const absent = { state: 'Absent' } as const;
  const deployment = await kube.get(Deployment, namespace, deploymentName(spec.cluster, id));
  const record = deployment && recordOf(deployment);
  const { node: name = spec.target.node, claims: names } = targetOsd ?? record ?? {};
  const heldBy = deployment?.metadata.annotations[annotations.heldBy];
  const holder =
    heldBy === undefined
      ? undefined
      : heldBy === metadata.name
        ? operation
        : await kube.get(OsdOperation, namespace, heldBy);
  const [runByRook, workload, node, host, closeJob, wipeJob, ...found] = await Promise.all([
    !targetOsd && record && isRunByRook(kube, namespace, record),
    deployment && workloadOf(kube, operation, deployment, holder),
    name === undefined ? undefined : kube.get(OsdNode, namespace, osdNodeName(spec.cluster, name)),
    name !== undefined && (isRemoval(spec) || isRebuild(spec)) ? kube.get(Node, '', name) : undefined,
    status.phase === 'Cancelling' ? observeJob(kube, namespace, closeJobName(id, metadata.uid)) : absent,
    isIrreversible(status.phase) || (targetOsd && isFinal(status.phase))
      ? observeJob(kube, namespace, wipeJobName(id, metadata.uid))
      : absent,
    ...claimRoles.map(async (role) =>
      names?.[role] === undefined ? undefined : kube.get(Claim, namespace, names[role]),
    ),
  ]);
  const claims = Object.fromEntries(claimRoles.map((role, index) => [role, found[index]]));
  const nodeGone = name !== undefined && isRemoval(spec) && !host;
  const facts = {
    id,
    runByRook,
    workload,
    node,
    nodeGone,
    host: host && hostOf(host),
    closing: closeJob.state !== 'Absent',
    wipeJob,
  };
  return { facts: { ...facts, claims: claims.data && claimFactsOf(claims.data) }, deployment, holder, claims };
}

function claimFactsOf(data: Claim): ClaimFacts {
  return {
    uuid: isRemoved(data) ? undefined : recordOf(data)?.uuid,
    leaving: data.metadata.deletionTimestamp !== undefined,
    attempt: attemptOf(data),
  };
}

function holderOf(name: string, operation: OsdOperation | undefined): Holder {
  if (!operation || isFinal(operation.status.phase)) return { name, running: false };
  return {
    name,
    running: true,
    readyForSwap: operation.status.phase === 'ReadyForSwap' ? osdIdsOf(operation) : undefined,
  };
}

async function workloadOf(
  kube: Kube,
  operation: OsdOperation,
  deployment: Deployment,
  holder?: OsdOperation,
): Promise<Workload | undefined> {
  const { metadata, spec } = operation;
  const record = recordOf(deployment);
  if (!record) return undefined;
  const name = deployment.metadata.annotations[annotations.heldBy];
  const pods = await kube.list(Pod, metadata.namespace, osdSelector(spec.cluster, record.id));
  return {
    record,
    replicas: deployment.spec.replicas,
    holder: name === undefined ? undefined : holderOf(name, holder),
    fate: dispositionOf(deployment),
    readyForSwap: annotations.readyForSwap in deployment.metadata.annotations,
    pods: podsLeft(deployment, pods),
    podNode: pods.map((pod) => pod.spec.nodeName).find(Boolean),
    podTrouble: deploymentTrouble(deployment, pods),
  };
}
