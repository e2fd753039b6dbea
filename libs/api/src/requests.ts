import type { OsdRecord } from './osd.ts';
import type { OsdOperationSpec } from './osd-operation.ts';

export interface Refusal {
  reason: string;
  message: string;
}

/** Why an OSD that Spirula runs cannot be replaced as asked, if there is a reason. The CLI's dry run asks this too. */
export function replaceRefusal(
  target: OsdOperationSpec['target'],
  osd: OsdRecord,
  neighbours: OsdRecord[],
): Refusal | undefined {
  const name = `osd.${osd.id}`;
  if (target.uuids && !target.uuids.includes(osd.uuid)) {
    const message = `${name} now has the uuid ${osd.uuid}, which is not in target.uuids. It may have been replaced already.`;
    return { reason: 'UuidMismatch', message };
  }
  const sharers = neighbours.filter((other) => other.id !== osd.id && other.disk?.id === osd.disk?.id);
  const layout =
    (osd.claims && 'is on a claim') ??
    (osd.metadataDisk && 'has its database on another device') ??
    (sharers.length > 0 ? `shares its disk with ${sharers.map((other) => `osd.${other.id}`).join(', ')}` : undefined);
  if (layout === undefined) return undefined;
  const message = `${name} ${layout}. Spirula replaces only an OSD that has one disk on a node to itself.`;
  return { reason: 'UnsupportedLayout', message };
}
