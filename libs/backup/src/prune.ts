import type { Backup } from './catalogue.ts';
import type { Restic } from './restic.ts';
import { retained, type Rule } from './retention.ts';

/** The backups that a rule does not keep. It applies to each volume alone. */
export function expired(backups: Backup[], rule: Rule, now: Date): Backup[] {
  const unprotected = backups.filter((backup) => !backup.protected);
  return [...Map.groupBy(unprotected, ({ uid }) => uid).values()].flatMap((series) => {
    const kept = retained(series, rule, now);
    return series.filter((backup) => !kept.has(backup));
  });
}

/** Checks the repository's structure, and that percentage of its data against the checksums. */
export async function verify(restic: Restic, percent: number): Promise<void> {
  // Only locks that their dead owners have left.
  await restic.run(['unlock']);
  const data = percent === 100 ? ['--read-data'] : percent > 0 ? [`--read-data-subset=${percent}%`] : [];
  await restic.run(['check', ...data]);
}

/** Deletes backups and frees their data, unless the repository is damaged: one of them may be the last good one. */
export async function prune(restic: Restic, backups: Backup[], percent: number): Promise<void> {
  if (backups.length === 0) return;
  await verify(restic, percent);
  await restic.run(['forget', '--prune', '--quiet', ...backups.map(({ id }) => id)]);
}
