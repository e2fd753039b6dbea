import type { CephOsd } from '@spirula/ceph';

export interface Change {
  osd: CephOsd;
  reason: 'Up' | 'Down' | 'In' | 'Out';
}

/** What happened to OSDs between two maps. An id with another uuid is another OSD, which began down and out. */
export function changesBetween(before: CephOsd[], after: CephOsd[]): Change[] {
  const earlier = new Map(before.map((osd) => [`${osd.id}/${osd.uuid}`, osd]));
  return after.flatMap((osd) => {
    const was = earlier.get(`${osd.id}/${osd.uuid}`) ?? { up: false, in: false };
    const changes: Change[] = [];
    if (osd.up !== was.up) changes.push({ osd, reason: osd.up ? 'Up' : 'Down' });
    if (osd.in !== was.in) changes.push({ osd, reason: osd.in ? 'In' : 'Out' });
    return changes;
  });
}

/** The ids whose state differs in any way that a provisioner acts on. */
export function changedIds(before: CephOsd[], after: CephOsd[]): Set<number> {
  const [was, is] = [before, after].map((osds) => new Map(osds.map((osd) => [osd.id, JSON.stringify(osd)])));
  return new Set([...before, ...after].map(({ id }) => id).filter((id) => was?.get(id) !== is?.get(id)));
}
