import { randomUUID } from 'node:crypto';
import {
  apps,
  deploymentName,
  isFinal,
  labels,
  labelValue,
  type OsdNode,
  OsdOperation,
  type OsdRecord,
  ownLabels,
  recordOf,
  type ReconcileStatus,
  type StringMap,
} from '@spirula/api';
import { lookUp } from '@spirula/ceph';
import { diskArgument, type Host, hostnameOf, hostOf, volumesOn } from '@spirula/disks';
import {
  BareDeployment,
  deploymentTrouble,
  isRunByRook,
  Job,
  type JobRun,
  jobRunOf,
  type Kube,
  listRookOsds,
  listVolumes,
  Node,
  pinnedPods,
  Pod,
  podsOfJob,
} from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { type OsdFacts, stateOf } from '../running.ts';
import { type CephView, type Provisioner, type Scope, viewCeph } from '../scope.ts';
import type { NodeFacts } from './facts.ts';
import { holdOn, recordsOf } from './osd-records.ts';
import type { VolumeFacts } from './volumes.ts';

/** What a pass has read about a node, in the order of these fields, updated with the pass's own writes since. */
export interface NodeSnapshot {
  node: OsdNode;
  scope: Scope;
  host?: Host;
  deployments: BareDeployment[];
  /** The OSDs' pods, which are read only to say why an OSD is not up. */
  pods?: Pod[];
  /** The state of the prepare Job. It is set only for the one step that follows the Job's creation. */
  job?: JobRun;
  /** The node's volumes. They are read only before a disk is prepared, and after the inventory that lists the disk. */
  volumes?: VolumeFacts;
}

const labelOf = ({ spec }: OsdNode): StringMap => ({ [labels.node]: labelValue(spec.node) });

export async function look(kube: Kube, scope: Scope, node: OsdNode): Promise<NodeSnapshot> {
  const [object, deployments] = await Promise.all([
    kube.get(Node, '', node.spec.node),
    kube.listFew(BareDeployment, scope.namespace, labelOf(node), ownLabels(scope.name, apps.osd)),
  ]);
  return { node, scope, host: object && hostOf(object), deployments, ...(deployments.length === 0 && { pods: [] }) };
}

/** Builds a node's facts from the snapshot and from what is reread before every step: the prepare Job, then Ceph. */
export async function observe(
  context: Provisioner,
  snapshot: NodeSnapshot,
): Promise<{ facts: NodeFacts; view: CephView } | ReconcileStatus> {
  const { kube } = context;
  const { node, scope, host, deployments, volumes } = snapshot;
  const job = snapshot.job ?? (await observePrepare(kube, node));
  snapshot.job = undefined;
  const known = [...deployments.flatMap((deployment) => recordOf(deployment) ?? []), ...(node.status.osds ?? [])];
  const view = await viewCeph(context, scope, known);
  if ('state' in view) return view;
  const { map } = view;
  const records = recordsOf(node, host ? hostnameOf(host) : node.spec.node, known, map);
  const { runBy, rooks } = await findDeployments(kube, snapshot, records);

  const osds = await Promise.all(
    records
      // An OSD that only Rook has a Deployment for was released to Rook, or its adoption was undone.
      .filter((record) => !rooks.includes(record))
      .map(async (record): Promise<OsdFacts> => {
        const deployment = runBy.get(deploymentName(scope.name, record.id));
        const hold = holdOn(node, record, deployment);
        // The OsdNode can still name an operation that has since released its hold.
        // Guard: a hold lapses with its operation.
        const lapsed =
          !deployment && hold.heldBy !== undefined && !(await isUnderWay(kube, scope.namespace, hold.heldBy));
        return { record, deployment, ceph: lookUp(map).byId.get(record.id), ...(!lapsed && hold) };
      }),
  );
  if (osds.some((osd) => stateOf(osd) !== 'Up')) snapshot.pods ??= await podsOf(kube, snapshot, records);
  for (const osd of osds) {
    const { metadataDisk } = osd.record;
    if (metadataDisk && stateOf(osd) !== 'Up')
      osd.metadataArgument = diskArgument(node.status, node.spec.node, metadataDisk);
    const pods = snapshot.pods?.filter(({ metadata }) => metadata.labels[labels.osd] === String(osd.record.id));
    osd.podTrouble = deploymentTrouble(osd.deployment, pods ?? []);
  }
  return { facts: { now: new Date(), scope, node, host, map, osds, job, volumes, newUuid: randomUUID }, view };
}

