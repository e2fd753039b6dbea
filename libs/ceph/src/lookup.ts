import type { CephOsd, OsdMap } from './replies.ts';

export interface Lookup {
  byId: ReadonlyMap<number, CephOsd>;
  byUuid: ReadonlyMap<string, CephOsd>;
}

const lookups = new WeakMap<CephOsd[], Lookup>();

/**
 * Indexes an OSD map's OSDs by id and by uuid. Every reconcile in an epoch shares the map, so the index is cached too.
 */
export function lookUp({ osds }: Pick<OsdMap, 'osds'>): Lookup {
  const known = lookups.get(osds);
  if (known) return known;
  const lookup = { byId: new Map<number, CephOsd>(), byUuid: new Map<string, CephOsd>() };
  for (const osd of osds) {
    lookup.byId.set(osd.id, osd);
    lookup.byUuid.set(osd.uuid, osd);
  }
  lookups.set(osds, lookup);
  return lookup;
}
