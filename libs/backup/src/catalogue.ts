import { z } from 'zod';
import type { Restic } from './restic.ts';
import { ClaimFacts } from './volumes.ts';

// A backup is one restic snapshot. Its files are layers: an export of the whole image, then the changes of each later
// run, all in the format of "rbd export-diff". Its tags say what it is of.

export const layerName = (index: number): string => `${String(index).padStart(6, '0')}.diff`;

const count = z.coerce.number().int().min(0);
const Tags = ClaimFacts.extend({
  format: z.literal('1'),
  /** As POOL/IMAGE. */
  image: z.string(),
  /** The RBD snapshot that it was read from. */
  snapshot: z.string(),
  size: count,
  layers: count,
});
type Tags = z.infer<typeof Tags>;

export interface Backup extends Tags {
  id: string;
  time: Date;
  clusterId: string;
  /** A person has tagged it so, and it is never pruned. */
  protected: boolean;
}

export const Summary = z.object({ files_new: z.number(), files_changed: z.number(), files_unmodified: z.number() });

/** Every layer but the last is the parent's own, and none was read from the stand-in that has its name. */
export function isWhole(summary: z.infer<typeof Summary>, layers: number): boolean {
  const { files_new: added, files_changed: changed, files_unmodified: linked } = summary;
  return added === 1 && changed === 0 && linked === layers - 1;
}

export function tagFlags(tags: Tags): string[] {
  const pairs = Object.entries(Tags.parse(tags));
  const escaped = (value: unknown): string => encodeURIComponent(String(value)).replaceAll('%2F', '/');
  return ['--tag=spirula', ...pairs.map(([name, value]) => `--tag=${name}=${escaped(value)}`)];
}

const Listed = z.object({
  id: z.string(),
  time: z.string(),
  hostname: z.string().default(''),
  tags: z.array(z.string()).default([]),
  summary: Summary.optional(),
});

function backupOf({ id, time, hostname, tags, summary }: z.infer<typeof Listed>): Backup[] {
  const known = Tags.safeParse(Object.fromEntries(new URLSearchParams(tags.join('&')))).data;
  if (!known || !summary || !isWhole(summary, known.layers)) return [];
  return [{ ...known, id, time: new Date(time), clusterId: hostname, protected: tags.includes('protected') }];
}

/** Oldest first. Snapshots that are unfinished, of a later format or not Spirula's are left out, and so left alone. */
export async function listBackups(restic: Restic): Promise<Backup[]> {
  // restic would go on trying for a quarter of an hour.
  const giveUpAt = /(returned error, retrying.*){2}/s;
  const listed = await restic.run(['snapshots', '--json', '--no-lock', '--tag=spirula'], { giveUpAt });
  return z
    .array(Listed)
    .parse(JSON.parse(listed))
    .flatMap(backupOf)
    .toSorted((a, b) => a.time.getTime() - b.time.getTime());
}

export interface Layer {
  name: string;
  size: number;
  mtime: Date;
}

const File = z.object({ type: z.literal('file'), name: z.string(), size: z.number(), mtime: z.coerce.date() });

export async function layersOf(restic: Restic, { id }: Backup): Promise<Layer[]> {
  const lines = (await restic.run(['ls', '--json', '--no-lock', id])).trim().split('\n');
  return lines.flatMap((line) => File.safeParse(JSON.parse(line)).data ?? []);
}
