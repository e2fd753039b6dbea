import { digestOf } from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import { type Kube, Register } from '@spirula/kube';
import { z } from 'zod';

const Place = z.object({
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
export type Place = z.infer<typeof Place>;

/**
 * The one record of the OSDs that Spirula is stopping while they serve data, by uuid. Ceph's ok-to-stop reserves
 * nothing, so whatever stops such an OSD first takes a place here, by compare-and-set, and then asks for all of them.
 */
export function readDisruptions(kube: Kube, namespace: string, cluster: string): Promise<Register<Place>> {
  return Register.read(kube, { namespace, cluster, purpose: 'disruptions', schema: Place });
}

export const updating = 'an update';
export const draining = 'a drain';

export function placesFor(
  osds: Pick<Place, 'id' | 'uuid' | 'upFrom' | 'node' | 'pod'>[],
  reason: string,
  nooutSeconds?: number,
): Record<string, Place> {
  const since = new Date().toISOString();
  const nooutUntil = nooutSeconds === undefined ? undefined : new Date(Date.now() + nooutSeconds * 1000).toISOString();
  return Object.fromEntries(
    osds.map(({ id, uuid, upFrom, node, pod }) => [uuid, { id, uuid, upFrom, reason, since, nooutUntil, node, pod }]),
  );
}

/** The change to the record that gives these places up. */
export const vacate = (places: { uuid: string }[]): Record<string, null> =>
  Object.fromEntries(places.map(({ uuid }) => [uuid, null]));

/** The places that count. An OSD that is gone, or is down and out, disturbs nothing more. */
export function standingPlaces(places: Place[], { osds }: OsdMap): Place[] {
  const serving = new Set(osds.filter((osd) => osd.up || osd.in).map(({ uuid }) => uuid));
  return places.filter(({ uuid }) => serving.has(uuid));
}

export const holdsNoout = ({ nooutUntil }: Place, now: number): boolean => Date.parse(nooutUntil ?? '') > now;

export const digestOfPlaces = (places: Place[]): string =>
  digestOf(
    places
      .map(({ uuid, since }) => `${uuid}@${since}`)
      .toSorted()
      .join(),
  );
