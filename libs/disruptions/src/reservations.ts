import { digestOf } from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import { type Kube, ConfigMapStore } from '@spirula/kube';
import { z } from 'zod';

/** The activity that has reserved an OSD in order to stop it. */
export type Owner = 'NodeDrain' | 'Update' | 'ClaimGrowth' | { operation: string };

/**
 * An owner is stored in the field `reason`, either as an operation's name or as one of these phrases, which cannot be
 * the name of an operation.
 */
const storedOwners = { NodeDrain: 'a drain', Update: 'an update', ClaimGrowth: 'its claim grew' };
const namedOwners = ['NodeDrain', 'Update', 'ClaimGrowth'] as const;

const Fields = z.object({
  id: z.number(),
  uuid: z.string(),
  upFrom: z.number(),
  since: z.string(),
  /** The time until which the health monitor keeps noout set on the OSD. */
  nooutUntil: z.string().optional(),
  /** The node that is being drained. Only a node drain sets this. */
  node: z.string().optional(),
  /** Whether the disruption budget may let the OSD's pod be evicted. Only a node drain sets this. */
  granted: z.boolean().optional(),
  /** The uid of the pod that the OSD had when it was reserved. An update sets this. */
  pod: z.string().optional(),
});

export const DisruptionReservation = z.codec(
  Fields.extend({ reason: z.string() }),
  Fields.extend({ owner: z.custom<Owner>() }),
  {
    decode: ({ reason, ...fields }) => ({
      ...fields,
      owner: namedOwners.find((owner) => storedOwners[owner] === reason) ?? { operation: reason },
    }),
    encode: ({ owner, ...fields }) => ({
      ...fields,
      reason: typeof owner === 'string' ? storedOwners[owner] : owner.operation,
    }),
  },
);
export type DisruptionReservation = z.infer<typeof DisruptionReservation>;

/** Returns a filter for the reservations of one operation. */
export const ofOperation =
  (name: string) =>
  ({ owner }: DisruptionReservation): boolean =>
    typeof owner === 'object' && owner.operation === name;

export function describeOwner(owner: Owner): string {
  if (typeof owner === 'object') return `the operation ${owner.operation}`;
  return { NodeDrain: 'a drain', Update: 'an update', ClaimGrowth: 'the growth of a claim' }[owner];
}

/**
 * Reads the one record of the OSDs that Spirula is stopping while they serve data, keyed by uuid. Ceph's ok-to-stop
 * reserves nothing, so whatever stops such an OSD first makes a reservation here, by compare-and-set, and then asks
 * Ceph about all the reserved OSDs together.
 */
export function readDisruptions(
  kube: Kube,
  namespace: string,
  cluster: string,
): Promise<ConfigMapStore<DisruptionReservation>> {
  return ConfigMapStore.read(kube, { namespace, cluster, purpose: 'disruptions', schema: DisruptionReservation });
}

export function reservationsFor(
  osds: Pick<DisruptionReservation, 'id' | 'uuid' | 'upFrom' | 'node' | 'pod'>[],
  owner: Owner,
  nooutSeconds?: number,
): Record<string, DisruptionReservation> {
  const since = new Date().toISOString();
  const nooutUntil = nooutSeconds === undefined ? undefined : new Date(Date.now() + nooutSeconds * 1000).toISOString();
  return Object.fromEntries(
    osds.map(({ id, uuid, upFrom, node, pod }) => [uuid, { id, uuid, upFrom, owner, since, nooutUntil, node, pod }]),
  );
}

/** Returns the change to the ConfigMap that releases these reservations. */
export const releaseOf = (reservations: { uuid: string }[]): Record<string, null> =>
  Object.fromEntries(reservations.map(({ uuid }) => [uuid, null]));

/** Returns the reservations that still count. An OSD that is gone, or is down and out, can disrupt nothing more. */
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
