import { type OsdOperation, reconciling } from '@spirula/api';
import { type Ceph, mostListed, type OsdMap, type PgReports, type Usage } from '@spirula/ceph';
import { setReconcileStatus } from '@spirula/controller';
import type { Kube } from '@spirula/kube';

/** What a forecast needs from Ceph's manager. */
export interface Statistics {
  pgs: PgReports;
  averages?: Awaited<ReturnType<Ceph['pgs']['averages']>>;
  usage: Map<number, Usage>;
}

export const pgCountOf = ({ pools }: OsdMap): number => pools.reduce((sum, { pg_num }) => sum + pg_num, 0);

/**
 * Reads the statistics for a forecast about these OSDs. The PGs of a small cluster differ much in size, so all of them
 * are read. In a large one, an average stands for each PG that is clean and on none of the OSDs.
 */
export async function readStatistics(ceph: Ceph, map: OsdMap, osds: number[]): Promise<Statistics> {
  const selection = pgCountOf(map) <= mostListed ? { pools: map.pools } : { on: osds, moving: true };
  const [pgs, averages, usage] = await Promise.all([
    ceph.pgs.select(map, selection),
    ceph.pgs.averages(),
    ceph.usage(),
  ]);
  return { pgs, averages, usage };
}

/** With fewer PGs than this, a forecast is over before anybody would wonder. */
const slowFromPgs = 20_000;

/** Says in an operation's status that its first forecast is being made, if that takes long. Returns the operation. */
export async function showForecasting(kube: Kube, operation: OsdOperation, map: OsdMap): Promise<OsdOperation> {
  const { forecast, waiting } = operation.status;
  const pgs = pgCountOf(map);
  if (pgs < slowFromPgs || forecast || waiting?.reason === 'NoStatistics') return operation;
  const message = `Making the forecast: osdmaptool is placing ${pgs} PGs.`;
  return setReconcileStatus(kube, operation, reconciling('Forecasting', message, 'It takes some seconds.'));
}
