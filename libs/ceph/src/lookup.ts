import type { CephOsd, OsdMap } from './replies.ts';

export interface Lookup {
  byId: ReadonlyMap<number, CephOsd>;
  byUuid: ReadonlyMap<string, CephOsd>;
}

const lookups = new WeakMap<CephOsd[], Lookup>();

/** A map is shared by every pass of its epoch, and so is this. */
export function lookUp({ osds }: Pick<OsdMap, 'osds'>): Lookup {
  const lookup = lookups.get(osds) ?? {
    byId: new Map(osds.map((osd) => [osd.id, osd])),
    byUuid: new Map(osds.map((osd) => [osd.uuid, osd])),
  };
  lookups.set(osds, lookup);
  return lookup;
}
