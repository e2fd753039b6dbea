import { formatBytes, plural } from '@spirula/api';
import {
  type Backup,
  type Catalogue,
  expired,
  histories,
  prune,
  readCatalogue,
  type Rules,
  verify,
} from '@spirula/backup';
import { messageOf } from '@spirula/runtime';
import { clusterToPrune } from '../backups/choose.ts';
import { type RepositoryOptions, resticFor } from '../backups/tools.ts';
import { ask, requireTerminal } from '../operations/confirm.ts';
import { duration, remark, show, table } from '../output.ts';
import { ruleFrom } from './backup-retention.ts';

// The commands that need only the repository.

export function viewOf({
  id,
  time,
  claim,
  fsid,
  image,
  size,
  layers,
  protected: isProtected,
  damaged,
}: Backup): object {
  return { id, time, claim, fsid, image, size, layers, protected: isProtected, damaged };
}

function tableOf(catalogue: Catalogue, backups: Backup[]): string[] {
  const historyOf = histories(catalogue);
  const rowOf = (one: Backup): (string | number)[] => {
    const { lastProven, deleted } = historyOf(one.uid);
    const remarks = { damaged: one.damaged, 'failed its drill': one.failedDrill, 'claim deleted': deleted };
    return [
      one.id.slice(0, 8),
      one.claim,
      one.time.toISOString().replace('.000', ''),
      formatBytes(one.size),
      one.layers,
      one.fsid?.slice(0, 8) ?? 'unknown',
      lastProven ? `${duration(Date.now() - lastProven.getTime())} ago` : 'never',
      one.protected ? 'yes' : '',
      Object.entries(remarks)
        .flatMap(([text, holds]) => (holds ? text : []))
        .join(', '),
    ];
  };
  return table(
    ['ID', 'CLAIM', 'TIME', 'SIZE', 'LAYERS', 'FSID', 'CLAIM PROVEN', 'PROTECTED', 'REMARKS'],
    backups.map(rowOf),
  );
}

function ofClaim(backups: Backup[], claim: string | undefined): Backup[] {
  const own = backups.filter((backup) => (claim ?? backup.claim) === backup.claim);
  if (claim !== undefined && own.length === 0)
    throw new Error(`There is no backup of ${claim}. Write it as NAMESPACE/NAME; "spirula backup list" shows all.`);
  return own.toSorted((a, b) => a.claim.localeCompare(b.claim));
}

export async function listCommand(claim: string | undefined, options: RepositoryOptions): Promise<void> {
  const catalogue = await readCatalogue(await resticFor(options));
  const backups = ofClaim(catalogue.backups, claim);
  const historyOf = histories(catalogue);
  const views = backups.map((backup) => {
    const { lastProven, deleted } = historyOf(backup.uid);
    return { ...viewOf(backup), lastProven, failedDrill: backup.failedDrill, claimDeleted: deleted };
  });
  show(options, { backups: views }, () =>
    backups.length > 0 ? tableOf(catalogue, backups) : ['There are no backups.'],
  );
}

export async function verifyCommand(options: RepositoryOptions & { readData: number }): Promise<void> {
  const restic = await resticFor(options);
  const catalogue = await readCatalogue(restic);
  const { backups } = catalogue;
  await verify(restic, catalogue, options.readData);
  show(options, { backups: backups.length, readPercent: options.readData }, () => [
    `Every part of ${plural(backups.length, 'backup')} is there. ${options.readData}% of the data was read, and matches its checksums.`,
  ]);
}

export interface PruneOptions extends RepositoryOptions {
  keep: string;
  keepDeleted?: string;
  fsid?: string;
  readData: number;
  dryRun?: boolean;
  yes?: boolean;
}

export function rulesFrom({ keep, keepDeleted }: PruneOptions): Rules {
  return { keep: ruleFrom(keep), keepDeleted: keepDeleted === undefined ? undefined : ruleFrom(keepDeleted) };
}

export async function pruneCommand(claim: string | undefined, options: PruneOptions): Promise<void> {
  const { dryRun = false, yes } = options;
  const rules = rulesFrom(options);
  if (!dryRun && !yes) requireTerminal('Pruning deletes backups.');
  const restic = await resticFor(options);
  const catalogue = await readCatalogue(restic);
  const backups = ofClaim(catalogue.backups, claim);
  const fsid = clusterToPrune(catalogue.backups, options.fsid);
  const chosen = new Set(backups);
  const old =
    fsid === undefined ? [] : expired(catalogue, fsid, rules, new Date()).filter((backup) => chosen.has(backup));
  if (backups.some((backup) => backup.fsid === undefined))
    remark('Backups whose Ceph cluster cannot be told are kept. A run tells it for the claims that still exist.');
  if (!dryRun) {
    if (!yes && old.length > 0)
      await ask(tableOf(catalogue, old), `Repository ${restic.name}: Delete ${plural(old.length, 'backup')} for good?`);
    await prune(restic, catalogue, old, options.readData).catch((error: unknown) => {
      throw new Error(`Pruning stopped. ${messageOf(error)}`);
    });
  }
  const kept = backups.length - old.length;
  show(options, { dryRun, kept, pruned: old.map(viewOf) }, () => [
    ...(dryRun && old.length > 0 ? tableOf(catalogue, old) : []),
    `${dryRun ? 'Would prune' : 'Pruned'} ${plural(old.length, 'backup')}, which leaves ${kept}.`,
  ]);
}
