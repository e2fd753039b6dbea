import type { PartKind, Written } from './parts.ts';

// Each function returns one part of a stack. A function for a part that belongs to another takes that parent as an
// argument, so that the compiler catches a reference to a part that does not exist.

type Fields<Kind extends PartKind> = Omit<Written<Kind>, 'kind' | 'cluster' | 'realm' | 'zoneGroup' | 'zone' | 'store'>;
type Pool = Written<'ReplicatedPool' | 'ErasureCodedPool'>;

/** Rook's operator, as values for its charts or from its release manifests. All clusters share it. */
export function operator(fields: Fields<'Operator'>): Written<'Operator'> {
  return { ...fields, kind: 'Operator' };
}

/** The values of Spirula's chart. Each cluster's namespace is added to `clusterNamespaces` in these values. */
export function spirula(fields: Fields<'Spirula'>): Written<'Spirula'> {
  return { ...fields, kind: 'Spirula' };
}

/** A namespace with its RBAC, a CephCluster (`rook` adds to its spec) and an OsdCluster (`osds` is its spec). */
export function cluster(fields: Fields<'Cluster'>): Written<'Cluster'> {
  return { ...fields, kind: 'Cluster' };
}

/** A block pool and its StorageClass. */
export function replicatedPool(
  parent: Written<'Cluster'>,
  fields: Fields<'ReplicatedPool'>,
): Written<'ReplicatedPool'> {
  return { ...fields, kind: 'ReplicatedPool', cluster: parent.name };
}

/** An erasure-coded block pool, the replicated pool NAME-metadata, and their StorageClass. */
export function erasureCodedPool(
  parent: Written<'Cluster'>,
  fields: Fields<'ErasureCodedPool'>,
): Written<'ErasureCodedPool'> {
  return { ...fields, kind: 'ErasureCodedPool', cluster: parent.name };
}

/** An S3 realm. At a second site, `pullFrom` is the address of the first site. */
export function realm(parent: Written<'Cluster'>, fields: Fields<'Realm'>): Written<'Realm'> {
  return { ...fields, kind: 'Realm', cluster: parent.name };
}

export function zoneGroup(parent: Written<'Realm'>, fields: Fields<'ZoneGroup'>): Written<'ZoneGroup'> {
  return { ...fields, kind: 'ZoneGroup', cluster: parent.cluster, realm: parent.name };
}

/** An S3 zone, with the pools that hold its objects. */
export function zone(parent: Written<'ZoneGroup'>, fields: Fields<'Zone'>): Written<'Zone'> {
  return { ...fields, kind: 'Zone', cluster: parent.cluster, zoneGroup: parent.name };
}

/** The gateways that serve a zone. */
export function objectStore(parent: Written<'Zone'>, fields: Fields<'ObjectStore'>): Written<'ObjectStore'> {
  return { ...fields, kind: 'ObjectStore', cluster: parent.cluster, zone: parent.name };
}

/** An Ingress or an HTTPRoute, with TLS, to a store or to a cluster's dashboard. */
export function route(target: Written<'Cluster' | 'ObjectStore'>, fields: Fields<'Route'>): Written<'Route'> {
  const to = target.kind === 'Cluster' ? { cluster: target.name } : { cluster: target.cluster, store: target.name };
  return { ...fields, kind: 'Route', ...to };
}

/** A CronJob that backs up the volumes in these pools, with a Ceph key that is limited to these pools. */
export function backup(pools: [Pool, ...Pool[]], fields: Omit<Fields<'Backup'>, 'pools'>): Written<'Backup'> {
  const clusters = [...new Set(pools.map((pool) => pool.cluster))];
  if (clusters.length !== 1) throw new Error('A backup takes pools of one cluster. Give each cluster its own.');
  return { ...fields, kind: 'Backup', cluster: pools[0].cluster, pools: pools.map(({ name }) => name) };
}
