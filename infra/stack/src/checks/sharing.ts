import { posix } from 'node:path';
import type { Selection } from '@spirula/storage-spec';
import type { Site, StorageNode } from './sites.ts';
import type { Verdict } from './verdict.ts';

const letters = Array.from({ length: 26 }, (_, index) => String.fromCodePoint(97 + index));
/** The common device paths against which two device filters are tested, to see whether the filters overlap. */
const usualDisks = [
  ...['sd', 'vd', 'xvd', 'sda', 'sdb'].flatMap((prefix) => letters.map((letter) => `/dev/${prefix}${letter}`)),
  ...Array.from({ length: 64 }, (_, index) => `/dev/nvme${index}n1`),
];

const pathOf = (name: string): string => (name.startsWith('/') ? posix.normalize(name) : `/dev/${name}`);
/**
 * Returns the directory of a device path. Two paths can be compared only if they are of the same sort: kernel names,
 * by-id links or by-path links.
 */
const sortOf = (path: string): string => posix.dirname(path);

function listed({ devices, config }: Selection): string[] {
  const own = devices?.value ?? [];
  const metadata = [config, ...own.map((device) => device.config)].flatMap(
    ({ metadataDevice }) => metadataDevice?.value ?? [],
  );
  return [...own.map(({ name }) => name), ...metadata].map(pathOf);
}

/** Returns whether a selection takes the disk at `path`, or undefined if that can only be found out on the node. */
function takes(selection: Selection, path: string): boolean | undefined {
  const { devices, deviceFilter, devicePathFilter, deviceSelector, useAllDevices } = selection;
  const matches = (): boolean | undefined => {
    if (devices)
      return (
        listed(selection).includes(path) ||
        (listed(selection).every((own) => sortOf(own) === sortOf(path)) ? false : undefined)
      );
    if (deviceFilter) return sortOf(path) === '/dev' ? deviceFilter.value.test(posix.basename(path)) : undefined;
    if (devicePathFilter) return devicePathFilter.value.test(path) || undefined;
    return Boolean(deviceSelector ?? useAllDevices?.value);
  };
  if (!devices && listed(selection).includes(path)) return true;
  return deviceSelector && matches() !== false ? undefined : matches();
}

function areApart({ deviceSelector: one }: Selection, { deviceSelector: other }: Selection): boolean {
  const [a, b] = [one?.value ?? {}, other?.value ?? {}];
  const kinds = a.rotational !== undefined && b.rotational !== undefined && a.rotational !== b.rotational;
  return kinds || Boolean(a.size && b.size && (a.size.max < b.size.min || b.size.max < a.size.min));
}

/**
 * Returns as `disk` a disk that both selections take, if one is found. `maybe` says whether the selections could
 * overlap.
 */
function sharedDisk(a: Selection, b: Selection): { disk?: string; maybe: boolean } {
  const named = [...listed(a), ...listed(b)];
  const candidates = a.devices || b.devices ? named : [...named, ...usualDisks];
  const disk = candidates.find((path) => takes(a, path) && takes(b, path));
  const filter = a.devices || b.devices ? undefined : a.devicePathFilter?.value.source;
  if (filter !== undefined && filter === b.devicePathFilter?.value.source && !a.deviceSelector && !b.deviceSelector)
    return { disk: disk ?? filter, maybe: true };
  return {
    disk,
    maybe: !areApart(a, b) && candidates.some((path) => takes(a, path) !== false && takes(b, path) !== false),
  };
}

function checkDisks(one: Site, other: Site, path: string): Verdict[] {
  const nodesOf = ({ nodes, settings }: Site): Pick<StorageNode, 'name' | 'selection'>[] =>
    nodes ?? [{ name: '', selection: settings.storage.selection }];
  // While the nodes' labels are unknown, a node affinity may or may not keep the two clusters on different nodes.
  const steered = [one, other].some(
    ({ nodes, settings: { placement } }) => !nodes && (placement.all.nodeAffinity ?? placement.osd.nodeAffinity),
  );
  const pairs = nodesOf(one).flatMap((a) =>
    nodesOf(other)
      .filter((b) => a.name === b.name || !a.name || !b.name)
      .map((b) => [a, b] as const),
  );
  return pairs.flatMap(([a, b]): Verdict[] => {
    const { disk, maybe } = sharedDisk(a.selection, b.selection);
    const node = a.name || b.name || 'every node';
    if (disk && !steered)
      return [{ path, message: `${one.cluster.name} also takes ${disk} on ${node}. Give each disk to one cluster.` }];
    const message = `${one.cluster.name} may take the same disks on ${node}. To be sure, list both clusters' nodes, and their disks by /dev/disk/by-id.`;
    return disk || maybe ? [{ path, message, unsure: true }] : [];
  });
}

/** Checks that no two clusters share a namespace, a data directory or a disk. */
export function checkSharing(sites: Site[]): Verdict[] {
  return sites.flatMap((other, index) =>
    sites.slice(0, index).flatMap((one) => {
      const [a, b] = [one.cluster, other.cluster];
      const [first = '', second = ''] = [a, b].map(({ dataDirHostPath }) => posix.normalize(`${dataDirHostPath}/`));
      const verdicts = checkDisks(one, other, `${b.at}: osds.storage`);
      if (a.namespace === b.namespace)
        verdicts.push({
          path: `${b.at}: namespace`,
          message: `${a.name} is also in ${a.namespace}. Rook needs one for each cluster.`,
        });
      if (first.startsWith(second) || second.startsWith(first))
        verdicts.push({
          path: `${b.at}: dataDirHostPath`,
          message: `It overlaps ${a.dataDirHostPath} of ${a.name}, and their monitors would mix their data. Choose another.`,
        });
      return verdicts;
    }),
  );
}
