import { plural } from '@spirula/api';
import type { Backup } from './backup.ts';
import { type Catalogue, histories, spentNotes } from './notes.ts';
import type { Restic } from './restic.ts';
import { retained, type Rule } from './retention.ts';

export interface Rules {
  keep: Rule;
  /** For the backups of claims that are deleted. Without it they all stay. */
  keepDeleted?: Rule;
}

/**
 * Those of one cluster's backups that the rules do not keep. A rule applies to each claim alone. A backup that is damaged
 * or has failed a drill takes no sound one's place, and a claim whose last drill failed loses none, since an old one may be its last good one.
 */
export function expired(catalogue: Catalogue, fsid: string, { keep, keepDeleted }: Rules, now: Date): Backup[] {
  const historyOf = histories(catalogue);
  const subject = catalogue.backups.filter((backup) => backup.fsid === fsid && !backup.protected && !backup.damaged);
  return [...Map.groupBy(subject, ({ uid }) => uid)].flatMap(([uid, series]) => {
    const { deleted, failing } = historyOf(uid);
    const rule = deleted ? keepDeleted : keep;
    if (!rule || (failing && !deleted)) return [];
    const kept = retained(
      series.filter(({ failedDrill }) => !failedDrill),
      rule,
      now,
    );
    return series.filter((backup) => !kept.has(backup));
  });
}

/** Checks the repository's structure, and that percentage of its data against the checksums. */
async function check(restic: Restic, percent: number): Promise<void> {
  const data = percent === 100 ? ['--read-data'] : percent > 0 ? [`--read-data-subset=${percent}%`] : [];
  await restic.run(['check', ...data]);
}

/** Throws unless every backup can be restored, as far as that percentage of the data shows. */
export async function verify(restic: Restic, { backups }: Catalogue, percent: number): Promise<void> {
  await check(restic, percent);
  const damaged = backups.filter((backup) => backup.damaged);
  if (damaged.length === 0) return;
  const claims = [...new Set(damaged.map(({ claim }) => claim))].join(', ');
  const ids = damaged.map(({ id }) => id.slice(0, 8)).join(' ');
  throw new Error(
    `A repair has cut data out of ${plural(damaged.length, 'backup')} of ${claims}, which cannot be restored. The next run reads such an image whole. After that, remove them with "restic forget ${ids}".`,
  );
}

/** Deletes backups and frees their data, unless the repository is damaged: one of them may be the last good one. */
export async function prune(
  restic: Restic,
  { backups, notes }: Catalogue,
  old: Backup[],
  percent: number,
): Promise<void> {
  if (old.length === 0) return;
  await check(restic, percent);
  const gone = new Set(old);
  const spent = spentNotes({ backups: backups.filter((backup) => !gone.has(backup)), notes });
  await restic.run(['forget', '--prune', '--quiet', ...[...old, ...spent].map(({ id }) => id)]);
}
