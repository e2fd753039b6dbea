import { Node, Pod } from '../src/kinds.ts';
import { metadata } from '@spirula/api/fixtures';

export const role = (name: string): string => `node-role.kubernetes.io/${name}`;

interface NodeSketch {
  labels?: Record<string, string>;
  taints?: Node['spec']['taints'];
  ready?: 'True' | 'False' | 'Unknown';
  unschedulable?: boolean;
  addresses?: Record<string, string>;
  bootID?: string;
}

export const silentSince = '2026-01-01T00:00:00Z';

/** Ready, with 4 GiB and no role. */
export function node(name: string, sketch: NodeSketch = {}): Node {
  const { labels, taints, unschedulable, ready = 'True', addresses = {}, bootID = 'first' } = sketch;
  return Node.schema.parse({
    metadata: metadata(name, { namespace: '', labels: { 'kubernetes.io/os': 'linux', ...labels } }),
    spec: { taints, unschedulable },
    status: {
      conditions: [{ type: 'Ready', status: ready, lastTransitionTime: silentSince }],
      allocatable: { pods: '110', memory: '4Gi' },
      addresses: Object.entries(addresses).map(([type, address]) => ({ type, address })),
      nodeInfo: { bootID },
    },
  });
}

export function pod(name: string, spec: object = {}, more: object = {}, ready = true): Pod {
  return Pod.schema.parse({
    metadata: { ...metadata(name), ...more },
    spec,
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
  });
}
