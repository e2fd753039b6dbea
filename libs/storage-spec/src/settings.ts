import type { Finding, StringMap } from '@spirula/api';
import { z } from 'zod';
import { type LogCollector, readLogCollector } from './log-collector.ts';
import { type Network, readNetwork } from './network.ts';
import {
  type ByPod,
  type Placement,
  readByPod,
  readMetadata,
  readPlacement,
  readResourceMap,
  type Resources,
} from './pods.ts';
import { type Policy, readPolicy } from './policy.ts';
import { type Probes, readProbes } from './probes.ts';
import { type Findings, isMap, later, readMap } from './reader.ts';
import { rookDefaults, rookDeviceSets, rookNodes } from './rook.ts';
import { text } from './scalars.ts';
import { readSecurity, type Security } from './security.ts';
import { readStorage, type Storage } from './storage.ts';

/** An OsdCluster's spec, checked, with its defaults filled in. */
export interface Settings {
  image?: string;
  imagePullPolicy?: string;
  dataDirHostPath: string;
  storage: Storage;
  placement: ByPod<Placement>;
  resources: Record<string, Resources>;
  network: Network;
  annotations: ByPod<StringMap>;
  labels: ByPod<StringMap>;
  priorityClassName?: string;
  probes: Probes;
  logCollector?: LogCollector;
  security: Security;
  policy: Policy;
  /** The nodes whose disks Rook takes. */
  rookNodes: 'all' | Set<string>;
  rookDeviceSets: Set<string>;
  /** The security settings of Rook's own OSDs, whatever the OsdCluster says. */
  rookSecurity: Security;
  /** The errors that stop all provisioning. Each node and device set carries the errors that stop only itself. */
  errors: Finding[];
  warnings: Finding[];
}

const fields = {
  image: text,
  imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
  dataDirHostPath: z.string().regex(/^\/./, 'Expected an absolute path, such as /var/lib/rook'),
  priorityClassName: text,
  storage: later,
  placement: later,
  resources: later,
  network: later,
  annotations: later,
  labels: later,
  healthCheck: later,
  logCollector: later,
  security: later,
  policy: later,
  ceph: later,
  suspend: later,
  suspendOsds: later,
  maintenance: later,
};

export interface ReadOptions {
  /** Where the spec lies in its file, for the paths in findings. */
  path?: string;
  /** The spec of the CephCluster that the OsdCluster names. */
  rook?: Record<string, unknown>;
}

/**
 * Reads an OsdCluster's spec. It never throws: whatever is wrong comes back as an error or a warning, with its path.
 */
export function readSettings(spec: unknown, { path = 'spec', rook }: ReadOptions = {}): Settings {
  const found: Findings = { errors: [], warnings: [] };
  const own = readMap(spec, path, fields, found);
  const inherited = readMap(rook && rookDefaults(rook), 'CephCluster.spec', fields, found);
  const values = { ...inherited, ...own };
  const at = (key: keyof typeof fields): string =>
    `${key in own || !(key in inherited) ? path : 'CephCluster.spec'}.${key}`;
  const policy = readPolicy(values.policy, at('policy'), found);
  const { minimumMemoryMiB } = policy;
  // Each key of `security` is inherited separately, so that an OsdCluster can state one and follow Rook in the others.
  const security =
    isMap(inherited.security) && isMap(own.security) ? { ...inherited.security, ...own.security } : values.security;
  const ownSecurity = readSecurity(security, at('security'), found);
  const rookSecurity = readSecurity(inherited.security, 'CephCluster.spec.security', { errors: [], warnings: [] });
  if (ownSecurity.keyGeneration < rookSecurity.keyGeneration) {
    const message = `It keeps these OSDs out of the CephCluster's rotation to key generation ${rookSecurity.keyGeneration}. Remove it to follow Rook.`;
    found.warnings.push({ path: `${path}.security.cephx`, message });
  }
  const metadata = (raw: unknown, where: string): StringMap => readMetadata(raw, where, found);
  return {
    image: values.image,
    imagePullPolicy: values.imagePullPolicy,
    dataDirHostPath: values.dataDirHostPath ?? '/var/lib/rook',
    storage: readStorage(values.storage, at('storage'), found, minimumMemoryMiB),
    placement: readByPod(values.placement, at('placement'), found, (raw, where) => readPlacement(raw, where, found)),
    resources: readResourceMap(values.resources, at('resources'), found, minimumMemoryMiB),
    network: readNetwork(values.network, at('network'), found),
    annotations: readByPod(values.annotations, at('annotations'), found, metadata),
    labels: readByPod(values.labels, at('labels'), found, metadata),
    priorityClassName: values.priorityClassName,
    probes: readProbes(values.healthCheck, at('healthCheck'), found),
    logCollector: readLogCollector(values.logCollector, at('logCollector'), found),
    security: ownSecurity,
    policy,
    rookNodes: rookNodes(rook),
    rookDeviceSets: rookDeviceSets(rook),
    rookSecurity,
    ...found,
  };
}

/** The cluster's errors, and those of each node and device set. */
export function allErrors({ errors, storage }: Settings): Finding[] {
  return [
    ...errors,
    ...[...storage.nodes.values(), ...storage.nodeGroups, ...storage.deviceSets].flatMap((entry) => entry.errors),
  ];
}

export function describeFindings([first, ...more]: Finding[]): string {
  return first ? `${first.path}: ${first.message}${more.length > 0 ? ` (And ${more.length} more.)` : ''}` : '';
}
