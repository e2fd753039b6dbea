import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { LabOptions } from '@spirula/lab';

/** One scenario file, which runs in a new lab of its own. */
export interface Shard {
  name: string;
  /** The Vitest project: a browser runs on the host, and every other scenario inside the lab. */
  project: 'lab' | 'browser';
  file: string;
  /** In a lab that is `bare`, the scenario installs Spirula itself. */
  lab: LabOptions & { bare?: boolean };
}

/** Scenarios that make OSDs of their own do so on a fourth node. */
export const usualLab: LabOptions = { nodes: 4 };

const withoutNodes = { nodes: 0, backups: true };
const withChart = { chart: true, backups: true };

const otherLabs: Record<string, Shard['lab']> = {
  core: { nodes: 3 },
  backups: withoutNodes,
  'backup-faults': withoutNodes,
  stack: withoutNodes,
  contracts: { nodes: 1 },
  librados: { nodes: 1 },
  'from-release': { nodes: 3, bare: true },
  upgrade: { reef: true },
  install: withChart,
  canaries: withChart,
  replicas: withChart,
  'backup-job': withChart,
  adoption: { rook: true },
  'beside-rook': { rook: true },
  vault: { rook: true },
  'csi-backups': { rook: true, backups: true },
  stretch: { rook: 'csi-only' },
  'home-stack': { rook: 'csi-only', chart: true },
};

function shardsIn(folder: string, project: Shard['project']): Shard[] {
  return readdirSync(join(import.meta.dirname, '..', folder)).map((file) => {
    const name = file.replace(/\.test\.ts$/, '');
    return { name, project, file: `${folder}/${file}`, lab: otherLabs[name] ?? usualLab };
  });
}

/** The shards of these names, or all, in the order of the alphabet. Those with Rook are slow, and so come last. */
export function shardsNamed(names: string[]): Shard[] {
  const all = [...shardsIn('scenarios', 'lab'), ...shardsIn('browser', 'browser')].toSorted(
    (a, b) => Number(Boolean(a.lab.rook)) - Number(Boolean(b.lab.rook)) || a.name.localeCompare(b.name),
  );
  const unknown = names.find((name) => !all.some((shard) => shard.name === name));
  if (unknown !== undefined)
    throw new Error(`There is no scenario "${unknown}". There are: ${all.map(({ name }) => name).join(', ')}.`);
  return all.filter(({ name }) => names.length === 0 || names.includes(name));
}
