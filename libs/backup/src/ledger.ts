import { fitName, labels, manager } from '@spirula/api';
import { ConfigMap, type Kube, retryOnConflict } from '@spirula/kube';
import { z } from 'zod';

// A ConfigMap with each claim's last good backup. A Job is too short-lived to be scraped, so the watcher reports it.

export const ledgerName = 'spirula-backups';

const time = z.iso.datetime().optional();
const Entry = z.object({
  claim: z.string(),
  pool: z.string(),
  lastGood: time,
  /** When a drill last restored one of its backups. */
  lastProven: time,
  drillFailed: z.boolean().optional(),
  /** When it came into the ledger, and so began to wait for its first drill. */
  since: time,
});
export type LedgerEntry = z.infer<typeof Entry>;

export function entriesIn({ data }: Pick<ConfigMap, 'data'>): LedgerEntry[] {
  return Object.values(data).flatMap((text) => {
    try {
      return Entry.parse(JSON.parse(text));
    } catch {
      return [];
    }
  });
}

/** These become the entries of these pools. A field that is undefined keeps the value that it had. */
export function writeLedger(kube: Kube, namespace: string, pools: string[], entries: LedgerEntry[]): Promise<void> {
  return retryOnConflict(async () => {
    const stored = await kube.get(ConfigMap, namespace, ledgerName);
    const known = entriesIn(stored ?? { data: {} });
    const before = new Map(known.map((entry) => [entry.claim, entry]));
    const stated = (entry: LedgerEntry): object =>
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
      metadata: { name: ledgerName, namespace, labels: { [labels.managedBy]: manager } },
      data: Object.fromEntries(
        all.map((entry) => [fitName(entry.claim.replace('/', '.'), 253), JSON.stringify(entry)]),
      ),
    };
    await (stored ? kube.replace(ConfigMap, stored, manifest) : kube.create(ConfigMap, manifest));
  });
}
