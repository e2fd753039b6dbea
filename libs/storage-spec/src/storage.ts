import type { Finding, StringMap } from '@spirula/api';
import { z } from 'zod';
import { type DeviceSet, readDeviceSet, readVolumeSource } from './device-sets.ts';
import { readResources, type Resources } from './pods.ts';
import { type Findings, isMap, later, type Notes, readList, readMap, readValue } from './reader.ts';
import { flag, text } from './scalars.ts';
import { inherit, readSelection, type Selection, selectionFields, selectionNotes, selectorPaths } from './selection.ts';

export interface NodeEntry {
  name: string;
  path: string;
  /** The node's selection of disks, including what the node inherits from the cluster. */
  selection: Selection;
  resources: Resources;
  /** The errors that stop provisioning on this node only. */
  errors: Finding[];
}

/** The nodes that have all of some labels. */
export interface NodeGroup extends NodeEntry {
  nodeSelector: StringMap;
}

export interface Storage {
  path: string;
  useAllNodes: boolean;
  selection: Selection;
  /** The listed nodes, by name. The map is empty if `useAllNodes` is set. */
  nodes: Map<string, NodeEntry>;
  /** A node that is not listed belongs to the first group whose labels it has. */
  nodeGroups: NodeGroup[];
  deviceSets: DeviceSet[];
  scheduleAlways: boolean;
  onlyApplyOSDPlacement: boolean;
  allowOsdCrushWeightUpdate: boolean;
}

const fields = {
  ...selectionFields,
  useAllNodes: flag,
  nodes: later,
  nodeGroups: later,
  storageClassDeviceSets: later,
  volumeSources: later,
  scheduleAlways: flag,
  onlyApplyOSDPlacement: flag,
  allowOsdCrushWeightUpdate: flag,
  store: later,
};

const wholeCluster = 'This is a setting of the whole Ceph cluster, and is ignored here. Keep it on the CephCluster.';
const noEffect = 'Spirula does not change OSDs that already run, so this is ignored.';
const notes: Notes = {
  ...selectionNotes,
  fullRatio: wholeCluster,
  backfillFullRatio: wholeCluster,
  nearFullRatio: wholeCluster,
  allowDeviceClassUpdate: noEffect,
  osdMaxUpdatesInParallel: 'Ignored: use spec.policy.maxWaveSize.',
  migration: noEffect,
  flappingRestartIntervalHours: 'Ignored: Kubernetes restarts an OSD that exits, with its usual back-off.',
  topologyAware: 'No longer needed: topology labels are always used. Remove it.',
};

export function readStorage(raw: unknown, path: string, found: Findings, floorMiB: number): Storage {
  const values = readMap(raw, path, fields, found, notes);
  const selection = readSelection(values, path, found);
  const { type } = readMap(values.store, `${path}.store`, { type: text }, found, { updateStore: noEffect });
  if (type !== undefined && type !== 'bluestore') {
    found.warnings.push({
      path: `${path}.store.type`,
      message: `Spirula cannot make ${type} OSDs. They will use BlueStore.`,
    });
  }

  const useAllNodes = values.useAllNodes ?? false;
  const entries = readList(values.nodes, `${path}.nodes`, found, (item, at) =>
    readNode(item, at, selection, found.warnings, floorMiB),
  );
  if (useAllNodes && Array.isArray(values.nodes) && values.nodes.length > 0) {
    const message = 'Ignored, because useAllNodes is true. Set useAllNodes to false to use this list.';
    found.warnings.push({ path: `${path}.nodes`, message });
  }
  const nodes = useAllNodes ? [] : firstOfEach(entries, found);
  const deviceSets = [
    ...readList(values.storageClassDeviceSets, `${path}.storageClassDeviceSets`, found, (item, at) =>
      readDeviceSet(item, at, found.warnings, floorMiB),
    ),
    ...readList(values.volumeSources, `${path}.volumeSources`, found, (item, at) =>
      readVolumeSource(item, at, found.warnings, floorMiB),
    ),
  ];
  refuseTwins(deviceSets);

  const nodeGroups = readList(values.nodeGroups, `${path}.nodeGroups`, found, (item, at) =>
    readGroup(item, at, selection, found),
  );

  const choosers = [...(useAllNodes ? [{ path, selection }] : nodes), ...nodeGroups];
  if (found.errors.length === 0) for (const warning of selectorWarnings(choosers)) found.warnings.push(warning);
  if (choosers.length + deviceSets.length === 0) {
    const message =
      'It names no node and no device set, so there will be no OSDs. Set useAllNodes, nodes, nodeGroups or storageClassDeviceSets.';
    found.warnings.push({ path, message });
  }
  return {
    path,
    useAllNodes,
    selection,
    nodes: new Map(nodes.map((node) => [node.name, node])),
    nodeGroups,
    deviceSets,
    scheduleAlways: values.scheduleAlways ?? false,
    onlyApplyOSDPlacement: values.onlyApplyOSDPlacement ?? false,
    allowOsdCrushWeightUpdate: values.allowOsdCrushWeightUpdate ?? false,
  };
}