export async function readVolumes(kube: Kube, host: Host): Promise<VolumeFacts> {
  try {
    return volumesOn(host, ...(await listVolumes(kube)));
  } catch (error) {
    return { error: messageOf(error) };
  }
}

/**
 * Returns the Deployments by name, and the OSDs for which only Rook has a Deployment. An id that was freed by hand and
 * taken again may still have a Deployment on another node, so missing Deployments are looked up. The first one, which
 * is the next to be created, is fetched by name, and the others are listed together by their labels.
 */
async function findDeployments(
  kube: Kube,
  { scope: { name, namespace }, deployments }: NodeSnapshot,
  records: OsdRecord[],
): Promise<{ runBy: Map<string, BareDeployment>; rooks: OsdRecord[] }> {
  const runBy = new Map(deployments.map((deployment) => [deployment.metadata.name, deployment]));
  const isMissing = ({ id }: OsdRecord): boolean => !runBy.has(deploymentName(name, id));
  const [first, ...others] = records.filter(isMissing);
  if (!first) return { runBy, rooks: [] };
  const ids = others.map(({ id }) => id);
  const found = await Promise.all([
    kube.get(BareDeployment, namespace, deploymentName(name, first.id)),
    ids.length > 0
      ? kube.listFew(BareDeployment, namespace, { [labels.osd]: ids.map(String) }, ownLabels(name, apps.osd))
      : [],
  ]);
  for (const deployment of found.flat()) if (deployment) runBy.set(deployment.metadata.name, deployment);
  const [hasFirst, theirs] = await Promise.all([
    isMissing(first) && isRunByRook(kube, namespace, first),
    ids.length > 0 ? listRookOsds(kube, namespace, ids) : [],
  ]);
  const rooks = others.filter((record) => isMissing(record) && theirs.some(({ uuid }) => uuid === record.uuid));
  return { runBy, rooks: hasFirst ? [first, ...rooks] : rooks };
}

/**
 * Lists the pods of the node's OSDs. An OSD's pod is pinned by hostname, so while this Node has that hostname, the pod
 * is either on this Node or not scheduled yet.
 */
async function podsOf(kube: Kube, { scope, node, host }: NodeSnapshot, records: OsdRecord[]): Promise<Pod[]> {
  const selector = { ...ownLabels(scope.name, apps.osd), ...labelOf(node) };
  if (!host || records.some(({ hostname }) => hostname !== hostnameOf(host)))
    return kube.list(Pod, scope.namespace, selector);
  return pinnedPods(kube, scope.namespace, host.name, selector);
}

async function observePrepare(
  kube: Kube,
  { metadata: { namespace }, spec, status: { prepare } }: OsdNode,
): Promise<JobRun> {
  if (!prepare) return { state: 'Absent' };
  const job = await kube.get(Job, namespace, prepare.job);
  // Once the prepare has finished, only the Job is left to delete. A search for its pods would scan every pod.
  if (!job && prepare.finishedAt !== undefined) return { state: 'Absent' };
  return jobRunOf(job, await podsOfJob(kube, namespace, prepare.job, job && spec.node));
}

async function isUnderWay(kube: Kube, namespace: string, name: string): Promise<boolean> {
  const operation = await kube.get(OsdOperation, namespace, name);
  return operation !== undefined && !isFinal(operation.status.phase);
}
