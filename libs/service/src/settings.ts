import type { OsdCluster } from '@spirula/api';
import { readSettings, type Settings } from '@spirula/disks';
import { CephCluster, type Kube } from '@spirula/kube';

/** A cluster's settings, with the Rook cluster that it names, if there is one. */
export async function loadSettings(
  kube: Kube,
  { metadata, spec }: OsdCluster,
): Promise<{ settings: Settings; rook?: CephCluster }> {
  const { rookCluster } = spec.ceph;
  const rook = rookCluster === undefined ? undefined : await kube.get(CephCluster, metadata.namespace, rookCluster);
  return { settings: readSettings(spec, { rook: rook?.spec }), rook };
}
