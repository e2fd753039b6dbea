import { apiVersion, labels, manager, type OsdRecord, ownLabels, recordOf } from '@spirula/api';
import { Deployment } from '@spirula/kube';
import { apply, cephImage, describeLab, monitor, pullDisk, until } from '@spirula/lab';
import { Client } from './client.ts';
import { shell } from './disks.ts';
import { adminKey, ceph, cephCli, kube, kubectl, must, namespace, succeed, untilClean, removePools } from './world.ts';

// An OsdCluster on the lab's last node and under a CRUSH root of its own, so that other OSDs are not disturbed.
// Other OSDs must exist, or the manager's own pool is never clean. They are the main OsdCluster's, or plain processes.
// This one reaches Ceph through monitors and a Secret, where the main one goes through Rook's objects.

export const side = 'side';
export const sideNode = must((await describeLab()).nodes.at(-1), 'node');

export async function applySide(
  storage: { config?: object; [key: string]: unknown },
  rest: object = {},
): Promise<void> {
  const spec = {
    ceph: { monitors: [monitor], secretName: side },
    image: cephImage,
    storage: { ...storage, config: { crushRoot: side, ...storage.config } },
    ...rest,
  };
  await apply(
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: side, namespace },
      stringData: { userID: 'admin', userKey: adminKey },
    },
    { apiVersion, kind: 'OsdCluster', metadata: { name: side, namespace }, spec },
  );
}

/** The same as a fourth host of the main CRUSH root, so that the main pools spread onto it and can drain off it. */
export function joinSide(storage: { config?: object; [key: string]: unknown }, rest: object = {}): Promise<void> {
  return applySide({ ...storage, config: { ...storage.config, crushRoot: 'default' } }, rest);
}

export const onSide = (...args: string[]): Promise<string> => succeed(...args, '--cluster', side);

export async function sideOsds(): Promise<OsdRecord[]> {
  return (await kube.list(Deployment, namespace, ownLabels(side))).flatMap((deployment) => recordOf(deployment) ?? []);
}

/** A pool spread over the side cluster's OSDs. With one copy, every OSD must come back for it to read whole. */
export async function sidePool(copies = 1): Promise<Client> {
  await cephCli('osd', 'crush', 'rule', 'create-replicated', side, side, 'osd');
  await cephCli('config', 'set', 'mon', 'mon_allow_pool_size_one', 'true');
  await cephCli(
    'osd',
    'pool',
    'create',
    side,
    '16',
    '16',
    'replicated',
    side,
    '--size',
    String(copies),
    '--yes-i-really-mean-it',
  );
  await untilClean();
  const client = await Client.open(side);
  await client.write(60);
  return client;
}

/** Takes the side cluster apart by hand, and leaves its node without disks. */
export async function removeSide(): Promise<void> {
  const ids = (await sideOsds()).map(({ id }) => id);
  const crush = await ceph.crush();
  const hosts = new Set([sideNode, ...ids.flatMap((id) => crush.hostOf(id) ?? [])]);
  await kubectl('delete', 'osdcluster', side, '--ignore-not-found');
  const own = `${labels.cluster}=${side},${labels.managedBy}=${manager}`;
  await kubectl('delete', 'osdoperations,deployments,jobs,pods,osdnodes,pvc,configmaps,secrets', '--selector', own);
  await removePools(side);
  for (const id of ids) {
    await ceph.mark(id, 'down');
    await until(`osd.${id} to be purged`, () => cephCli('osd', 'purge', String(id), '--force'));
  }
  await cephCli('osd', 'crush', 'rule', 'rm', side);
  for (const host of hosts) await cephCli('osd', 'crush', 'rm', host);
  await shell(sideNode, 'dmsetup remove_all');
  for (const { node, serial } of (await describeLab()).disks) if (node === sideNode) await pullDisk(serial);
}
