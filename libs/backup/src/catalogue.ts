import { z } from 'zod';
import { type Backup, Tags } from './backup.ts';
import { markDamaged } from './chain.ts';
import { type Catalogue, noteOf, noteTag, withDrills } from './notes.ts';
import type { Restic } from './restic.ts';
import { fieldsIn, Listed, type Summary, tagFlags } from './snapshots.ts';

const backupTag = 'spirula';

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
