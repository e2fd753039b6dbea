import { type CephOsd, haveRejoined, type Pg, type PgReports } from '@spirula/ceph';
import type { CephView } from '@spirula/osd-workloads';

/** The number of OSDs, of those that booted last, whose PGs are read before those of all the others. */
const sampled = 8;

/** Of one OSD's clean PGs, only the oldest report is kept. If that is newer than the OSD's boot, so are the others. */
function thin(pgs: Pg[]): Pg[] {
  const { clean = [], other = [] } = Object.groupBy(pgs, ({ state }) => (state === 'active+clean' ? 'clean' : 'other'));
  return [...other, ...clean.toSorted((a, b) => a.reported_epoch - b.reported_epoch).slice(0, 1)];
}

/**
 * Reads the reports that `haveRejoined` needs for OSDs that have restarted. Those of a large wave's PGs are many, and are
 * left out while a few of its OSDs already show that the answer is no.
 */
export async function readRejoining({ ceph, map }: CephView, osds: CephOsd[]): Promise<PgReports> {
  const read = (some: CephOsd[]): Promise<PgReports> => ceph.pgs.select(map, { on: some.map(({ id }) => id), thin });
  const last = osds.toSorted((a, b) => b.upFrom - a.upFrom).slice(0, sampled);
  const reports = await read(last);
  return last.length < osds.length && haveRejoined(reports, last) ? read(osds) : reports;
}
