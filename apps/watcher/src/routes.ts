import {
  annotations,
  apps,
  budgetName,
  closeJobName,
  isFinal,
  isForecast,
  labels,
  type NodeEvacuation,
  type OsdCluster,
  type OsdNode,
  osdNodeName,
  type OsdOperation,
  type Resource,
  rookAnnotations,
  serviceFor,
  wipeJobName,
} from '@spirula/api';
import type { Key, Service } from '@spirula/bus';
import type { AnyPod } from './any-pod.ts';

export type Hint = [Service, Key];

/** The objects that the watcher's informers have cached, for the routes that turn one change into many hints. */
export interface World {
  clusters(): OsdCluster[];
  nodes(): OsdNode[];
  operations(): OsdOperation[];
  placements(): Resource[];
  evacuations(): NodeEvacuation[];
  canaries(): Resource[];
  jobs(): Resource[];
  /** The nodes that have a pod with a claim. */
  nodesWithClaims(): string[];
}

const keyOf = (kind: Key['kind'], { metadata }: Resource, name = metadata.name): Key => ({
  kind,
  namespace: metadata.namespace,
  name,
});

function belongingTo<T extends OsdNode | OsdOperation>(all: T[], { metadata }: Resource, cluster: string): T[] {
  return all.filter((object) => object.metadata.namespace === metadata.namespace && object.spec.cluster === cluster);
}

function operationHints(operation: OsdOperation): Hint[] {
  const key = keyOf('operation', operation);
  const encrypted = operation.status.osds?.some((osd) => osd.encrypted);
  return [[serviceFor(operation.spec), key], ...(encrypted ? [['crypt-close', key] as Hint] : [])];
}

/** Returns hints for all of a cluster's running operations, since any of them may be waiting for the change. */
function runningOperations(world: World, object: Resource, cluster: string): Hint[] {
  return belongingTo(world.operations(), object, cluster)
    .filter(({ status }) => !isFinal(status.phase))
    .flatMap(operationHints);
}

/** Returns the hints for a change that both the disruption budget and the health of OSDs depend on. */
function guardHints(object: Resource, cluster: string): Hint[] {
  return [
    ['health-monitor', keyOf('budget', object, cluster)],
    ['health-monitor', keyOf('health', object, cluster)],
  ];
}

const clientsHint = (cluster: OsdCluster, node: string): Hint => [
  'rescheduler',
  keyOf('clients', cluster, `${cluster.metadata.name}.${node}`),
];

/** Routes a change to a pod of any workload. A pod with a claim may have made its node a client of Ceph. */
export function forAnyPod({ claimsOn }: AnyPod, world: World): Hint[] {
  return claimsOn === undefined ? [] : world.clusters().map((cluster) => clientsHint(cluster, claimsOn));
}

export function forCluster(cluster: OsdCluster, world: World): Hint[] {
  const { name } = cluster.metadata;
  return [
    ['provisioner', keyOf('cluster', cluster)],
    ['provisioner', keyOf('sets', cluster)],
    ['health-monitor', keyOf('cluster', cluster)],
    ['provisioner', keyOf('update', cluster)],
    ...guardHints(cluster, name),
    ['remover', keyOf('cluster', cluster)],
    ['maintainer', keyOf('cluster', cluster)],
    ['rescheduler', keyOf('cluster', cluster)],
    ...world.nodesWithClaims().map((node) => clientsHint(cluster, node)),
    ...belongingTo(world.nodes(), cluster, name).map((node): Hint => ['provisioner', keyOf('node', node)]),
    ...runningOperations(world, cluster, name),
  ];
}

export function forOsdNode(node: OsdNode, world: World): Hint[] {
  return [
    ['provisioner', keyOf('node', node)],
    ['provisioner', keyOf('cluster', node, node.spec.cluster)],
    ['health-monitor', keyOf('health', node, node.spec.cluster)],
    ['maintainer', keyOf('cluster', node, node.spec.cluster)],
    ...runningOperations(world, node, node.spec.cluster),
  ];
}

export function forOperation(operation: OsdOperation, world: World): Hint[] {
  const { metadata, spec, status } = operation;
  const cluster = keyOf('cluster', operation, spec.cluster);
  // An operation that Spirula created stands for Rook's annotation, a failed disk or a dropped node. That cause may
  // still be there when the operation is gone, so the service that created the operation is hinted too.
  const proposer: Hint =
    spec.action === 'Replace' ? ['health-monitor', { ...cluster, kind: 'health' }] : ['provisioner', cluster];
  const maker: Hint[] = labels.managedBy in metadata.labels ? [spec.proposed ? proposer : ['remover', cluster]] : [];
  const queued = belongingTo(world.operations(), operation, spec.cluster).filter(
    (other) => other.status.waiting?.reason === 'WaitingForTurn' && status.phase !== 'Draining',
  );
  // The command deletes its forecasts at once, so only a resync looks at those.
  const hasJustEnded = isFinal(status.phase) && !isForecast(spec) && !(labels.ended in metadata.labels);
  const history: Hint[] = hasJustEnded ? [['remover', { ...cluster, kind: 'history' }]] : [];
  // An operation that ends may leave an OSD waiting to be filled. A copy may have the provisioner take a disk.
  const unfilled: Hint[] = isFinal(status.phase) && !isForecast(spec) ? [['maintainer', cluster]] : [];
  const successor: Hint[] =
    spec.with && !status.copy?.successors
      ? [['provisioner', keyOf('node', operation, osdNodeName(spec.cluster, spec.with.node))]]
      : [];
  // The health monitor is hinted, because it polls Ceph faster while an operation runs.
  return [
    ...[operation, ...queued].flatMap(operationHints),
    ['health-monitor', cluster],
    ...maker,
    ...history,
    ...unfilled,
    ...successor,
  ];
}

