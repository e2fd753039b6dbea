import { isMap, isUnset } from './reader.ts';
import { flag } from './scalars.ts';

type Spec = Record<string, unknown>;

export function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isMap(inner) ? inner[key] : undefined), value);
}

function defined(spec: Spec): Spec {
  return Object.fromEntries(Object.entries(spec).filter(([, value]) => !isUnset(value)));
}

/**
 * Keeps the entries of one of Rook's per-daemon maps that concern OSDs. A value that is not a map is returned as it is,
 * so that the code which reads the spec reports it.
 */
function forOsds(map: unknown): unknown {
  if (!isMap(map)) return map;
  const kept = defined(
    Object.fromEntries(Object.entries(map).filter(([key]) => /^(all|osd|osd-.+|prepareosd)$/.test(key))),
  );
  return Object.keys(kept).length > 0 ? kept : undefined;
}

/** Returns the defaults that an OsdCluster takes from its CephCluster's spec. */
export function rookDefaults(rook: Spec): Spec {
  return defined({
    image: dig(rook, 'cephVersion', 'image'),
    imagePullPolicy: dig(rook, 'cephVersion', 'imagePullPolicy'),
    dataDirHostPath: rook.dataDirHostPath,
    network: rook.network,
    annotations: forOsds(rook.annotations),
    labels: forOsds(rook.labels),
    priorityClassName: dig(rook, 'priorityClassNames', 'osd') ?? dig(rook, 'priorityClassNames', 'all'),
    healthCheck: rook.healthCheck,
    logCollector: isMap(rook.logCollector)
      ? defined({ ...rook.logCollector, resources: dig(rook, 'resources', 'logcollector') })
      : undefined,
    security: rook.security,
  });
}

/**
 * Returns the fields that an OsdCluster must state itself, in order to make the OSDs that this CephCluster would make.
 */
export function rookStorage(rook: Spec): Spec {
  return defined({ storage: rook.storage, placement: forOsds(rook.placement), resources: forOsds(rook.resources) });
}

const namesIn = (list: unknown): Set<string> =>
  new Set(Array.isArray(list) ? list.map((entry) => String(dig(entry, 'name'))) : []);

export function rookNodes(rook: Spec | undefined): 'all' | Set<string> {
  return flag.safeParse(dig(rook, 'storage', 'useAllNodes')).data === true
    ? 'all'
    : namesIn(dig(rook, 'storage', 'nodes'));
}

export const rookDeviceSets = (rook: Spec | undefined): Set<string> =>
  namesIn(dig(rook, 'storage', 'storageClassDeviceSets'));

/** Whether the CephCluster keeps the daemons' cephx keys on the aes cipher, which every Ceph release supports. */
export const pinsOldCipher = (rook: Spec): boolean => dig(rook, 'security', 'cephx', 'daemon', 'keyType') === 'aes';

/**
 * The settings under which Rook acts on OSDs that are not its own. Each entry has the setting's path, what Rook would
 * do, and the safe value.
 */
export const rookHazards = [
  ['storage.allowOsdCrushWeightUpdate', "reweight Spirula's OSDs, which undoes a drain", 'false'],
  ['storage.migration.confirmation', 'make OSDs anew', '""'],
  ['storage.store.updateStore', 'make OSDs anew', '""'],
  ['cleanupPolicy.confirmation', "wipe Spirula's OSDs too, if the CephCluster is deleted", '""'],
] as const;
