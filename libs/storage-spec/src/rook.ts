import { isMap, isUnset } from './reader.ts';
import { flag } from './scalars.ts';

type Spec = Record<string, unknown>;

export function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isMap(inner) ? inner[key] : undefined), value);
}

function defined(spec: Spec): Spec {
  return Object.fromEntries(Object.entries(spec).filter(([, value]) => !isUnset(value)));
}

/** The entries of one of Rook's per-daemon maps that concern OSDs. Anything else is left for the reader to judge. */
function forOsds(map: unknown): unknown {
  if (!isMap(map)) return map;
  const kept = defined(
    Object.fromEntries(Object.entries(map).filter(([key]) => /^(all|osd|osd-.+|prepareosd)$/.test(key))),
  );
  return Object.keys(kept).length > 0 ? kept : undefined;
}

/** The fields of an OsdCluster that default to its Rook cluster's. */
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

/** The fields that an OsdCluster must state for itself, to make the OSDs that this Rook cluster would. */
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

/** Whether Rook has been told to keep the cipher that every release knows. */
export const pinsOldCipher = (rook: Spec): boolean => dig(rook, 'security', 'cephx', 'daemon', 'keyType') === 'aes';

/** Settings under which Rook acts on OSDs that are not its own: the path, what it would do, and the safe value. */
export const rookHazards = [
  ['storage.allowOsdCrushWeightUpdate', "reweight Spirula's OSDs, which undoes a drain", 'false'],
  ['storage.migration.confirmation', 'make OSDs anew', '""'],
  ['storage.store.updateStore', 'make OSDs anew', '""'],
  ['cleanupPolicy.confirmation', "wipe Spirula's OSDs too, if the CephCluster is deleted", '""'],
] as const;
