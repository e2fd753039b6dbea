import { z } from 'zod';
import { LocalVolume } from './osd-node.ts';
import { DiskRef } from './osd.ts';

// These schemas describe what the maintainer asks of its Jobs, and what the Jobs answer in their termination messages.

/** The changes that are made to an OSD without destroying it. */
export const Reconfiguration = z.object({
  database: z
    .object({
      disk: DiskRef.optional().describe('Its metadata device. Without one, the database moves onto the data disk.'),
      bytes: z.int().optional(),
      overwrite: z.boolean().optional().describe('The device is written even if it does not read as empty.'),
      localVolumes: z.array(LocalVolume).optional().describe('PersistentVolumes whose paths may lead to the device.'),
    })
    .optional()
    .describe('Where its database is to be, and how large.'),
  grow: z
    .object({ diskBytes: z.int(), osds: z.int().describe('How many OSDs share the disk.') })
    .optional()
    .describe('Its disk has been enlarged.'),
  deviceClass: z.string().optional(),
});
export type Reconfiguration = z.infer<typeof Reconfiguration>;

export const Reconfigured = z.object({
  database: z
    .object({ disk: DiskRef.optional(), bytes: z.int().optional() })
    .optional()
    .describe('Where the database is now, if that has changed.'),
  grown: z.boolean().optional(),
  error: z.string().optional().describe('Why the Job stopped early.'),
});
export type Reconfigured = z.infer<typeof Reconfigured>;

export const DiskContents = z.object({
  holds: z.string().describe('What is on the disk, in words.'),
  osds: z.array(z.string()).describe('The uuids of the OSDs whose labels or volumes are on it.'),
  onlyCeph: z.boolean().describe('It holds nothing but what is left of those OSDs.'),
});
export type DiskContents = z.infer<typeof DiskContents>;

/** The task of a Job that reads a disk. With `erase`, the Job then erases the disk if it still holds just that. */
export const DiskTask = z.object({ disk: DiskRef, localVolumes: z.array(LocalVolume), erase: z.string().optional() });
export type DiskTask = z.infer<typeof DiskTask>;

/** The file that a shell's pod creates once the OSD's directory has been set up. It says what can be done there. */
export const shellNotice = '/tmp/spirula-shell';