export const forPlacement = (placement: Resource): Hint[] => [['rescheduler', keyOf('placement', placement)]];
export const forEvacuation = (evacuation: NodeEvacuation): Hint[] => [['rescheduler', keyOf('evacuation', evacuation)]];

export const forCanary = (canary: Resource): Hint[] => [['canary-controller', keyOf('canary', canary)]];

export function forNode({ metadata }: Resource, world: World): Hint[] {
  return [
    ...world
      .clusters()
      .flatMap((cluster): Hint[] => [
        ...guardHints(cluster, cluster.metadata.name),
        ['provisioner', keyOf('cluster', cluster)],
        ['provisioner', keyOf('update', cluster)],
        ['rescheduler', keyOf('cluster', cluster)],
        clientsHint(cluster, metadata.name),
      ]),
    ...world
      .evacuations()
      .filter(({ spec }) => spec.node === metadata.name)
      .flatMap(forEvacuation),
    ...world
      .nodes()
      .filter(({ spec }) => spec.node === metadata.name)
      .map((node): Hint => ['provisioner', keyOf('node', node)]),
  ];
}

/** The Jobs that belong to an operation. */
const operationApps: string[] = [apps.cryptClose, apps.wipe, apps.maintenance];

/** Routes a change to one of the Deployments, DaemonSets, Jobs, pods and claims that Spirula created. */
export function forWorkload(object: Resource, world: World): Hint[] {
  const { labels: own, annotations: notes } = object.metadata;
  const cluster = own[labels.cluster];
  if (cluster === undefined) return [];
  const osdNode = notes[annotations.osdNode];
  const key =
    own[labels.app] === apps.agent || own[labels.app] === apps.relay
      ? keyOf('cluster', object, cluster)
      : own[labels.app] === apps.imageCheck
        ? keyOf('update', object, cluster)
        : osdNode === undefined
          ? keyOf('sets', object, cluster)
          : keyOf('node', object, osdNode);
  const ofOperation = operationApps.includes(own[labels.app] ?? '');
  const provisioner: Hint[] = ofOperation ? [] : [['provisioner', key]];
  const asked =
    rookAnnotations.replace in notes ||
    belongingTo(world.operations(), object, cluster).some(
      ({ metadata, spec }) => labels.managedBy in metadata.labels && String(spec.target.osds) === own[labels.osd],
    );
  const remover: Hint[] = asked ? [['remover', keyOf('cluster', object, cluster)]] : [];
  const ofOsd: Hint[] =
    own[labels.app] === apps.osd
      ? [...guardHints(object, cluster), ['provisioner', keyOf('update', object, cluster)]]
      : [];
  return [...ofOsd, ...provisioner, ...remover, ...runningOperations(world, object, cluster)];
}

/**
 * Routes a change to a Job to the Job's operation, even if that operation has ended: a worker that had stalled can
 * create a Job after the end.
 */
export function forJobsOperation({ metadata: job }: Resource, world: World): Hint[] {
  // Guard: a Job that is made late hints at its operation.
  if (!operationApps.includes(job.labels[labels.app] ?? '')) return [];
  const owns = ({ metadata: { uid }, status: { osds = [] } }: OsdOperation): boolean =>
    osds.some(({ id }) => [closeJobName(id, uid), wipeJobName(id, uid)].includes(job.name));
  return world.operations().filter(owns).flatMap(operationHints);
}

/**
 * Routes a change to a disruption budget, or to the ConfigMap of reservations that the budget follows. The budgets of
 * the other OsdClusters in the namespace depend on both too.
 */
export function forGuard(object: Resource, world: World): Hint[] {
  const { name, labels: own } = object.metadata;
  const cluster = own[labels.cluster];
  const matters = cluster !== undefined && (name === budgetName(cluster) || name.endsWith('-disruptions'));
  if (!matters) return [];
  const beside = world.clusters().filter(({ metadata }) => metadata.namespace === object.metadata.namespace);
  const names = new Set([cluster, ...beside.map(({ metadata }) => metadata.name)]);
  return [...names].map((one) => ['health-monitor', keyOf('budget', object, one)]);
}

/** Routes a change to one of Rook's objects, which any OsdCluster in the same namespace may depend on. */
export function forRook({ metadata }: Resource, world: World): Hint[] {
  return world
    .clusters()
    .filter((cluster) => cluster.metadata.namespace === metadata.namespace)
    .flatMap((cluster) => forCluster(cluster, world));
}

export function forEverything(world: World): Hint[] {
  return [
    ...world.clusters().flatMap((cluster) => forCluster(cluster, world)),
    ...world.clusters().map((cluster): Hint => ['remover', keyOf('history', cluster)]),
    ...world.placements().flatMap(forPlacement),
    ...world.evacuations().flatMap(forEvacuation),
    ...world.canaries().flatMap(forCanary),
    ...world.jobs().flatMap((job) => forJobsOperation(job, world)),
    ...world
      .operations()
      .filter(({ metadata, status }) => !isFinal(status.phase) || metadata.finalizers.length > 0)
      .flatMap(operationHints),
  ];
}
