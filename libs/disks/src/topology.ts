import type { StringMap } from '@spirula/api';

export const hostnameLabel = 'kubernetes.io/hostname';

/** Above the host, lowest first. */
const topologyLabels = [
  ...['chassis', 'rack', 'row', 'pdu', 'pod', 'room', 'datacenter'].map((type) => `topology.rook.io/${type}`),
  'topology.kubernetes.io/zone',
  'topology.kubernetes.io/region',
];

const bucket = (name: string): string => name.replaceAll('.', '-');

/** The CRUSH location that Rook would give, so that OSDs of both can share a tree. `stated` wins over labels. */
export function crushLocation(host: string, labels: StringMap, root = 'default', stated: StringMap = {}): string {
  const { root: statedRoot = root, host: statedHost = host, ...statedLevels } = stated;
  const levels: StringMap = {};
  // Bucket names are unique across types, so a repeated one stays on its lowest level only.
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

/** The lowest domain above the host, which a portable OSD must stay in. */
export function lowestDomain(labels: StringMap): { key: string; value: string } | undefined {
  return topologyLabels.flatMap((key) => (labels[key] ? [{ key, value: labels[key] }] : []))[0];
}
