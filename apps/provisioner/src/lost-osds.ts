import { deploymentName, type OsdRecord, recordOf } from '@spirula/api';
import type { Boot, CephOsd } from '@spirula/ceph';
import { BareDeployment, isRunByRook } from '@spirula/kube';
import type { CephView, Scope } from '@spirula/osd-workloads';
import type { Provisioner } from './context.ts';

/** An OSD that last ran under this OsdCluster, and that Kubernetes has no record of. */
export interface Lost extends Pick<OsdRecord, 'id' | 'uuid' | 'fsid' | 'location' | 'deviceClass'> {
  boot: Boot;
}

/**
 * Returns whether an OSD last booted in one of this OsdCluster's pods. Ceph remembers that pod, and nothing else
 * distinguishes this cluster's OSDs from Rook's or cephadm's.
 */
export function ranIn({ name, namespace }: Pick<Scope, 'name' | 'namespace'>, boot: Boot): boolean {
  return boot.namespace === namespace && boot.pod?.startsWith(deploymentName(name, boot.id)) === true;
}

export async function lostAmong(
  { kube, boots }: Provisioner,
  scope: Scope,
  { ceph, map }: CephView,
  osds: CephOsd[],
  isHere: (boot: Boot) => boolean,
): Promise<Lost[]> {
  const { name, namespace } = scope;
  const booted = osds.filter(({ destroyed, fresh }) => !destroyed && !fresh);
  const lost = [];
  for (const boot of (await boots.of(ceph, booted)).filter((one) => ranIn(scope, one) && isHere(one))) {
    const osd = { id: boot.id, uuid: booted.find(({ id }) => id === boot.id)?.uuid ?? '', fsid: map.fsid, boot };
    const deployment = await kube.get(BareDeployment, namespace, deploymentName(name, osd.id));
    if ((deployment && recordOf(deployment))?.uuid !== osd.uuid && !(await isRunByRook(kube, namespace, osd)))
      lost.push(osd);
  }
  if (lost.length === 0) return [];
  const crush = await ceph.crush();
  return lost.map((osd) => ({ ...osd, location: crush.locationOf(osd.id), deviceClass: crush.classOf(osd.id) }));
}
