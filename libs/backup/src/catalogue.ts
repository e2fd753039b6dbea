import { z } from 'zod';
import { markDamaged } from './chain.ts';
import { type Note, noteOf, noteTag, withDrills } from './notes.ts';
import type { Restic } from './restic.ts';
import { fieldsIn, Listed, type Summary, tagFlags } from './snapshots.ts';
import { ClaimFacts } from './volumes.ts';

// A backup is one restic snapshot. Its files are layers: an export of the whole image, then the changes of each later
// run, all in the format of "rbd export-diff". Its tags say what it is of. Release 0.1.0 wrote none of the optional ones.

const backupTag = 'spirula';

const count = z.coerce.number().int().min(0);
const Tags = ClaimFacts.extend({
  format: z.literal('1'),
  /** As POOL/IMAGE. */
  image: z.string(),
  /** The RBD snapshot that it was read from. */
  snapshot: z.string(),
  size: count,
  layers: count,
  /** That of the Ceph cluster. It is undefined if neither this nor any other backup of the claim says. */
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

/** Every layer but the last is the parent's own, and none was read from the stand-in that has its name. */
export function isWhole(summary: Summary, layers: number): boolean {
  const { files_new: added, files_changed: changed, files_unmodified: linked } = summary;
  return added === 1 && changed === 0 && linked === layers - 1;
}

export const backupFlags = (tags: Tags): string[] => tagFlags(backupTag, Tags.parse(tags));

function backupOf({ id, time, hostname, tags, original, summary }: Listed): Backup[] {
  const known = tags.includes(backupTag) ? Tags.safeParse(fieldsIn(tags)).data : undefined;
  if (!known || !summary || !isWhole(summary, known.layers)) return [];
  const marks = { protected: tags.includes('protected'), rewritten: original !== undefined, damaged: false };
  return [{ ...known, ...marks, id, time, clusterId: hostname, bytes: summary.total_bytes_processed }];
}

/** A claim's uid is unique, so a backup that names no cluster is of the one that the claim's next backup names. */
export function withClusters(backups: Backup[]): Backup[] {
  const named = backups.toReversed().filter(({ fsid }) => fsid !== undefined);
  const clusters = new Map(named.map(({ uid, fsid }) => [uid, fsid]));
  return backups.map((backup) => ({ ...backup, fsid: backup.fsid ?? clusters.get(backup.uid) }));
}

/** Both lists have the oldest first. */
export interface Catalogue {
  backups: Backup[];
  notes: Note[];
}

/** Snapshots that are unfinished, of a later format or not Spirula's are left out, and so left alone. */
export async function readCatalogue(restic: Restic): Promise<Catalogue> {
  // restic would go on trying for a quarter of an hour.
  const giveUpAt = /(returned error, retrying.*){2}/s;
  const args = ['snapshots', '--json', '--no-lock', `--tag=${backupTag}`, `--tag=${noteTag}`];
  const listed = z
    .array(Listed)
    .parse(JSON.parse(await restic.run(args, { giveUpAt })))
    .toSorted((a, b) => a.time.getTime() - b.time.getTime());
  const notes = listed.flatMap(noteOf);
  return { backups: withDrills(await markDamaged(restic, withClusters(listed.flatMap(backupOf))), notes), notes };
}
