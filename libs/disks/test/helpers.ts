import type { Device } from '@spirula/api';
import { readSettings } from '@spirula/storage-spec';
import { type History, type Host, type NodePlan, noHistory, planNode } from '../src/index.ts';

export const host = (more: Partial<Host> = {}): Host => ({
  name: 'n1',
  labels: {},
  ready: true,
  cordoned: false,
  taints: [],
  ...more,
});

/** The plan for one node, under a storage spec that covers it. */
export function planFor(storage: object, devices: Device[], history: Partial<History> = {}): NodePlan {
  return planNode(readSettings({ storage: { useAllNodes: true, ...storage } }), host(), devices, {
    ...noHistory,
    ...history,
  });
}

export const taken = ({ disks }: NodePlan): string[] =>
  disks.filter(({ create }) => create).map(({ device }) => device.name);
export const reasonOf = ({ disks }: NodePlan, name: string): string | undefined =>
  disks.find(({ device }) => device.name === name)?.reason;