function readNode(
  raw: unknown,
  path: string,
  cluster: Selection,
  warnings: Finding[],
  floorMiB: number,
): NodeEntry | undefined {
  const found: Findings = { errors: [], warnings };
  const nodeFields = { ...selectionFields, name: text, resources: later };
  const values = readMap(typeof raw === 'string' ? { name: raw } : raw, path, nodeFields, found, selectionNotes);
  if (values.name === undefined) {
    const guess = Object.keys(isMap(raw) ? raw : {}).find((key) => !(key in nodeFields)) ?? 'HOSTNAME';
    warnings.push({ path, message: `This node has no name, so it is ignored. Write "- name: ${guess}".` });
    return undefined;
  }
  return {
    name: values.name,
    path,
    selection: inherit(cluster, readSelection(values, path, found)),
    resources: readResources(values.resources, `${path}.resources`, found, floorMiB),
    errors: found.errors,
  };
}

const labelValues = z.record(
  z.string(),
  z.union([z.string(), z.boolean(), z.number()]).transform(String),
  'Expected labels and their values, such as "disks: hdd"',
);

/** A group whose labels cannot be read is an error of the whole cluster, since its nodes could fall to a wider selector. */
function readGroup(raw: unknown, path: string, cluster: Selection, outer: Findings): NodeGroup | undefined {
  const found: Findings = { errors: [], warnings: outer.warnings };
  const values = readMap(raw, path, { ...selectionFields, name: text, nodeSelector: later }, found, selectionNotes);
  const at = `${path}.nodeSelector`;
  const nodeSelector = readValue(values.nodeSelector ?? {}, at, labelValues, outer);
  if (!nodeSelector) return undefined;
  if (Object.keys(nodeSelector).length === 0) {
    outer.errors.push({
      path: at,
      message: 'A group needs at least one label, such as "disks: hdd". For every node, set useAllNodes.',
    });
    return undefined;
  }
  const selection = inherit(cluster, readSelection(values, path, found));
  return { name: values.name ?? path, path, nodeSelector, selection, resources: {}, errors: found.errors };
}

function firstOfEach(entries: NodeEntry[], found: Findings): NodeEntry[] {
  const first = new Map<string, NodeEntry>();
  for (const entry of entries) {
    const { name, path } = entry;
    if (first.has(name))
      found.warnings.push({
        path,
        message: `${name} is listed already, and only its first entry counts, as in Rook. Merge the entries.`,
      });
    else first.set(name, entry);
  }
  return [...first.values()];
}

function refuseTwins(entries: DeviceSet[]): void {
  for (const [name, twins] of Map.groupBy(entries, (entry) => entry.name)) {
    if (twins.length === 1) continue;
    for (const { path, errors } of twins)
      errors.push({ path, message: `${name} is listed ${twins.length} times. Merge the entries.` });
  }
}

function selectorWarnings(choosers: { path: string; selection: Selection; errors?: Finding[] }[]): Finding[] {
  const sound = choosers.filter(({ errors = [] }) => errors.length === 0);
  const winners = new Set(sound.map(({ selection }) => selectorPaths(selection)[0]));
  const warnings = new Map<string, string>();
  for (const { path, selection } of sound) {
    const [winner, ...losers] = selectorPaths(selection);
    if (winner === undefined && !selection.deviceSelector) {
      warnings.set(
        path,
        'No disk is selected. Set devices, deviceFilter, devicePathFilter, deviceSelector or useAllDevices.',
      );
    }
    // A cluster's selector that some nodes override is no mistake, as long as it applies somewhere.
    for (const loser of losers.filter((other) => !winners.has(other) && !warnings.has(other))) {
      warnings.set(loser, `Ignored, because ${winner} is set and only one selector applies. Remove one of them.`);
    }
  }
  return [...warnings].map(([path, message]) => ({ path, message }));
}
