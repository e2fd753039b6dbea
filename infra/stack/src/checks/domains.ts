import type { Layout } from '../parts.ts';
import type { Site, StorageNode } from './sites.ts';
import type { Verdict } from './verdict.ts';

/** The device classes that Ceph assigns by itself to a disk for which no class is set. */
const automatic = ['hdd', 'ssd', 'nvme'];

const fits = ({ deviceClass, crushRoot = 'default' }: Layout, ownClass?: string, ownRoot = 'default'): boolean =>
  ownRoot === crushRoot && (!deviceClass || (ownClass ? ownClass === deviceClass : automatic.includes(deviceClass)));

/** Returns the largest number of OSDs that a node could contribute to a pool. */
function osdsOn({ selection, buckets }: StorageNode, layout: Layout): number {
  const { devices, config, deviceFilter, devicePathFilter, deviceSelector, useAllDevices } = selection;
  if (devices)
    return devices.value
      .map((device) => ({ ...config, ...device.config }))
      .filter((own) => fits(layout, own.deviceClass, own.crushRoot ?? buckets.root))
      .reduce((sum, own) => sum + (own.osdsPerDevice ?? 1), 0);
  const selects = deviceFilter ?? devicePathFilter ?? deviceSelector ?? useAllDevices?.value;
  return selects && fits(layout, config.deviceClass, buckets.root) ? Infinity : 0;
}

/**
 * Counts the failure domains that a pool can use. `most` is an upper bound, and `known` says whether that bound is also
 * the actual number.
 */
function domainsFor({ cluster, settings, nodes }: Site, layout: Layout): { most: number; known: boolean } {
  const type = layout.failureDomain;
  const stated = cluster.failureDomains[type];
  if (!nodes)
    return {
      most: stated ?? (type === 'osd' ? undefined : cluster.failureDomains.host) ?? Infinity,
      known: stated !== undefined,
    };
  const useful = nodes.filter((node) => osdsOn(node, layout) > 0);
  const root = settings.storage.selection.config.crushRoot;
  const sets = settings.storage.deviceSets.filter((set) => fits(layout, set.deviceClass, root));
  const onClaims = sets.reduce((sum, { count }) => sum + count, 0);
  const osds = useful.reduce((sum, node) => sum + osdsOn(node, layout), onClaims);
  const unplaced = useful.filter((node) => !node.seen && !node.buckets[type]).length;
  const named = new Set(useful.flatMap((node) => node.buckets[type] ?? [])).size;
  const most = type === 'osd' ? osds : named + unplaced + onClaims;
  const known =
    type === 'osd' ? osds < Infinity : unplaced === 0 && sets.every((set) => set.portable && type === 'host');
  return { most: Math.min(most, stated ?? Infinity), known: known || stated !== undefined };
}

export function checkDomains(site: Site, path: string, layout: Layout): Verdict[] {
  const { failureDomain: type, deviceClass, crushRoot } = layout;
  const need =
    'size' in layout
      ? Math.ceil(layout.size / (layout.replicasPerFailureDomain ?? 1))
      : layout.dataChunks + layout.codingChunks;
  const { most, known } = domainsFor(site, layout);
  const which = `${deviceClass ? ` with ${deviceClass} disks` : ''}${crushRoot ? ` under ${crushRoot}` : ''}`;
  const needs = `It needs ${need} failure domains of the type ${type}${which}, and ${site.cluster.name}`;
  if (most < need)
    return [
      {
        path,
        message: `${needs} has ${known ? '' : 'at most '}${most}. Add some, or give it fewer copies or a smaller failureDomain.`,
      },
    ];
  if (known) return [];
  return [
    {
      path,
      unsure: true,
      message: `${needs} does not show how many it has. State that in its failureDomains.${type}.`,
    },
  ];
}
