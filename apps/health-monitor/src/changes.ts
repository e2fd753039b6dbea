import { isDeepStrictEqual } from 'node:util';
import { type CephOsd, lookUp, type OsdMap } from '@spirula/ceph';

export interface Change {
  osd: CephOsd;
  reason: 'Up' | 'Down' | 'In' | 'Out';
}

/**
 * Returns how OSDs went up, down, in or out between two OSD maps. An id with a new uuid is a new OSD, which counts as
 * having been down and out.
 */
export function changesBetween(before: CephOsd[], after: CephOsd[]): Change[] {
  const { byId } = lookUp({ osds: before });
  return after.flatMap((osd) => {
    const earlier = byId.get(osd.id);
    const was = earlier?.uuid === osd.uuid ? earlier : { up: false, in: false };
    const changes: Change[] = [];
    if (osd.up !== was.up) changes.push({ osd, reason: osd.up ? 'Up' : 'Down' });
    if (osd.in !== was.in) changes.push({ osd, reason: osd.in ? 'In' : 'Out' });
    return changes;
  });
}

/** Returns the ids of the OSDs whose state differs between two OSD maps in any way that the provisioner acts on. */
export function changedIds(before: CephOsd[], after: CephOsd[]): Set<number> {
  const [was, is] = [before, after].map((osds) => lookUp({ osds }).byId);
  const ids = new Set([...before, ...after].map(({ id }) => id));
  return new Set(ids.values().filter((id) => !isDeepStrictEqual(was?.get(id), is?.get(id))));
}

/** Whether two OSD maps differ in more than where single PGs are, which changes whenever the balancer is at work. */
export function differBeyondPgs(before: OsdMap, after: OsdMap): boolean {
  const rest = ({ epoch: _, pgUpmaps: __, redirects: ___, ...others }: OsdMap): object => others;
  return before !== after && !isDeepStrictEqual(rest(before), rest(after));
}
