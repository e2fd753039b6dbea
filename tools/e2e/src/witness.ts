import type { NodeOsd } from '@spirula/api';
import type { Pg } from '@spirula/ceph';
import { allPgs } from '@spirula/ceph/fixtures';
import { until } from '@spirula/lab';
import { ceph, deploymentOf } from './world.ts';

/** Written apart from the product's rule, so that it can catch a mistake there. */
export function needs(id: number, { state, up, acting }: Pg): boolean {
  return !state.startsWith('active+clean') || [...up, ...acting].includes(id);
}

/** Resolves when an OSD's Deployment is scaled to zero, with the PGs that were not clean without it at that moment. */
export async function pgsAtStop({ id }: NodeOsd): Promise<string[]> {
  await until(`osd.${id} to be stopped`, async () => (await deploymentOf('main', id)).spec.replicas === 0, {
    everyMs: 50,
  });
  return (await allPgs(ceph)).pg_stats.filter((pg) => needs(id, pg)).map(({ pgid, state }) => `${pgid} ${state}`);
}
