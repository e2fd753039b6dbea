import { z } from 'zod';
import { commonStatus } from './conditions.ts';
import { apiVersion, ClusterName, type Kind, Metadata, OsdId, Time } from './kind.ts';
import { Finding } from './osd-cluster.ts';
import { DiskRef, Disposition, FoundOsd, OsdRecord, OsdSettings } from './osd.ts';

/** One block device as udev sees it: a disk, a partition, a logical volume or another mapping. */
export const Device = z.object({
  ...DiskRef.shape,
  name: z.string().describe("The kernel's name, such as sdb or dm-3."),
  type: z.string().describe("lsblk's type: disk, part, lvm, mpath, crypt and so on."),
  parents: z.array(z.string()).describe('The names of the devices that it lies on.'),
  links: z.array(z.string()),
  rotational: z.boolean().optional(),
  readOnly: z.boolean().optional(),
  removable: z.boolean().optional(),
  offline: z.boolean().optional(),
  transport: z.string().optional().describe('How it is attached: sata, sas, nvme, usb, iscsi, nvme-tcp and so on.'),
  zoned: z.string().optional().describe('Its zone model, if it has one: host-aware or host-managed.'),
  model: z.string().optional(),
  vendor: z.string().optional(),
  signature: z.string().optional().describe('The filesystem or other format on it.'),
  partitionTable: z.string().optional(),
  mountpoint: z.string().optional(),
  probedAt: Time.optional().describe('When udev last examined it.'),
  slot: z.string().optional().describe('ENCLOSURE/SLOT, if the kernel knows an enclosure for it.'),
});
export type Device = z.infer<typeof Device>;

export const DiskUse = z.object({
  ...DiskRef.shape,
  use: z.enum(['data', 'metadata', 'skip']),
  reason: z.string(),
  osdIds: z.array(OsdId).describe('The OSDs that are on it now.'),
  heldFor: z.array(OsdId).optional().describe('It is blank, and waits in case these failed OSDs are replaced.'),
});
export type DiskUse = z.infer<typeof DiskUse>;

/** One way in which an OSD differs from what the spec would make on its disk today. */
export const Drift = z.object({
  setting: z.enum(['encryptedDevice', 'metadataDevice', 'databaseSizeMB', 'osdsPerDevice', 'deviceClass']),
  has: z.string().optional().describe('Absent if it has no metadata device.'),
  wants: z.string().optional().describe('Absent if the spec gives it no metadata device.'),
});
export type Drift = z.infer<typeof Drift>;

/** Whether an OSD must be made again to match the spec. Its database and its class are changed without that. */
export const needsRebuild = ({ drift = [] }: { drift?: Drift[] }): boolean =>
  drift.some(({ setting }) => setting === 'encryptedDevice' || setting === 'osdsPerDevice');

export const NodeOsd = z.object({
  ...OsdRecord.shape,
  state: z
    .enum(['Starting', 'Up', 'Down', 'Destroyed', 'Orphaned'])
    .describe('Orphaned means that Ceph no longer has this id with this uuid.'),
  in: z.boolean(),
  message: z.string().optional().describe('What is the matter with it, if anything, and what to do.'),
  drift: z.array(Drift).optional().describe('How it differs from the spec.'),
  heldBy: z.string().optional().describe('The OsdOperation that holds it.'),
  fate: Disposition.optional(),
  bay: z
    .object({ link: z.string().optional(), sizeBytes: z.int().optional(), slot: z.string().optional() })
    .optional()
    .describe('The by-path link, size and slot that its disk last had. A new disk is paired with it by the first two.'),
});
export type NodeOsd = z.infer<typeof NodeOsd>;

export const PrepareItem = z.object({
  disk: DiskRef,
  ...OsdSettings.shape,
  osds: z.array(z.object({ uuid: z.string(), keptId: OsdId.optional() })),
  metadataDisk: DiskRef.optional(),
  databaseBytes: z.int().optional().describe('For each OSD. Absent when a whole logical volume is used.'),
  overwrite: z
    .array(z.string())
    .optional()
    .describe('The ids of the devices that are written even if they do not read as empty.'),
  state: z
    .enum(['Pending', 'Writing', 'Prepared', 'Refused', 'Failed', 'Withdrawn'])
    .describe('The Job records Writing before its first write. Refused and Withdrawn mean that nothing was written.'),
  message: z.string().optional(),
  log: z.string().optional().describe("The end of ceph-volume's output, if it failed."),
  undone: z.boolean().optional().describe('The Job removed what it had written.'),
  passing: z.boolean().optional().describe('It was refused for a cause that can end without udev examining the disk.'),
});
export type PrepareItem = z.infer<typeof PrepareItem>;

export const LocalVolume = z.object({ name: z.string(), path: z.string() });
export type LocalVolume = z.infer<typeof LocalVolume>;

