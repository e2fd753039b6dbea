import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { apply, cephImage, monitor, runOnNode, until } from '@spirula/lab';
import { shell } from './disks.ts';
import { sideNode } from './side-cluster.ts';
import { ceph, kubectl, must, namespace } from './world.ts';

// OSDs as Rook would have them on the fourth node: made by plain ceph-volume, and started by a shell script in a
// Deployment with Rook's names, labels and variables. Nothing of Spirula's is used, and Rook's operator does not run.

export const rookName = 'rook-side';
export const rookSet = 'set1';

export interface RookMade {
  id: number;
  uuid: string;
  mode: 'raw' | 'lvm';
  path: string;
  encrypted: boolean;
  claim?: string;
}

async function owner(): Promise<object[]> {
  const uid = await kubectl('get', 'cephcluster', rookName, '-o=jsonpath={.metadata.uid}');
  return [{ apiVersion: 'ceph.rook.io/v1', kind: 'CephCluster', name: rookName, uid, controller: true }];
}

/** Also does what the operator does at the end of a reconcile. */
export async function setRookStorage(storage: object): Promise<void> {
  const spec = { cephVersion: { image: cephImage }, dataDirHostPath: '/var/lib/rook', mon: { count: 1 }, storage };
  await apply({ apiVersion: 'ceph.rook.io/v1', kind: 'CephCluster', metadata: { name: rookName, namespace }, spec });
  const observedGeneration = Number(
    await kubectl('get', 'cephcluster', rookName, '-o=jsonpath={.metadata.generation}'),
  );
  await kubectl(
    'patch',
    'cephcluster',
    rookName,
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status: { observedGeneration } }),
  );
}

export async function prepareByHand(...args: string[]): Promise<{ id: number; uuid: string }> {
  const write = (file: string, text: string): Promise<string> =>
    runOnNode(sideNode, ['sh', '-ec', 'mkdir -p "${1%/*}"; cat > "$1"', 'sh', file], text);
  await write('/etc/ceph/ceph.conf', readFileSync('/etc/ceph/ceph.conf', 'utf8'));
  await write(
    '/var/lib/ceph/bootstrap-osd/ceph.keyring',
    `[client.bootstrap-osd]\nkey = ${await ceph.bootstrapKey()}\n`,
  );
  const before = new Set((await ceph.osdMap()).osds.map(({ uuid }) => uuid));
  await shell(sideNode, 'mkdir -p /run/ceph /var/log/ceph; CEPH_VOLUME_SKIP_RESTORECON=1 ceph-volume "$@"', ...args);
  const { id, uuid } = must(
    (await ceph.osdMap()).osds.find((osd) => !before.has(osd.uuid)),
    'new OSD',
  );
  return { id, uuid };
}

/** An encrypted claim of Rook's device set, on the volume at `path`, which has the class `rookSet`. */
export async function prepareClaimByHand(path: string): Promise<RookMade> {
  const [claim, key] = [`${rookSet}-data-0x7k2p`, randomBytes(128).toString('base64')];
  const labels = {
    'ceph.rook.io/DeviceSet': rookSet,
    'ceph.rook.io/setIndex': '0',
    'ceph.rook.io/DeviceSetPVCId': `${rookSet}-data-0`,
  };
  const ownerReferences = await owner();
  await apply(
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: claim, namespace, labels, ownerReferences },
      spec: claimSpec,
    },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: `rook-ceph-osd-encryption-key-${claim}`, namespace, ownerReferences },
      stringData: { 'dmcrypt-key': key },
    },
  );
  const mapping = `${claim}-block-dmcrypt`;
  await runOnNode(
    sideNode,
    ['cryptsetup', 'luksFormat', '-q', '--pbkdf=pbkdf2', '--pbkdf-force-iterations=1000', '--key-file=-', path],
    key,
  );
  await runOnNode(sideNode, ['cryptsetup', 'open', '--key-file=-', path, mapping], key);
  const made = await prepareByHand('raw', 'prepare', '--bluestore', '--data', `/dev/mapper/${mapping}`);
  return { ...made, mode: 'raw', path: `/dev/mapper/${mapping}`, encrypted: true, claim };
}

export const claimSpec = {
  storageClassName: rookSet,
  volumeMode: 'Block',
  accessModes: ['ReadWriteOnce'],
  resources: { requests: { storage: '6Gi' } },
};

