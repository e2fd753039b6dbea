import type { Ceph, OsdMap } from '@spirula/ceph';
import { type DisruptionReservation, holdsNoout } from '@spirula/disruptions';
import { type Kube, ConfigMapStore, retryOnConflict } from '@spirula/kube';
import { z } from 'zod';

const Flag = z.object({ id: z.number(), uuid: z.string(), at: z.number().optional() });
type Flag = z.infer<typeof Flag>;

/** The OSDs on which Spirula has set noout. A flag that a person set is not in it, and so is never cleared. */
export function readFlags(kube: Kube, namespace: string, cluster: string): Promise<ConfigMapStore<Flag>> {
  return ConfigMapStore.read(kube, { namespace, cluster, purpose: 'noout', schema: Flag });
}

export interface NooutPlan {
  record: Flag[];
  set: number[];
  unset: number[];
  forget: Flag[];
}

export function planNoout(
  flags: Flag[],
  reservations: DisruptionReservation[],
  { osds }: OsdMap,
  now: number,
): NooutPlan {
  const holding = new Set(reservations.filter((reservation) => holdsNoout(reservation, now)).map(({ uuid }) => uuid));
  const wanted = osds.filter(({ uuid }) => holding.has(uuid));
  const bare = wanted.filter(({ noout }) => !noout);
  const forget = flags.filter((flag) => !wanted.some(({ uuid }) => uuid === flag.uuid));
  // The flag belongs to the id: it outlives a destroy, and the next OSD of that id inherits it.
  const flagged = osds.filter((osd) => osd.noout && forget.some(({ id }) => id === osd.id));
  return {
    // Even one that is there is written anew, or a stalled worker could still forget it after it has been set.
    record: bare.map(({ id, uuid }) => ({ id, uuid, at: now })),
    set: bare.map(({ id }) => id),
    unset: flagged.map(({ id }) => id),
    forget,
  };
}

/** A flag is recorded before it is set, and forgotten only after it is cleared. True if anything was done. */
export async function applyNoout(
  ceph: Ceph,
  flags: ConfigMapStore<Flag>,
  { record, set, unset, forget }: NooutPlan,
): Promise<boolean> {
  // Guard: noout is cleared.
  if (unset.length > 0) await ceph.setNoout(unset, false);
  if (record.length + forget.length > 0)
    await flags.write(
      Object.fromEntries([
        ...forget.map(({ uuid }) => [uuid, null] as const),
        ...record.map((flag) => [flag.uuid, flag] as const),
      ]),
    );
  if (set.length > 0) await ceph.setNoout(set, true);
  return set.length + forget.length > 0;
}

/**
 * After a `set` that came late: another worker may have forgotten these flags already, and nobody would clear them.
 * Those that are still recorded are written anew, in case it is just about to.
 */
export async function clearForgotten(
  ceph: Ceph,
  read: () => Promise<ConfigMapStore<Flag>>,
  set: number[],
): Promise<void> {
  const recorded = await retryOnConflict(async () => {
    const flags = await read();
    const own = [...flags.entries.values()].filter(({ id }) => set.includes(id));
    if (own.length > 0)
      await flags.write(Object.fromEntries(own.map((flag) => [flag.uuid, { ...flag, at: Date.now() }])));
    return own;
  });
  const forgotten = set.filter((id) => !recorded.some((flag) => flag.id === id));
  if (forgotten.length > 0) await ceph.setNoout(forgotten, false);
}
