import type { OsdCluster } from '@spirula/api';
import { CephCluster, type Kube } from '@spirula/kube';
import { readSettings, type Settings } from '@spirula/storage-spec';

/**
 * The cache of parsed settings, by the OsdCluster's uid. Parsing a spec that lists hundreds of nodes takes longer than
 * the rest of a reconcile.
 */
const known = new WeakMap<Kube, Map<string, { version: string; settings: Settings }>>();

/** Returns an OsdCluster's settings, and the Rook CephCluster that it names, if there is one. */
export async function loadSettings(
  kube: Kube,
  { metadata, spec }: OsdCluster,
): Promise<{ settings: Settings; rook?: CephCluster }> {
  const { rookCluster } = spec.ceph;
  const rook = rookCluster === undefined ? undefined : await kube.get(CephCluster, metadata.namespace, rookCluster);
  const version = [metadata.generation, rook?.metadata.uid, rook?.metadata.generation].join();
  const own = known.get(kube) ?? new Map<string, { version: string; settings: Settings }>();
  const last = own.get(metadata.uid);
  const settings = last?.version === version ? last.settings : readSettings(spec, { rook: rook?.spec });
  known.set(kube, own.set(metadata.uid, { version, settings }));
  return { settings: { ...settings, errors: [...settings.errors] }, rook };
}
