import { type CephOsd, haveRejoined, type PgReports } from '@spirula/ceph';
import type { CephView } from '@spirula/osd-workloads';

/**
 * Reads the reports that `haveRejoined` needs for OSDs that have restarted. Those of their own PGs are many, and are
 * left out while the PGs that are in trouble already show that the answer is no.
 */
export async function readRejoining({ ceph, map }: CephView, osds: CephOsd[]): Promise<PgReports> {
  const troubled = await ceph.pgs.select(map);
  return haveRejoined(troubled, osds) ? ceph.pgs.select(map, { on: osds.map(({ id }) => id) }) : troubled;
}
