import { OsdCluster, reconciling, rookEndpoints, stalled, type ReconcileStatus } from '@spirula/api';
import { CephError } from '@spirula/ceph';
import { announce } from '@spirula/controller';
import { ConfigMap, listRookOsds } from '@spirula/kube';
import type { CephView, Scope } from '@spirula/osd-workloads';
import { dig } from '@spirula/storage-spec';
import { z } from 'zod';
import type { Provisioner } from '../context.ts';

const StretchCluster = z.object({
  failureDomainLabel: z.string().default(''),
  zones: z.array(z.object({ name: z.string(), arbiter: z.boolean().default(false) })),
});

/** The zone in which Rook has put each monitor, keyed by the monitor's name. */
const MonitorPlaces = z.object({
  node: z.record(z.string(), z.object({ zone: z.string().optional() }).nullable()).default({}),
});

/** Rook makes this CRUSH rule when it starts the monitors of a stretch cluster. */
const stretchRule = 'default_stretch_cluster_rule';

/**
 * Enables Ceph's stretch mode in Rook's place. Rook enables it once its own OSD pods run, and so never does if it has
 * no OSDs. This function uses the same conditions as Rook, which then finds the mode on and completes its reconcile.
 * Returns what the change waits for, if anything.
 */
export async function enterStretchMode(
  context: Provisioner,
  scope: Scope,
  view: CephView,
): Promise<ReconcileStatus | undefined> {
  const { ceph, map } = view;
  const stretch = StretchCluster.safeParse(dig(scope.rook?.spec, 'mon', 'stretchCluster')).data;
  const arbiter = stretch?.zones.find((zone) => zone.arbiter)?.name;
  if (!stretch || arbiter === undefined || map.osds.length === 0) return undefined;
  if ((await ceph.isInStretchMode()) || (await listRookOsds(context.kube, scope.namespace)).length > 0)
    return undefined;

  const bucketType = stretch.failureDomainLabel.split('/').at(-1) || 'zone';
  const endpoints = await context.kube.get(ConfigMap, scope.namespace, rookEndpoints);
  const { node: monitors } = MonitorPlaces.parse(JSON.parse(endpoints?.data.mapping ?? '{}'));
  const tiebreaker = Object.keys(monitors).find((name) => monitors[name]?.zone === arbiter);
  const wait = (what: string): ReconcileStatus =>
    reconciling('StretchModePending', `Ceph is not in stretch mode yet, because ${what}.`, 'It is entered after that.');
  if (tiebreaker === undefined) return wait(`Rook has not started a monitor in ${arbiter}`);
  if (map.osds.some((osd) => osd.in && !osd.up)) return wait('not every OSD is up');
  if (!map.pools.some(({ pool_name }) => pool_name === '.mgr')) return wait('the pool .mgr has not been made');
  try {
    await view.asAdmin((admin) => admin.enableStretchMode(tiebreaker, stretchRule, bucketType));
  } catch (error) {
    if (!(error instanceof CephError)) throw error;
    const next = `Give both data ${bucketType}s disks of the same total size, and every pool the stretch rule. It is tried again.`;
    return stalled('StretchModeRefused', `Ceph does not enter stretch mode: ${error.message}`, next);
  }
  const message = `Ceph is in stretch mode, with mon.${tiebreaker} as its tiebreaker.`;
  await announce(context, {
    on: [OsdCluster, scope.cluster],
    subject: 'cluster',
    cluster: scope.name,
    reason: 'StretchModeEntered',
    message,
  });
  return undefined;
}
