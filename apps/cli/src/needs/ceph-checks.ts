import { type HealthCheck, identifyDisk, someOf } from '@spirula/api';
import type { Situation } from './situation.ts';

export interface CheckView extends HealthCheck {
  /** The OSDs that the check names, each with its disk and node as far as they are known. */
  disks: { osd: number; node?: string; disk?: string }[];
}

/** Returns Ceph's health checks. The status has their codes sooner than the report has their sentences. */
export function checksOf({
  cluster: { status },
  report,
  nodes,
}: Pick<Situation, 'cluster' | 'report' | 'nodes'>): CheckView[] {
  const { health = 'Unknown', checks = [], down = [] } = status.ceph ?? {};
  if (health === 'Unknown') return [];
  const homes = new Map(
    nodes.flatMap(({ spec, status: { osds = [] } }) => osds.map(({ id, disk }) => [id, { node: spec.node, disk }])),
  );
  return checks.map((code) => {
    const unexplained = { code, severity: health, message: `Ceph reports ${code}`, details: [], osds: [] };
    const check: HealthCheck = report?.checks.find((one) => one.code === code) ?? unexplained;
    // Ceph does not say for want of which OSDs a PG lacks copies.
    const osds = ['PG_AVAILABILITY', 'PG_DEGRADED'].includes(code) ? down : check.osds;
    const disks = osds.map((osd) => {
      const location = report?.osds.find(({ id }) => id === osd)?.location ?? '';
      const { node = /\bhost=(\S+)/.exec(location)?.[1], disk } = homes.get(osd) ?? {};
      return { osd, node, disk: disk && identifyDisk(disk) };
    });
    return { ...check, osds, disks };
  });
}

/** Says what is behind a check: its OSDs and their disks, or else Ceph's first line of detail. */
export function behind({ code, disks, details }: CheckView): string {
  const named = disks.map(
    ({ osd, node, disk }) =>
      `osd.${osd}${node === undefined ? '' : ` on ${disk === undefined ? '' : `${disk} of `}${node}`}`,
  );
  return named.length > 0
    ? `${['PG_AVAILABILITY', 'PG_DEGRADED'].includes(code) ? 'Down:' : 'It concerns'} ${someOf(named, 4)}.`
    : (details[0]?.replace(/\.?$/, '.') ?? '');
}