export const Prepare = z.object({
  job: z.string(),
  fsid: z.string(),
  generation: z.int().describe('Of the OsdCluster. When that changes, items that have not begun are withdrawn.'),
  startedAt: Time,
  finishedAt: Time.optional(),
  undo: z.array(z.string()).describe('The uuids of earlier failed attempts, whose remains the Job removes first.'),
  localVolumes: z
    .array(LocalVolume)
    .optional()
    .describe("The node's PersistentVolumes whose paths may be links. The Job refuses a disk that one leads to."),
  items: z.array(PrepareItem),
});
export type Prepare = z.infer<typeof Prepare>;

export const Failure = z.object({
  disk: DiskRef,
  metadataDisk: DiskRef.optional(),
  kind: z.enum(['Refused', 'Failed']),
  message: z.string(),
  log: z.string().optional(),
  at: Time,
  count: z.int(),
  probedAt: Time.optional().describe(
    'A disk that was refused for what it holds is tried again once udev has examined it anew.',
  ),
  passing: z
    .boolean()
    .optional()
    .describe('It was refused for another cause, and is tried again like one that failed.'),
  osds: PrepareItem.shape.osds.describe('Attempts that never ran, and may have left something in Ceph or on the disk.'),
  dirty: z.boolean().describe('Something of those attempts may still be on the disk.'),
  overwrite: z
    .array(z.string())
    .optional()
    .describe('The ids of the devices whose unknown content spec.reuse gave up.'),
  retry: z.boolean().optional().describe('It is tried again at once, because spec.reuse asked for it.'),
});
export type Failure = z.infer<typeof Failure>;

export const Retired = z.object({
  ...DiskRef.shape,
  removed: z.boolean().optional().describe('It was removed, and not replaced.'),
  forgotten: z
    .boolean()
    .optional()
    .describe("It was blank when the node's records were lost, so it may have been removed."),
});
export type Retired = z.infer<typeof Retired>;

export const OsdNodeSpec = z.object({
  cluster: ClusterName.describe('The OsdCluster.'),
  node: z.string().describe('The Node.'),
  reuse: z
    .array(z.string().max(1024))
    .max(256)
    .optional()
    .describe(
      'Ids of disks that may be taken although they are retired, are held for a failed OSD, or were refused for data in an unknown format. Spirula empties this once it has let them go.',
    ),
  locate: z.array(z.string().max(256)).max(256).optional().describe('The slots whose LEDs are to be lit.'),
});

export const OsdNodeStatus = z.object({
  ...commonStatus,
  clusterGeneration: z.int().optional().describe('The generation of the OsdCluster that this status answers.'),
  inventory: z.array(Device).optional().describe("The node's block devices, written by the agent."),
  disks: z.array(DiskUse).optional().describe('Every disk, with its use or the reason it is not used.'),
  osds: z.array(NodeOsd).optional().describe('The OSDs on this node.'),
  warnings: z.array(Finding).optional().describe('Parts of the spec that find nothing on this node.'),
  prepare: Prepare.optional().describe('The running or last prepare Job.'),
  failures: z.array(Failure).optional().describe('Disks that a prepare Job refused or failed on.'),
  retired: z.array(Retired).optional().describe('Replaced and removed disks. They are not taken again, even if blank.'),
  notHeld: z
    .array(z.string())
    .optional()
    .describe('The ids of blank disks that spec.reuse has let go as new OSDs, although an OSD has failed.'),
  survey: z
    .object({ job: z.string(), osds: z.array(FoundOsd) })
    .optional()
    .describe(
      "The last reading of the disks' labels, for an adoption, after a disaster, or to find a disk whose id has changed.",
    ),
  surveyedFor: z
    .string()
    .optional()
    .describe('A digest of the OSDs and disks that were last matched up by their labels.'),
  located: z
    .object({ slots: z.array(z.string()), error: z.string().optional() })
    .optional()
    .describe('What was last done for spec.locate.'),
});
export type OsdNodeStatus = z.infer<typeof OsdNodeStatus>;

const schema = z.object({ metadata: Metadata, spec: OsdNodeSpec, status: OsdNodeStatus.default({}) });
export type OsdNode = z.infer<typeof schema>;
export const OsdNode: Kind<OsdNode> = { apiVersion, kind: 'OsdNode', plural: 'osdnodes', schema, pageSize: 50 };

const Summary = z.object({
  metadata: Metadata,
  spec: OsdNodeSpec,
  status: z
    .object({ ...commonStatus, osds: z.array(NodeOsd.pick({ id: true, state: true, disk: true })).optional() })
    .default({}),
});
export type NodeSummary = z.infer<typeof Summary>;
/** An OsdNode that is read without its lists of devices, which make up most of the object. */
export const NodeSummary: Kind<NodeSummary> = { ...OsdNode, schema: Summary };
