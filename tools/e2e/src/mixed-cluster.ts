import { OsdCluster } from '@spirula/api';
import { untilReconciled } from '@spirula/lab';
import { addBlockPool, startWriter } from './csi-writer.ts';
import { plug } from './disks.ts';
import { applyMain, patchRook, untilAllUp } from './rook.ts';
import { kube, namespace, untilClean, untilReady } from './world.ts';

/**
 * One OSD of Rook's on n1, one of Spirula's on each of n2 and n3, and a pod on n4 that writes to them through Ceph-CSI.
 * It does nothing if they are there. `meanwhile` runs once both tools have their specs.
 */
export async function mixedCluster(
  rookSpec: object = {},
  meanwhile = (): Promise<void> => untilReconciled(),
): Promise<void> {
  if (await kube.get(OsdCluster, namespace, 'main')) return;
  const [rooks, ...own] = await Promise.all(
    ['n1', 'n2', 'n3'].map(async (name) => ({ name, devices: [{ name: (await plug(name)).link }] })),
  );
  await applyMain({ storage: { nodes: own } });
  await patchRook({ storage: { nodes: [rooks] }, ...rookSpec });
  await meanwhile();
  await untilReady('main', 2);
  await untilAllUp(3);
  await addBlockPool('block', namespace);
  await startWriter('block', 'n4');
  await untilClean();
}
