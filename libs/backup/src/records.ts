import { fitName, labels, manager } from '@spirula/api';
import { ConfigMap, type Kube, retryOnConflict } from '@spirula/kube';
import { z } from 'zod';

// A ConfigMap with each claim's last good backup. A Job is too short-lived to be scraped, so the watcher reports it.

export const backupRecordsName = 'spirula-backups';

const time = z.iso.datetime().optional();
const Entry = z.object({
  claim: z.string(),
  pool: z.string(),
  lastGood: time,
  /** When a drill last restored one of its backups. */
  lastProven: time,
  drillFailed: z.boolean().optional(),
  /** When the claim was first recorded, and so began to wait for its first drill. */
  since: time,
});
export type BackupRecord = z.infer<typeof Entry>;

export function entriesIn({ data }: Pick<ConfigMap, 'data'>): BackupRecord[] {
  return Object.values(data).flatMap((text) => {
    try {
      return Entry.parse(JSON.parse(text));
    } catch {
      return [];
    }
  });
}

/** Replaces the backup records of the given pools. A field that is undefined keeps the value that it had. */
export function writeBackupRecords(
  kube: Kube,
  namespace: string,
  pools: string[],
  entries: BackupRecord[],
): Promise<void> {
  return retryOnConflict(async () => {
    const stored = await kube.get(ConfigMap, namespace, backupRecordsName);
    const known = entriesIn(stored ?? { data: {} });
    const before = new Map(known.map((entry) => [entry.claim, entry]));
    const stated = (entry: BackupRecord): object =>
      Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== undefined));
    const all = [
      ...known.filter(({ pool }) => !pools.includes(pool)),
      ...entries.map((entry) => ({
        claim: entry.claim,
        since: new Date().toISOString(),
        ...before.get(entry.claim),
        ...stated(entry),
      })),
    ];
    const manifest = {
      metadata: { name: backupRecordsName, namespace, labels: { [labels.managedBy]: manager } },
      data: Object.fromEntries(
        all.map((entry) => [fitName(entry.claim.replace('/', '.'), 253), JSON.stringify(entry)]),
      ),
    };
    await (stored ? kube.replace(ConfigMap, stored, manifest) : kube.create(ConfigMap, manifest));
  });
}
