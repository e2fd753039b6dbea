import { labels } from '@spirula/api';
import { isMap } from '@spirula/storage-spec';
import { checkCiphers, rookVersionOf } from './ciphers.ts';
import { backupObjects } from './objects/backup.ts';
import { clusterObjects } from './objects/cluster.ts';
import { type KubeObject, merged, nameOf, namespaceObject } from './objects/object.ts';
import { blockPoolObjects } from './objects/pools.ts';
import { operatorImageIn, releaseObjects } from './objects/release.ts';
import { rookAccess } from './objects/rook-access.ts';
import { routeObjects } from './objects/routes.ts';
import { s3Object } from './objects/s3.ts';
import { type Stack, StackError } from './stack.ts';

export const stackManager = 'spirula-stack';

/** Deleting an object of one of these kinds destroys data, or destroys what holds the data. */
export const dataKinds = [
  'CephCluster',
  'OsdCluster',
  'CephBlockPool',
  'CephObjectRealm',
  'CephObjectZoneGroup',
  'CephObjectZone',
  'CephObjectStore',
];
/** Objects of these kinds must exist before the other objects can be created. */
export const foundationKinds = ['CustomResourceDefinition', 'Namespace'];

const access = ['ServiceAccount', 'ClusterRole', 'Role', 'ClusterRoleBinding', 'RoleBinding'];
const users = ['StorageClass', 'CephClient', 'Gateway', 'HTTPRoute', 'Ingress', 'CronJob'];
const order = [...foundationKinds, ...access, 'ConfigMap', 'any other', 'Deployment', ...dataKinds, ...users];

const neverPruned = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
const leading = ['metadata', 'kind', 'apiVersion'];

/** Returns a deep copy of `value` whose keys are in a fixed order, without the keys whose values are undefined. */
export function canonical<T>(value: T): T {
  if (Array.isArray(value)) return value.map(canonical) as T;
  if (!isMap(value)) return value;
  const keys = Object.keys(value).toSorted((a, b) => leading.indexOf(b) - leading.indexOf(a) || compare(a, b));
  return Object.fromEntries(
    keys.flatMap((key) => (value[key] === undefined ? [] : [[key, canonical(value[key])]])),
  ) as T;
}

function marked(object: KubeObject): KubeObject {
  const precious = [...dataKinds, ...foundationKinds].includes(object.kind);
  const annotations = { ...object.metadata.annotations, ...(precious && neverPruned) };
  const metadata = { ...object.metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined };
  return merged({ ...object, metadata }, { metadata: { labels: { [labels.managedBy]: stackManager } } });
}

/**
 * Returns the objects of a checked stack, in an order that does not depend on the order of its parts. Rook's release
 * manifests are read from `folder`.
 */
export function render(stack: Stack, folder: string): KubeObject[] {
  const [operator] = stack.all('Operator');
  const namespaces = new Set([...stack.clusters, ...stack.all('Operator')].map(({ namespace }) => namespace));
  const released = operator?.manifests && releaseObjects(stack, operator, folder);
  const rook = rookVersionOf(operator, operatorImageIn(released ?? []));
  const mismatches = stack.clusters.flatMap((cluster) => checkCiphers(cluster, rook));
  if (mismatches.length > 0) throw new StackError(mismatches);
  const objects = [
    ...[...namespaces].map(namespaceObject),
    ...(released ?? stack.clusters.flatMap(({ namespace }) => rookAccess(stack.operatorNamespace, namespace))),
    ...stack.clusters.flatMap((cluster) => clusterObjects(cluster, rook)),
    ...stack.all('ReplicatedPool', 'ErasureCodedPool').flatMap((part) => blockPoolObjects(stack, part)),
    ...stack.all('Realm', 'ZoneGroup', 'Zone', 'ObjectStore').map((part) => s3Object(stack, part)),
    ...stack.all('Route').flatMap((part) => routeObjects(stack, part)),
    ...stack.all('Backup').flatMap((part) => backupObjects(stack, part)),
  ];
  const twice = [...Map.groupBy(objects, nameOf)].filter(([, twins]) => twins.length > 1);
  const fix = (name: string): string =>
    name.startsWith('StorageClass') ? 'Give one of them a storageClass.name.' : 'Rename or remove one.';
  if (twice.length > 0)
    throw new StackError(twice.map(([path]) => ({ path, message: `Two parts make it. ${fix(path)}` })));

  const rank = ({ kind }: KubeObject): number => order.indexOf(order.includes(kind) ? kind : 'any other');
  return objects
    .map((object) => canonical(marked(object)))
    .toSorted((a, b) => rank(a) - rank(b) || compare(nameOf(a), nameOf(b)));
}
