import { z } from 'zod';
import { OsdId, type Resource } from './kind.ts';
import { annotations } from './names.ts';

export const DiskRef = z.object({
  id: z
    .string()
    .describe(
      'What identifies the disk whatever its /dev name: its WWN and serial where it has them to itself. Other ids hold only while the disk stays attached.',
    ),
  path: z.string().describe('Its /dev name when it was last seen.'),
  serial: z.string().optional(),
  sizeBytes: z.int().optional(),
});
export type DiskRef = z.infer<typeof DiskRef>;

/**
 * The settings with which an OSD runs. The settings are fixed when the OSD is planned, and a replacement keeps them.
 */
export const OsdSettings = z.object({
  mode: z.enum(['raw', 'lvm']),
  encrypted: z.boolean(),
  deviceClass: z.string().optional(),
  location: z.string().describe('Its CRUSH location, such as "root=default host=n1".'),
  initialWeight: z.number().optional(),
  primaryAffinity: z.number().optional(),
});
export type OsdSettings = z.infer<typeof OsdSettings>;

export const claimRoles = ['data', 'metadata', 'wal'] as const;
export type ClaimRole = (typeof claimRoles)[number];
export const Claims = z.object({ data: z.string(), metadata: z.string().optional(), wal: z.string().optional() });
export type Claims = z.infer<typeof Claims>;

/**
 * Everything that is needed to run an OSD. The record is stored twice: once on the OSD's Deployment, and once in the
 * OsdNode or on the data PVC.
 */
export const OsdRecord = z.object({
  id: OsdId,
  uuid: z.string(),
  fsid: z.string().describe('The Ceph cluster that it belongs to.'),
  ...OsdSettings.shape,
  node: z.string().optional().describe('Absent for a portable OSD.'),
  hostname: z.string().optional().describe("The node's hostname label."),
  disk: DiskRef.optional(),
  metadataDisk: DiskRef.optional(),
  databaseBytes: z.int().optional(),
  walDisk: DiskRef.optional().describe('The device of its WAL, if another tool gave it one apart from its database.'),
  volumes: z.array(z.string()).optional().describe('The mappings of its logical volumes, if another tool named them.'),
  deviceSet: z.string().optional(),
  setIndex: z.int().optional(),
  claims: Claims.optional(),
  vaultKey: z.string().optional().describe('The name in Vault of the LUKS key of its claims, if no Secret holds it.'),
  topology: z.object({ key: z.string(), value: z.string() }).optional().describe('The domain a portable OSD stays in.'),
});
export type OsdRecord = z.infer<typeof OsdRecord>;

/** One OSD, as the on-disk labels of a node's disks describe it. */
export const FoundOsd = OsdRecord.pick({
  uuid: true,
  mode: true,
  encrypted: true,
  disk: true,
  metadataDisk: true,
  databaseBytes: true,
  walDisk: true,
  volumes: true,
}).extend({ unsupported: z.string().optional().describe('Why Spirula could not look after it.') });
export type FoundOsd = z.infer<typeof FoundOsd>;

/**
 * What an operation does with an OSD: swap its data disk or claims, swap only its metadata device, make it again on the
 * disks that it has, remove it, or keep it.
 */
export const Disposition = z.enum(['SwapData', 'SwapMetadata', 'Rebuild', 'Remove', 'Keep']);
export type Disposition = z.infer<typeof Disposition>;

export const isRemoved = ({ metadata }: Resource): boolean => annotations.removed in metadata.annotations;

export function dispositionOf({ metadata }: Resource): Disposition | undefined {
  return Disposition.safeParse(metadata.annotations[annotations.fate]).data;
}

/**
 * Reads a JSON annotation. Returns undefined if the annotation is absent, and throws an error that names the object if
 * the annotation is damaged.
 */
export function jsonAnnotation<T>({ metadata }: Resource, key: string, schema: z.ZodType<T>): T | undefined {
  const text = metadata.annotations[key];
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    throw new Error(`The annotation ${key} on ${metadata.name} was edited and cannot be read. Restore it.`);
  }
}

const records = new WeakMap<object, OsdRecord | undefined>();

export function recordOf(object: Resource): OsdRecord | undefined {
  const notes = object.metadata.annotations;
  if (!records.has(notes)) records.set(notes, jsonAnnotation(object, annotations.osd, OsdRecord));
  return records.get(notes);
}
