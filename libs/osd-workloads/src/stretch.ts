import { reconciling, type ReconcileStatus, rookEndpoints } from '@spirula/api';
import { ConfigMap, type Kube, listRookOsds } from '@spirula/kube';
import { dig } from '@spirula/storage-spec';
import { z } from 'zod';
import type { CephView, Scope } from './scope.ts';

// Rook enables Ceph's stretch mode once its own OSD pods run, and so never does if it has no OSDs. Spirula then takes
// that step on Rook's conditions. docs/guides/rook.md says which releases of Rook then complete their reconcile.

const StretchCluster = z.object({
  failureDomainLabel: z.string().default(''),
  zones: z.array(z.object({ name: z.string(), arbiter: z.boolean().default(false) })),
});

/** The zone in which Rook has put each monitor, keyed by the monitor's name. */
const MonitorZones = z.object({
  node: z.record(z.string(), z.object({ zone: z.string().optional() }).nullable()).default({}),
});

/** Rook makes this CRUSH rule when it has started the monitors of a stretch cluster. */
export const stretchRule = 'default_stretch_cluster_rule';

/** A stretch cluster that has no OSD of Rook's, and is not in stretch mode yet. */
export interface PendingStretch {
  arbiter: string;
  /** The monitor in the arbiter zone, once Rook has started it. */
  tiebreaker?: string;
  bucketType: string;
  hasRule: boolean;
  hasOsds: boolean;
  areOsdsUp: boolean;
  hasManagerPool: boolean;
}

export async function observeStretch(
  kube: Kube,
  { rook, namespace }: Scope,
  { ceph, map }: CephView,
): Promise<PendingStretch | undefined> {
  const stretch = StretchCluster.safeParse(dig(rook?.spec, 'mon', 'stretchCluster')).data;
  const arbiter = stretch?.zones.find((zone) => zone.arbiter)?.name;
  if (!stretch || arbiter === undefined) return undefined;
  if ((await ceph.isInStretchMode()) || (await listRookOsds(kube, namespace)).length > 0) return undefined;
  const endpoints = await kube.get(ConfigMap, namespace, rookEndpoints);
  const { node: monitors } = MonitorZones.parse(JSON.parse(endpoints?.data.mapping ?? '{}'));
  return {
    arbiter,
    tiebreaker: Object.keys(monitors).find((name) => monitors[name]?.zone === arbiter),
    bucketType: stretch.failureDomainLabel.split('/').at(-1) || 'zone',
    hasRule: (await ceph.crush(map)).hasRule(stretchRule),
    hasOsds: map.osds.length > 0,
    areOsdsUp: map.osds.every((osd) => osd.up || !osd.in),
    hasManagerPool: map.pools.some(({ pool_name }) => pool_name === '.mgr'),
  };
}

/**
 * Returns a wait while the cluster's first OSDs must not be made. Rook adds its rule by replacing the whole CRUSH map,
 * which would drop an OSD that has just joined it.
 */
export function waitForStretchRule(stretch: PendingStretch | undefined): ReconcileStatus | undefined {
  if (!stretch || stretch.hasRule || stretch.hasOsds) return undefined;
  const message = `Rook has not made the CRUSH rule ${stretchRule} yet.`;
  return reconciling('StretchModePending', message, 'OSDs are made after that.');
}

/** Returns what stretch mode waits for, or undefined if it can be entered. */
export function waitForStretchMode(stretch: PendingStretch): ReconcileStatus | undefined {
  const wait = (what: string): ReconcileStatus =>
    reconciling('StretchModePending', `Ceph is not in stretch mode yet, because ${what}.`, 'It is entered after that.');
  if (stretch.tiebreaker === undefined) return wait(`Rook has not started a monitor in ${stretch.arbiter}`);
  if (!stretch.hasRule) return wait(`Rook has not made the CRUSH rule ${stretchRule}`);
  if (!stretch.areOsdsUp) return wait('not every OSD is up');
  return stretch.hasManagerPool ? undefined : wait('the pool .mgr has not been made');
}
