import { type Kube, Register } from '@spirula/kube';
import { z } from 'zod';

const Place = z.object({ id: z.number(), uuid: z.string(), upFrom: z.number(), reason: z.string(), since: z.string() });
export type Place = z.infer<typeof Place>;

/**
 * The one record of the OSDs that Spirula is stopping while they serve data, by uuid. Ceph's ok-to-stop reserves
 * nothing, so whatever stops such an OSD first takes a place here, by compare-and-set, and then asks for all of them.
 */
export function readDisruptions(kube: Kube, namespace: string, cluster: string): Promise<Register<Place>> {
  return Register.read(kube, { namespace, cluster, purpose: 'disruptions', schema: Place });
}

export function placesFor(osds: Pick<Place, 'id' | 'uuid' | 'upFrom'>[], reason: string): Record<string, Place> {
  const since = new Date().toISOString();
  return Object.fromEntries(osds.map(({ id, uuid, upFrom }) => [uuid, { id, uuid, upFrom, reason, since }]));
}
