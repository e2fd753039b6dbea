import { basename } from 'node:path';
import {
  type Device,
  labels,
  labelValue,
  manager,
  type OsdRecord,
  rookApps,
  rookCephxStatus,
  rookDeploymentName,
  rookLabels,
  rookMappings,
  type StringMap,
} from '@spirula/api';
import { cephVolumeOf, Inventory } from '@spirula/disks';
import type { Manifest } from '@spirula/kube';
import { osdPod, podMetadata, type Scope } from '@spirula/osd-workloads';

/**
 * Returns the environment that makes the agent open an OSD's encrypted PVCs under Rook's dm-crypt mapping names. Rook's
 * pod cannot open a PVC that is already open under another name, so the pod would not start after a release, or after
 * an adoption that was cancelled.
 */
export function underRooksMappings({ claims }: OsdRecord): StringMap {
  return claims ? { SPIRULA_MAPPINGS: JSON.stringify(rookMappings(claims)) } : {};
}

/**
 * Converts a device-mapper name to /dev/GROUP/VOLUME. In that name, LVM doubles every dash except the one between the
 * group and the volume.
 */
function volumePath(mapping: string): string {
  const [, group = '', volume = ''] = /^((?:[^-]|--)+)-(.+)$/.exec(basename(mapping)) ?? [];
  return `/dev/${[group, volume].map((name) => name.replaceAll('--', '-')).join('/')}`;
}

/**
 * Returns the current path of the OSD's data device, in the form that Rook writes. Rook takes the volume group from
 * this path, so a logical volume must be named /dev/GROUP/VOLUME, and not by its device-mapper name. The path is
 * computed, because udev has no such link for a volume that a container activated.
 */
function blockPathOf(osd: OsdRecord, devices: Device[]): string {
  if (osd.claims && osd.volumes?.[0] !== undefined) return volumePath(osd.volumes[0]);
  if (osd.claims) return osd.encrypted ? `/dev/mapper/${rookMappings(osd.claims).data}` : `/mnt/${osd.claims.data}`;
  const inventory = new Inventory(devices);
  const disk = inventory.withId(osd.disk?.id ?? '');
  if (osd.mode === 'raw') return (disk ?? osd.disk)?.path ?? '';
  const isOwn = (volume: Device): boolean => {
    const named = cephVolumeOf(volume);
    return named?.uuid === osd.uuid ? named.role === 'block' : osd.volumes?.includes(basename(volume.path)) === true;
  };
  const volume = disk?.type === 'lvm' ? disk : disk && inventory.childrenOf(disk).find(isOwn);
  if (!volume)
    throw new Error(
      `The agent of ${osd.node} does not report the logical volume of osd.${osd.id}, which Rook must be given`,
    );
  return volumePath(volume.path);
}

/**
 * Returns a fenced Rook Deployment that has every label and variable that Rook reads back, but starts the OSD in
 * Spirula's way. Rook overwrites it with its own Deployment once the fence label is removed.
 */
export function rookDeployment(
  scope: Scope,
  osd: OsdRecord,
  override: string,
  devices: Device[],
  keyGeneration = 0,
): Manifest {
  const { namespace } = scope;
  const id = String(osd.id);
  const { claims, topology } = osd;
  const selector = { [labels.app]: rookApps.osd, rook_cluster: namespace, [rookLabels.osd]: id };
  const levels = osd.location.split(' ').map((level) => level.split('='));
  const own = {
    ...selector,
    osd: id,
    ceph_daemon_id: id,
    ceph_daemon_type: 'osd',
    'failure-domain': labelValue(osd.hostname ?? claims?.data ?? ''),
    portable: String(osd.node === undefined),
    encrypted: String(osd.encrypted),
    'device-class': osd.deviceClass,
    'osd-store': 'bluestore',
    ...Object.fromEntries(levels.map(([type, bucket]) => [`topology-location-${type}`, bucket])),
    ...(claims && { [rookLabels.claim]: claims.data, [rookLabels.deviceSet]: osd.deviceSet }),
  };
  const env = {
    ROOK_OSD_ID: id,
    ROOK_OSD_UUID: osd.uuid,
    ROOK_BLOCK_PATH: blockPathOf(osd, devices),
    ROOK_CV_MODE: osd.mode,
    ROOK_NODE_NAME: osd.hostname ?? claims?.data ?? '',
    ROOK_OSD_DEVICE_CLASS: osd.deviceClass ?? '',
    ...(claims && { ROOK_PVC_BACKED_OSD: 'true' }),
    ...(claims && osd.mode === 'lvm' && { ROOK_LV_BACKED_PV: String(osd.volumes === undefined) }),
    ...underRooksMappings(osd),
    ...(claims?.metadata !== undefined && { ROOK_METADATA_DEVICE: `/srv/${claims.metadata}` }),
    ...(claims?.wal !== undefined && { ROOK_WAL_DEVICE: `/wal/${claims.wal}` }),
    ...(topology && { ROOK_TOPOLOGY_AFFINITY: `${topology.key}=${topology.value}` }),
  };
  return {
    metadata: { name: rookDeploymentName(osd.id), namespace, labels: { ...own, [rookLabels.fence]: manager } },
    spec: {
      replicas: 1,
      strategy: { type: 'Recreate' },
      selector: { matchLabels: selector },
      template: {
        metadata: podMetadata(scope, 'osd', own, { [rookCephxStatus]: JSON.stringify({ keyGeneration }) }),
        spec: osdPod(scope, osd, override, env),
      },
    },
  };
}
