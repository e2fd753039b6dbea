import { OsdCluster, type OsdNode } from '@spirula/api';
import { announce } from '@spirula/controller';
import type { CephView, Scope } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';

/**
 * Removes the cephx keys of free OSD ids after a failed prepare. Ceph gives a new OSD the lowest free id, and refuses
 * if that id still has a key, so one such key, left by a tool that did half its work, would fail every prepare for
 * good. This runs in the cluster's reconcile, because two nodes doing it concurrently could remove the key of the id's
 * next owner.
 */
export async function removeStrayKeys(
  context: Provisioner,
  scope: Scope,
  { ceph, map }: CephView,
  nodes: OsdNode[],
): Promise<void> {
  const failed =
    nodes.some(({ status }) => status.waiting?.reason === 'PrepareFailed') ||
    scope.cluster.status.deviceSets?.some(({ waiting }) => waiting?.reason === 'PrepareFailed');
  if (!failed) return;
  const taken = new Set(map.osds.map(({ id }) => id));
  for (let id = 0; ; id++) {
    if (taken.has(id)) continue;
    // The key is checked before the OSD map is read: while the key exists, no new OSD can get this id.
    if (!(await ceph.hasKey(id)) || (await ceph.osdMap()).osds.some((osd) => osd.id === id)) return;
    await ceph.removeKey(id);
    const message = `Removed the key of osd.${id}, which has no OSD and kept Ceph from giving out that id.`;
    await announce(context, {
      on: [OsdCluster, scope.cluster],
      subject: 'osd',
      reason: 'StrayKeyRemoved',
      cluster: scope.name,
      osd: id,
      message,
    });
  }
}
