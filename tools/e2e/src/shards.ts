import type { LabOptions } from '@spirula/lab';

/** Scenarios that run one after the other in one new lab. Each but the last leaves the lab fit for the next. */
interface Shard {
  /** In a lab that is `bare`, the scenario installs Spirula itself. */
  lab: LabOptions & { bare?: boolean };
  scenarios: string[];
}

/** The shards in the order in which they run. Those with Rook are slow, and so come last. */
export const shards: Record<string, Shard> = {
  // The first scenario of each of these two encrypts the OSDs of n1.
  replacement: { lab: { nodes: 3 }, scenarios: ['core', 'refusals', 'runbook', 'health', 'ui', 'foreign-disks'] },
  failures: { lab: { nodes: 4 }, scenarios: ['dead-disk', 'cancel', 'crashes', 'disaster'] },
  removal: { lab: { nodes: 3 }, scenarios: ['idle', 'forecasts', 'degraded', 'rook-annotations'] },
  restarts: { lab: { nodes: 4 }, scenarios: ['updates', 'drains'] },
  // These have their OSDs on the last node, and the rest of Ceph is plain processes.
  disks: { lab: { nodes: 1 }, scenarios: ['layouts', 'disk-identity', 'killed-prepare', 'renamed-disks'] },
  volumes: { lab: { nodes: 1 }, scenarios: ['device-sets', 'claims', 'rebuild'] },
  'in-place': { lab: { nodes: 1 }, scenarios: ['one-osd', 'reconfigure', 'stacked-devices'] },
  movement: { lab: { nodes: 2 }, scenarios: ['copies', 'growth'] },
  'other-pools': { lab: { nodes: 1 }, scenarios: ['unrelated'] },
  'shared-disks': { lab: { nodes: 2 }, scenarios: ['shared-metadata', 'swaps', 'gone-node'] },
  nodes: { lab: { nodes: 4 }, scenarios: ['cnv', 'placements', 'dead-node'] },
  'new-ceph': { lab: { reef: true }, scenarios: ['upgrade'] },
  'new-spirula': { lab: { nodes: 3, bare: true }, scenarios: ['from-release'] },
  chart: { lab: { chart: true, backups: true }, scenarios: ['install', 'backup-job', 'replicas'] },
  gitops: { lab: { chart: true, bare: true }, scenarios: ['rendered', 'any-node'] },
  'add-ons': { lab: { chart: true, bare: true }, scenarios: ['add-ons'] },
  'new-chart': { lab: { chart: true, bare: true }, scenarios: ['chart-from-release', 'canaries'] },
  'no-nodes': { lab: { nodes: 0, backups: true }, scenarios: ['backups', 'backup-faults', 'stack'] },
  parts: { lab: { nodes: 1 }, scenarios: ['librados', 'contracts'] },
  adoption: { lab: { rook: true }, scenarios: ['adoption'] },
  'beside-rook': { lab: { rook: true }, scenarios: ['beside-rook'] },
  vault: { lab: { rook: true }, scenarios: ['vault'] },
  'csi-backups': { lab: { rook: true, backups: true }, scenarios: ['csi-backups'] },
  stretch: { lab: { rook: 'csi-only' }, scenarios: ['stretch'] },
  'home-stack': { lab: { rook: 'csi-only', chart: true }, scenarios: ['home-stack'] },
};

export interface Scenario {
  name: string;
  shard: string;
  lab: Shard['lab'];
}

/** The scenarios that have one of these names or belong to a shard that has, or else all of them. */
export function scenariosNamed(names: string[]): Scenario[] {
  const all = Object.entries(shards).flatMap(([shard, { lab, scenarios }]) =>
    scenarios.map((name) => ({ name, shard, lab })),
  );
  const known = new Set(all.flatMap(({ name, shard }) => [shard, name]));
  const unknown = names.find((name) => !known.has(name));
  if (unknown !== undefined)
    throw new Error(`There is no shard or scenario "${unknown}". There are: ${[...known].join(', ')}.`);
  return all.filter(({ name, shard }) => names.length === 0 || names.includes(name) || names.includes(shard));
}
