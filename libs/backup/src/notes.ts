import { z } from 'zod';
import type { Backup } from './backup.ts';
import type { Restic } from './restic.ts';
import { fieldsIn, type Listed, madeBy, tagFlags } from './snapshots.ts';

// What is learnt of a claim after its backup is kept in the repository too, as a snapshot with nothing in it but tags.
// A tag could be added to the backup's own snapshot, but that would lock every other run out.

export const noteTag = 'spirula-note';

const Fields = z.object({
  uid: z.string(),
  event: z.enum(['DrillPassed', 'DrillFailed', 'ClaimDeleted']),
  /** The RBD snapshot of the backup that failed its drill. A backup's id would change in a repair. */
  snapshot: z.string().optional(),
});
export type NoteFields = z.infer<typeof Fields>;

export interface Note extends NoteFields {
  id: string;
  time: Date;
}

export function noteOf({ id, time, tags }: Listed): Note[] {
  const fields = tags.includes(noteTag) ? Fields.safeParse(fieldsIn(tags)).data : undefined;
  return fields ? [{ ...fields, id, time }] : [];
}

export async function writeNote(restic: Restic, fields: NoteFields): Promise<Note> {
  const source = ['--force', '--stdin-from-command', '--stdin-filename=note', '--', 'echo', fields.event];
  const output = await restic.run([
    'backup',
    '--json',
    '--quiet',
    '--host=spirula',
    ...tagFlags(noteTag, fields),
    ...source,
  ]);
  return { ...fields, id: madeBy(output).snapshot_id, time: new Date() };
}

/** What the notes say of one claim. */
export interface History {
  lastDrill?: Date;
  lastProven?: Date;
  /** Whether the claim's last drill failed. */
  failing: boolean;
  deleted: boolean;
}

/** Returns a function that gives a claim's history by its uid. */
export function histories({ backups, notes }: Catalogue): (uid: string) => History {
  const byClaim = Map.groupBy(notes, ({ uid }) => uid);
  const newest = new Map(backups.map(({ uid, time }) => [uid, time]));
  return (uid) => {
    const own = byClaim.get(uid) ?? [];
    const drill = own.findLast(({ event }) => event !== 'ClaimDeleted');
    return {
      lastDrill: drill?.time,
      lastProven: own.findLast(({ event }) => event === 'DrillPassed')?.time,
      failing: drill?.event === 'DrillFailed',
      deleted: own.some(({ event, time }) => event === 'ClaimDeleted' && time > (newest.get(uid) ?? 0)),
    };
  };
}

/** The backups, with those marked that failed a drill. */
export function withDrills(backups: Backup[], notes: Note[]): Backup[] {
  const failed = new Set(notes.map(({ snapshot }) => snapshot));
  return backups.map((backup) => ({ ...backup, failedDrill: failed.has(backup.snapshot) }));
}

/** The notes that a later one has replaced, or whose claim has no backup left. One that marks a backup stays with it. */
export function spentNotes({ backups, notes }: Catalogue): Note[] {
  const claims = new Set(backups.map(({ uid }) => uid));
  const latest = new Set(new Map(notes.map((note) => [`${note.uid} ${note.event}`, note])).values());
  const marks = (note: Note): boolean => backups.some(({ snapshot }) => snapshot === note.snapshot);
  return notes.filter((note) => !marks(note) && (!latest.has(note) || !claims.has(note.uid)));
}

/** Both lists have the oldest first. */
export interface Catalogue {
  backups: Backup[];
  notes: Note[];
}
