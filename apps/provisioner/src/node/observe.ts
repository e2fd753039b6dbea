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
import { type Age, type Boot, lookUp } from '@spirula/ceph';
import { diskArgument, type Host, hostnameOf, hostOf, type VolumeFacts, volumesOn } from '@spirula/disks';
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
  observeJob,
  pinnedPods,
  Pod,
  podsOfJob,
} from '@spirula/kube';
import { agentJobName, type CephView, putConnection, type Scope, survey, viewCeph } from '@spirula/osd-workloads';
import { messageOf } from '@spirula/runtime';
import type { Provisioner } from '../context.ts';
import { lostAmong } from '../lost-osds.ts';
import { copiesTo } from '../park.ts';
import { type OsdFacts, stateOf } from '../running.ts';
import { hostnameIn, type NodeFacts, type NodeQuestion } from './facts.ts';
import { locateJobOf } from './locate.ts';
import { holdOn, recordsOf } from './osd-records.ts';

export interface NodeSubject {
  node: OsdNode;
  scope: Scope;
}

export interface NodeObservation extends NodeSubject {
  facts: NodeFacts;
  view: CephView;
}

const labelOf = ({ spec }: OsdNode): StringMap => ({ [labels.node]: labelValue(spec.node) });

/** Reads a node's facts: its Deployments first, then its prepare Job, and Ceph last, so that Ceph knows all their OSDs. */
export async function observe(
  context: Provisioner,
  subject: NodeSubject,
  age: Age,
): Promise<NodeObservation | ReconcileStatus> {
  const { kube } = context;
  const { node, scope } = subject;
  const [object, deployments] = await Promise.all([
    kube.get(Node, '', node.spec.node),
    kube.listFew(BareDeployment, scope.namespace, labelOf(node), ownLabels(scope.name, apps.osd)),
  ]);
  const host = object && hostOf(object);
  const job = await observePrepare(kube, node);
  const known = [...deployments.flatMap((deployment) => recordOf(deployment) ?? []), ...(node.status.osds ?? [])];
  const view = await viewCeph(context, scope, known, { age });
  if ('state' in view) return view;
  const { map } = view;
  const records = recordsOf(node, hostnameIn({ node, host }), known, map);
  const { runBy, rooks } = await findDeployments(kube, scope, deployments, records);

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
  // The pods are read only to say why an OSD is not up.
  const isAnyDown = deployments.length > 0 && osds.some((osd) => stateOf(osd) !== 'Up');
  const pods = isAnyDown ? await podsOf(kube, subject, host, records) : [];
  for (const osd of osds) {
    const { metadataDisk } = osd.record;
    if (metadataDisk && stateOf(osd) !== 'Up')
      osd.metadataArgument = diskArgument(node.status, node.spec.node, metadataDisk);
    const own = pods.filter(({ metadata }) => metadata.labels[labels.osd] === String(osd.record.id));
    osd.podTrouble = deploymentTrouble(osd.deployment, own);
  }
  return { ...subject, facts: { now: new Date(), scope, node, host, map, osds, job, newUuid: randomUUID }, view };
}

export async function answer(
  context: Provisioner,
  { scope, node, facts, view }: NodeObservation,
  question: NodeQuestion,
): Promise<Partial<NodeFacts>> {
  const { kube } = context;
  switch (question.for) {
    case 'volumes':
      return { volumes: await readVolumes(kube, question.host) };
    case 'lost': {
      const ranHere = (boot: Boot): boolean => boot.hostname === node.spec.node && !boot.container;
      return { lost: await lostAmong(context, scope, view, question.among, ranHere) };
    }
    case 'survey': {
      const { token } = question;
      // The Job mounts the connection's ConfigMap, which is gone too if Kubernetes has lost its state.
      await putConnection(kube, scope, view);
      return {
        surveys: { ...facts.surveys, [token]: await survey(kube, scope, { node, hostname: hostnameIn(facts), token }) },
      };
    }
    case 'classes': {
      const crush = await view.ceph.crush(view.map);
      return { classes: new Map(question.ids.map((id) => [id, crush.classOf(id)])) };
    }
    case 'copies':
      return { copies: await copiesTo(kube, scope, node.spec.node) };
    case 'locateJob':
      return { locateJob: await observeJob(kube, scope.namespace, agentJobName(locateJobOf(facts))) };
  }
}

async function readVolumes(kube: Kube, host: Host): Promise<VolumeFacts> {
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
  { name, namespace }: Scope,
  deployments: BareDeployment[],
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
async function podsOf(
  kube: Kube,
  { scope, node }: NodeSubject,
  host: Host | undefined,
  records: OsdRecord[],
): Promise<Pod[]> {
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
