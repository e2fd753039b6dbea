import { z } from 'zod';

const [mostDetails, mostOsds] = [5, 50];

const Said = z.object({ message: z.string() });
const Check = z.object({
  severity: z.string(),
  summary: Said,
  detail: z.array(Said).default([]),
  muted: z.boolean().optional(),
});

/**
 * Finds the OSDs that a line of a check names. The acting set of a PG counts only if the PG is damaged. For a PG that lacks
 * copies it lists the survivors, which must not be taken for the disks at fault.
 */
function osdsIn(code: string, line: string): number[] {
  const named = [...line.matchAll(/\bosd\.(\d+)/g)].map(([, id]) => Number(id));
  const acting = (code === 'PG_DAMAGED' ? /acting \[([\w,]*)\]/.exec(line)?.[1]?.match(/\d+/g) : undefined) ?? [];
  // Ceph writes 2147483647 or NONE for a shard that has no OSD.
  return [...named, ...acting.map(Number).filter((id) => id < 2 ** 31 - 1)];
}

/** The checks of "health detail" that are not muted. */
export const HealthChecks = z.object({ checks: z.record(z.string(), Check).default({}) }).transform(({ checks }) =>
  Object.entries(checks)
    .filter(([, { muted }]) => !muted)
    .map(([code, { severity, summary, detail }]) => ({
      code,
      severity,
      message: summary.message,
      details: detail.slice(0, mostDetails).map(({ message }) => message.trim()),
      osds: [...new Set([summary, ...detail].flatMap(({ message }) => osdsIn(code, message)))]
        .toSorted((a, b) => a - b)
        .slice(0, mostOsds),
    })),
);
export type HealthChecks = z.infer<typeof HealthChecks>;
