import { formatBytes, type StringMap } from '@spirula/api';
import { z } from 'zod';
import { MiB, parseQuantity } from './quantity.ts';
import { type Findings, isMap, later, readMap, readValue, type Values } from './reader.ts';
import { quantity, text, textMap, whole } from './scalars.ts';

const Requirement = z.object({
  key: z.string(),
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt']),
  values: z.array(z.union([text, z.boolean().transform(String)])).optional(),
});
export type Requirement = z.infer<typeof Requirement>;

const NodeTerm = z.strictObject({
  matchExpressions: z.array(Requirement).optional(),
  matchFields: z.array(Requirement).optional(),
});
export type NodeTerm = z.infer<typeof NodeTerm>;

const Toleration = z.strictObject({
  key: z.string().optional(),
  operator: z.preprocess((value) => (value === '' ? 'Equal' : value), z.enum(['Exists', 'Equal'])).optional(),
  value: z.union([text, z.boolean().transform(String)]).optional(),
  effect: z.string().optional(),
  tolerationSeconds: whole(Number.MIN_SAFE_INTEGER).optional(),
});
export type Toleration = z.infer<typeof Toleration>;

const opaque = z.record(z.string(), z.unknown());
const placementFields = {
  nodeAffinity: z.strictObject({
    requiredDuringSchedulingIgnoredDuringExecution: z.strictObject({ nodeSelectorTerms: z.array(NodeTerm) }).optional(),
    preferredDuringSchedulingIgnoredDuringExecution: z.array(opaque).optional(),
  }),
  podAffinity: opaque,
  podAntiAffinity: opaque,
  tolerations: z.array(Toleration),
  topologySpreadConstraints: z.array(opaque),
};
export type Placement = Values<typeof placementFields>;

export function readPlacement(raw: unknown, path: string, found: Findings): Placement {
  return readMap(raw, path, placementFields, found);
}

const amounts = z.record(z.string(), quantity);
const resourceFields = { limits: amounts, requests: amounts };
export type Resources = Values<typeof resourceFields>;

/**
 * Reads a pod's requests and limits. `floorMiB` is the lowest memory limit allowed, and is given for pods that run an
 * OSD.
 */
export function readResources(raw: unknown, path: string, found: Findings, floorMiB = 0): Resources {
  const resources = readMap(raw, path, resourceFields, found, {
    claims: 'Resource claims are not passed on. Remove this key.',
  });
  for (const [name, text] of Object.entries(resources.limits ?? {})) {
    const [at, limit] = [`${path}.limits.${name}`, parseQuantity(text) ?? 0];
    const request = resources.requests?.[name];
    if (request !== undefined && limit < (parseQuantity(request) ?? 0)) {
      found.errors.push({ path: at, message: `The limit ${text} is below the request ${request}. Raise it.` });
    } else if (name === 'memory' && limit < floorMiB * MiB) {
      const fix = `Raise it to ${floorMiB}Mi, or lower spec.policy.minimumMemoryMiB.`;
      found.errors.push({
        path: at,
        message: `An OSD limited to ${formatBytes(limit)} is likely to be killed during recovery. ${fix}`,
      });
    }
  }
  return resources;
}

/**
 * The keys of Rook's other daemons. They come along when a map is pasted from a CephCluster, and are silently ignored.
 */
const otherDaemons = Object.fromEntries(
  'mon mgr mgr-sidecar arbiter mds rgw rbdmirror cleanup crashcollector exporter logcollector cmdreporter cmd-reporter keyrotation monitoring dashboard clusterMetadata'
    .split(' ')
    .map((name) => [name, '']),
);

export interface ByPod<T> {
  all: T;
  osd: T;
  prepareosd: T;
}

/** Reads one of Rook's maps from a kind of pod to its setting. */
export function readByPod<T>(
  raw: unknown,
  path: string,
  found: Findings,
  read: (raw: unknown, path: string) => T,
): ByPod<T> {
  const values = readMap(raw, path, { all: later, osd: later, prepareosd: later }, found, otherDaemons);
  return {
    all: read(values.all, `${path}.all`),
    osd: read(values.osd, `${path}.osd`),
    prepareosd: read(values.prepareosd, `${path}.prepareosd`),
  };
}

/** Reads Rook's `resources` map, whose keys for OSDs are osd, osd-<class> and prepareosd. */
export function readResourceMap(
  raw: unknown,
  path: string,
  found: Findings,
  floorMiB: number,
): Record<string, Resources> {
  const classes = Object.keys(isMap(raw) ? raw : {}).filter((key) => key.startsWith('osd-'));
  const fields = Object.fromEntries(['osd', 'prepareosd', ...classes].map((key) => [key, later]));
  const entries = Object.entries(readMap(raw, path, fields, found, otherDaemons));
  return Object.fromEntries(
    entries.map(([key, value]) => [
      key,
      readResources(value, `${path}.${key}`, found, key === 'prepareosd' ? 0 : floorMiB),
    ]),
  );
}

/** Keys by which Rook would take a pod for its own, or by which Spirula finds its objects. */
const reserved =
  /^(app|ceph-osd-id|rook_cluster|ceph\.rook\.io\/pvc|app\.kubernetes\.io\/managed-by|topology-location-.*|spirula\.dev\/.*)$/;

export function readMetadata(raw: unknown, path: string, found: Findings): StringMap {
  const entries = Object.entries((raw === undefined ? {} : readValue(raw, path, textMap, found)) ?? {});
  for (const [key] of entries.filter(([name]) => reserved.test(name))) {
    found.warnings.push({
      path: `${path}.${key}`,
      message: 'Rook or Spirula finds its objects by this key, so it is left out.',
    });
  }
  return Object.fromEntries(entries.filter(([name]) => !reserved.test(name)));
}
