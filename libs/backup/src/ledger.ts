import { fitName, labels, manager } from '@spirula/api';
import { ConfigMap, type Kube, retryOnConflict } from '@spirula/kube';
import { z } from 'zod';

// A ConfigMap with each claim's last good backup. A Job is too short-lived to be scraped, so the watcher reports it.

export const ledgerName = 'spirula-backups';

const Entry = z.object({ claim: z.string(), pool: z.string(), lastGood: z.iso.datetime().optional() });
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

/** These become the entries of these pools. One without a time keeps the one that it had. */
export function writeLedger(kube: Kube, namespace: string, pools: string[], entries: LedgerEntry[]): Promise<void> {
  return retryOnConflict(async () => {
    const stored = await kube.get(ConfigMap, namespace, ledgerName);
    const known = entriesIn(stored ?? { data: {} });
    const before = new Map(known.map(({ claim, lastGood }) => [claim, lastGood]));
    const all = [
      ...known.filter(({ pool }) => !pools.includes(pool)),
      ...entries.map((entry) => ({ ...entry, lastGood: entry.lastGood ?? before.get(entry.claim) })),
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