const activation = `dir=/var/lib/ceph/osd/ceph-$ROOK_OSD_ID
mkdir -p /etc/ceph /run/ceph; chown ceph /run/ceph
printf '[global]\\nfsid = %s\\nmon_host = %s\\n' "$FSID" "$MON_HOST" > /etc/ceph/ceph.conf
echo 'activation { udev_sync = 0 udev_rules = 0 } devices { obtain_device_list_from_udev = 0 }' > /etc/lvm/lvmlocal.conf
if [ "$ROOK_CV_MODE" = raw ]; then
  ceph-bluestore-tool prime-osd-dir --no-mon-config --dev "$ROOK_BLOCK_PATH" --path "$dir"
  ln -sfn "$ROOK_BLOCK_PATH" "$dir/block"; chown ceph:ceph "$ROOK_BLOCK_PATH"
else
  ceph-volume lvm activate --no-systemd --no-tmpfs --bluestore "$ROOK_OSD_ID" "$ROOK_OSD_UUID"
fi
chown -Rh ceph:ceph "$dir"
exec "$@"`;

export async function deployAsRook({ id, uuid, mode, path, encrypted, claim }: RookMade): Promise<void> {
  const { fsid } = await ceph.osdMap();
  const selector = { app: 'rook-ceph-osd', rook_cluster: namespace, 'ceph-osd-id': String(id) };
  const labels = {
    ...selector,
    encrypted: String(encrypted),
    portable: 'false',
    'topology-location-root': 'default',
    'topology-location-host': sideNode,
    ...(claim !== undefined && { 'ceph.rook.io/pvc': claim, 'ceph.rook.io/DeviceSet': rookSet }),
  };
  const env = {
    ROOK_OSD_ID: String(id),
    ROOK_OSD_UUID: uuid,
    ROOK_BLOCK_PATH: path,
    ROOK_CV_MODE: mode,
    ROOK_NODE_NAME: sideNode,
    ...(claim !== undefined && { ROOK_PVC_BACKED_OSD: 'true' }),
    DM_DISABLE_UDEV: '1',
    CEPH_VOLUME_SKIP_RESTORECON: '1',
    FSID: fsid,
    MON_HOST: `[v2:${monitor}]`,
  };
  const folders = {
    dev: ['/dev', '/dev'],
    udev: ['/run/udev', '/run/udev'],
    data: [
      `/var/lib/rook/${namespace}/${claim === undefined ? `${fsid}_${uuid}` : `${claim}/ceph-${id}`}`,
      `/var/lib/ceph/osd/ceph-${id}`,
    ],
  };
  const container = {
    name: 'osd',
    image: cephImage,
    command: ['bash', '-ec', activation, 'bash', 'ceph-osd'],
    args: [
      '--foreground',
      '--id',
      String(id),
      '--fsid',
      fsid,
      '--setuser',
      'ceph',
      '--setgroup',
      'ceph',
      `--crush-location=root=default host=${sideNode}`,
      '--default-log-to-stderr=true',
      '--default-log-to-file=false',
      '--ms-learn-addr-from-peer=false',
    ],
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    securityContext: { privileged: true },
    volumeMounts: Object.entries(folders).map(([name, [, mountPath]]) => ({ name, mountPath })),
    volumeDevices: claim === undefined ? [] : [{ name: claim, devicePath: `/mnt/${claim}` }],
  };
  const volumes = [
    ...Object.entries(folders).map(([name, [hostPath]]) => ({
      name,
      hostPath: { path: hostPath, type: 'DirectoryOrCreate' },
    })),
    ...(claim === undefined ? [] : [{ name: claim, persistentVolumeClaim: { claimName: claim } }]),
  ];
  await apply({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: `rook-ceph-osd-${id}`, namespace, labels, ownerReferences: await owner() },
    spec: {
      strategy: { type: 'Recreate' },
      selector: { matchLabels: selector },
      template: {
        metadata: { labels },
        spec: { containers: [container], volumes, hostIPC: true, nodeSelector: { 'kubernetes.io/hostname': sideNode } },
      },
    },
  });
}

export function untilUp(osds: { uuid: string }[]): Promise<boolean> {
  return until('the OSDs to be up', async () => {
    const map = await ceph.osdMap();
    return osds.every(({ uuid }) => map.osds.some((osd) => osd.uuid === uuid && osd.up));
  });
}
