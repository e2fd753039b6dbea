import { parseQuantity } from './quantity.ts';
import { readResources, type Resources } from './pods.ts';
import { type Findings, later, readMap } from './reader.ts';
import { flag, quantity, text } from './scalars.ts';

/** How an OSD's log file is rotated. Under Rook's `logCollector`, every Ceph daemon writes a log file on its node. */
export interface LogCollector {
  periodicity: 'hourly' | 'daily' | 'weekly' | 'monthly';
  maxBytes?: number;
  resources: Resources;
}

const periods = { '1h': 'hourly', hourly: 'hourly', weekly: 'weekly', monthly: 'monthly' } as const;

/** Reads Rook's `logCollector`. Returns undefined unless the collector is enabled. */
export function readLogCollector(raw: unknown, path: string, found: Findings): LogCollector | undefined {
  const fields = { enabled: flag, periodicity: text, maxLogSize: quantity, resources: later };
  const { enabled, periodicity, maxLogSize, resources } = readMap(raw, path, fields, found);
  if (!enabled) return undefined;
  return {
    // Rook rotates daily for any other period, such as 24h.
    periodicity: Object.entries(periods).find(([name]) => name === periodicity)?.[1] ?? 'daily',
    maxBytes: maxLogSize === undefined ? undefined : Math.max(1e6, Math.round(parseQuantity(maxLogSize) ?? 0)),
    resources: readResources(resources, `${path}.resources`, found),
  };
}
