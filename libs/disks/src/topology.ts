import type { StringMap } from '@spirula/api';

export const hostnameLabel = 'kubernetes.io/hostname';

/** The Node labels for the CRUSH levels above the host, lowest level first. */
const topologyLabels = [
  ...['chassis', 'rack', 'row', 'pdu', 'pod', 'room', 'datacenter'].map((type) => `topology.rook.io/${type}`),
  'topology.kubernetes.io/zone',
  'topology.kubernetes.io/region',
];

const bucket = (name: string): string => name.replaceAll('.', '-');

/**
 * Returns the CRUSH location that Rook would give, so that Rook's and Spirula's OSDs can share a tree. The location
 * that the spec states, `stated`, wins over the Node's labels.
 */
export function crushLocation(host: string, labels: StringMap, root = 'default', stated: StringMap = {}): string {
  const { root: statedRoot = root, host: statedHost = host, ...statedLevels } = stated;
  const levels: StringMap = {};
  // Bucket names must be unique across types, so a name that is repeated is used only at its lowest level.
  const taken = new Set([statedRoot, statedHost, ...Object.values(statedLevels)].map(bucket));
  for (const label of topologyLabels) {
    const value = labels[label];
    if (!value || taken.has(bucket(value))) continue;
    taken.add(bucket(value));
    levels[label.slice(label.indexOf('/') + 1)] = value;
  }
  const rest = Object.entries({ ...levels, ...statedLevels }).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return [
    `root=${statedRoot}`,
    `host=${bucket(statedHost)}`,
    ...rest.map(([type, name]) => `${type}=${bucket(name)}`),
  ].join(' ');
}

/** Returns the label of the lowest failure domain above the host. A portable OSD must stay in that domain. */
export function lowestDomain(labels: StringMap): { key: string; value: string } | undefined {
  return topologyLabels.flatMap((key) => (labels[key] ? [{ key, value: labels[key] }] : []))[0];
}
