import type { Ceph, OsdMap } from '@spirula/ceph';
import { type DisruptionReservation, holdsNoout } from '@spirula/disruptions';
import { type Kube, ConfigMapStore, retryOnConflict } from '@spirula/kube';
import { z } from 'zod';

const Flag = z.object({ id: z.number(), uuid: z.string(), at: z.number().optional() });
type Flag = z.infer<typeof Flag>;

/**
 * Reads the record of the OSDs on which Spirula has set noout. A flag that a person set is not in the record, and so is
 * never cleared.
 */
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
  // The noout flag belongs to the OSD id: it outlives a destroy, and the next OSD with that id inherits it.
  const flagged = osds.filter((osd) => osd.noout && forget.some(({ id }) => id === osd.id));
  return {
    // Even a flag that is already recorded is written again. Otherwise a stalled worker could still delete the record
    // after the flag has been set.
    record: bare.map(({ id, uuid }) => ({ id, uuid, at: now })),
    set: bare.map(({ id }) => id),
    unset: flagged.map(({ id }) => id),
    forget,
  };
}

/**
 * Carries out the plan, and returns true if it changed anything. A flag is recorded before it is set in Ceph, and its
 * record is deleted only after the flag is cleared.
 */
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
 * Cleans up after noout was set late on the OSDs in `set`. Another worker may have deleted the records of these flags
 * already, and then nothing would ever clear them, so they are cleared here. The flags that are still recorded are
 * written again, so that a worker that is just about to delete their records gets a conflict.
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
