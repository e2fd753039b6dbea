import { z } from 'zod';
import { ClaimFacts } from './volumes.ts';

// A backup is one restic snapshot. Its files are layers: an export of the whole image, then the changes of each later
// run, all in the format of "rbd export-diff". Its tags say what it is of. Release 0.1.0 wrote none of the optional ones.

const count = z.coerce.number().int().min(0);
export const Tags = ClaimFacts.extend({
  format: z.literal('1'),
  /** The RBD image, as POOL/IMAGE. */
  image: z.string(),
  /** The RBD snapshot that it was read from. */
  snapshot: z.string(),
  size: count,
  layers: count,
  /** The fsid of the Ceph cluster. It is undefined if neither this nor any other backup of the claim says. */
  fsid: z.string().optional(),
  dataPool: z.string().optional(),
  /** The digest of the layers that it has from earlier backups, as they were when they were found sound. */
  linked: z.string().optional(),
  /** For an encrypted volume, what Ceph-CSI keeps in the image's metadata, as JSON. */
  csiMetadata: z.string().optional(),
});
export type Tags = z.infer<typeof Tags>;

export interface Backup extends Tags {
  id: string;
  time: Date;
  clusterId: string;
  /** The size of all its layers when it was saved. */
  bytes: number;
  /** A person has tagged it so, and it is never pruned. */
  protected: boolean;
  /** restic has written its snapshot anew, for a tag or in a repair. */
  rewritten: boolean;
  /** A repair has cut data out of a layer, so it cannot be restored. */
  damaged: boolean;
  /** A drill could not restore it byte for byte. The cause may have been a passing one. */
  failedDrill?: boolean;
}
