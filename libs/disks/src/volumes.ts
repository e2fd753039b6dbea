import { basename } from 'node:path';
import type { Device, LocalVolume, NodeTerm, StringMap } from '@spirula/api';
import type { Inventory } from './inventory.ts';
import type { Host } from './nodes.ts';
import { meetsAffinity } from './placement.ts';

// A disk that Kubernetes has given to a workload can be blank, and look like any other disk of the node.

interface VolumeSpec {
  local?: { path: string };
  hostPath?: { path: string };
  csi?: { volumeHandle: string; volumeAttributes: StringMap };
  nodeAffinity?: { required?: { nodeSelectorTerms: NodeTerm[] } };
}

interface VolumeObject {
  metadata: { name: string };
  spec: VolumeSpec;
}

interface AttachmentObject {
  metadata: { name: string; creationTimestamp: string };
  spec: {
    attacher: string;
    nodeName: string;
    source: { persistentVolumeName?: string; inlineVolumeSpec?: VolumeSpec };
  };
  status: { attached: boolean; attachmentMetadata: StringMap };
}

/** A volume that a CSI driver has attached to the node, or is attaching. */
interface AttachedVolume {
  name: string;
  /**
   * The names that the CSI driver has for the volume. Most clouds put one of them into the disk's serial, WWN or by-id
   * link.
   */
  aliases: string[];
  /** The LUN at which the volume is attached, which is all that Azure reports. */
  lun?: string;
  /**
   * When the VolumeAttachment was created. It is set only until the driver reports the volume as attached. The disk
   * appears on the node before that report.
   */
  attachingSince?: string;
}

export interface NodeVolumes {
  local: LocalVolume[];
  attached: AttachedVolume[];
}

/**
 * Ceph-CSI's volumes are ignored. They never appear as a disk that can be taken, and an attachment that waits for Ceph
 * must not hold up Ceph's repair.
 */
const isCephDriver = (driver: string): boolean => driver.endsWith('.csi.ceph.com');

/** Picks one node's volumes from the cluster's PersistentVolumes and VolumeAttachments. */
export function volumesOn(host: Host, volumes: VolumeObject[], attachments: AttachmentObject[]): NodeVolumes {
  const local = volumes.flatMap(({ metadata: { name }, spec }) => {
    const path = spec.local?.path ?? (spec.hostPath?.path.startsWith('/dev/') ? spec.hostPath.path : undefined);
    if (path === undefined) return [];
    const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: spec.nodeAffinity?.required };
    return meetsAffinity({ nodeAffinity }, host.name, host.labels) ? [{ name, path }] : [];
  });
  const attached = attachments
    .filter(({ spec }) => spec.nodeName === host.name && !isCephDriver(spec.attacher))
    .map(({ metadata, spec: { source }, status }): AttachedVolume => {
      const name = source.persistentVolumeName ?? metadata.name;
      const { csi } = source.inlineVolumeSpec ?? volumes.find((volume) => volume.metadata.name === name)?.spec ?? {};
      const handle = csi?.volumeHandle.split('/').at(-1);
      return {
        name,
        aliases: [
          name,
          handle ?? [],
          csi?.volumeAttributes.serial ?? [],
          Object.values(status.attachmentMetadata),
        ].flat(),
        lun: status.attachmentMetadata.LUN,
        attachingSince: status.attached ? undefined : metadata.creationTimestamp,
      };
    });
  return { local, attached };
}

const plain = (text: string): string => text.toLowerCase().replaceAll(/^0x|[^a-z\d]/g, '');

/** The words by which a disk names itself: its serial, and what follows the bus in each of its by-id links. */
function wordsOf({ serial, links }: Device): string[] {
  const names = links.filter((link) => link.includes('/by-id/')).map((link) => basename(link).replace(/^[^-]*-/, ''));
  return [serial ?? [], names, names.flatMap((name) => name.split('_'))].flat().map(plain);
}

/** A virtio serial is cut off after 20 characters, so a long word need only be a part of the alias. */
const fits = (word: string, alias: string): boolean =>
  word.length >= 16 ? alias.includes(word) : word.length >= 4 && alias === word;

function devicesOf({ aliases, lun }: AttachedVolume, inventory: Inventory): Device[] {
  const names = aliases.map(plain);
  const named = inventory.devices.filter(
    (device) => device.type === 'disk' && wordsOf(device).some((word) => names.some((name) => fits(word, name))),
  );
  // The path that a driver reports can be the hypervisor's guess, so it counts only if no serial or by-id link matches.
  if (named.length > 0) return named;
  const isAtLun = (link: string): boolean =>
    lun !== undefined && /(?:\/azure\/|-vmbus-).*lun[-/]?(\d+)$/.exec(link)?.[1] === lun;
  return [
    ...aliases.filter((alias) => alias.startsWith('/dev/')).flatMap((path) => inventory.allNamed(path)),
    ...inventory.devices.filter(({ links }) => links.some(isAtLun)),
  ];
}

/** How far a node's clock may be behind the API server's. */
const clockSkewMs = 60_000;

export interface VolumeVerdicts {
  /**
   * The devices that are a Kubernetes volume, with the reason, by id. Whatever lies on such a device is the volume's
   * too.
   */
  owned: Map<string, string>;
  /** The disks that may turn out to be a volume that is being attached, with the reason, by id. */
  doubtful: Map<string, string>;
  /** The local volumes whose paths udev does not know. They may be links, which only the node itself can follow. */
  unresolved: LocalVolume[];
}

/** Works out which of a node's devices are Kubernetes volumes. */
export function judgeVolumes({ local, attached }: NodeVolumes, inventory: Inventory): VolumeVerdicts {
  const verdicts: VolumeVerdicts = { owned: new Map(), doubtful: new Map(), unresolved: [] };
  for (const volume of local) {
    const devices = inventory.allNamed(volume.path);
    if (devices.length === 0) verdicts.unresolved.push(volume);
    for (const { id } of devices) verdicts.owned.set(id, `it is the PersistentVolume ${volume.name}`);
  }
  for (const volume of attached) {
    const { name, attachingSince } = volume;
    const devices = devicesOf(volume, inventory);
    for (const { id } of devices) verdicts.owned.set(id, `it is the attached volume ${name}`);
    if (devices.length > 0 || attachingSince === undefined) continue;
    // No driver attaches a volume as a SATA disk, and a disk that was there before the VolumeAttachment is not its
    // volume.
    const mayBeIt = ({ type, transport, probedAt }: Device): boolean =>
      type === 'disk' &&
      transport !== 'sata' &&
      (probedAt === undefined || Date.parse(probedAt) >= Date.parse(attachingSince) - clockSkewMs);
    for (const { id } of inventory.devices.filter(mayBeIt).flatMap((disk) => [disk, ...inventory.descendantsOf(disk)]))
      verdicts.doubtful.set(id, `it may be the volume ${name}, which is being attached`);
  }
  return verdicts;
}
