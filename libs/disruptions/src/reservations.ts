import { digestOf } from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import { type Kube, ConfigMapStore } from '@spirula/kube';
import { z } from 'zod';

const DisruptionReservation = z.object({
  id: z.number(),
  uuid: z.string(),
  upFrom: z.number(),
  /** The name of an operation, or words that no such name can be. */
  reason: z.string(),
  since: z.string(),
  /** The health monitor holds noout for it until then. */
  nooutUntil: z.string().optional(),
  /** For a drain: its node. */
  node: z.string().optional(),
  /** For a drain: the budget lets its pod be evicted. */
  granted: z.boolean().optional(),
  /** For an update: the uid of the pod that it had. */
  pod: z.string().optional(),
});
export type DisruptionReservation = z.infer<typeof DisruptionReservation>;

/**
 * The one record of the OSDs that Spirula is stopping while they serve data, by uuid. Ceph's ok-to-stop reserves
 * nothing, so whatever stops such an OSD first makes a reservation here, by compare-and-set, and then asks for all of them.
 */
export function readDisruptions(
  kube: Kube,
  namespace: string,
  cluster: string,
): Promise<ConfigMapStore<DisruptionReservation>> {
  return ConfigMapStore.read(kube, { namespace, cluster, purpose: 'disruptions', schema: DisruptionReservation });
}

export const updating = 'an update';
export const draining = 'a drain';

export function reservationsFor(
  osds: Pick<DisruptionReservation, 'id' | 'uuid' | 'upFrom' | 'node' | 'pod'>[],
  reason: string,
  nooutSeconds?: number,
): Record<string, DisruptionReservation> {
  const since = new Date().toISOString();
  const nooutUntil = nooutSeconds === undefined ? undefined : new Date(Date.now() + nooutSeconds * 1000).toISOString();
  return Object.fromEntries(
    osds.map(({ id, uuid, upFrom, node, pod }) => [uuid, { id, uuid, upFrom, reason, since, nooutUntil, node, pod }]),
  );
}

/** The change to the record that releases these reservations. */
export const releaseOf = (reservations: { uuid: string }[]): Record<string, null> =>
  Object.fromEntries(reservations.map(({ uuid }) => [uuid, null]));

/** The reservations that count. An OSD that is gone, or is down and out, disturbs nothing more. */
export function activeReservations(reservations: DisruptionReservation[], { osds }: OsdMap): DisruptionReservation[] {
  const serving = new Set(osds.filter((osd) => osd.up || osd.in).map(({ uuid }) => uuid));
  return reservations.filter(({ uuid }) => serving.has(uuid));
}

export const holdsNoout = ({ nooutUntil }: DisruptionReservation, now: number): boolean =>
  Date.parse(nooutUntil ?? '') > now;

export const digestOfReservations = (reservations: DisruptionReservation[]): string =>
  digestOf(
    reservations
      .map(({ uuid, since }) => `${uuid}@${since}`)
      .toSorted()
      .join(),
  );
