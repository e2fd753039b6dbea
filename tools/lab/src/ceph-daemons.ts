import { inside } from './paths.ts';

export const cephData = `${inside.state}/ceph`;

/** The commands of the lab's monitor and manager, by the names of their processes. */
export const cephDaemons = {
  'ceph-mon': ['ceph-mon', '-d', '-i', 'a', '--mon-data', `${cephData}/mon`],
  'ceph-mgr': ['ceph-mgr', '-d', '-i', 'a', '--mgr-data', `${cephData}/mgr`],
} satisfies Record<string, [string, ...string[]]>;
