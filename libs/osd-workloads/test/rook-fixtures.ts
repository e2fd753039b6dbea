import { metadata, record } from '@spirula/api/fixtures';
import { CephCluster, Deployment, type RookOsd, rookOsdOf } from '@spirula/kube';
import { readSettings } from '@spirula/storage-spec';
import { osdDeployment } from '../src/manifests/osd.ts';
import type { Scope } from '../src/scope.ts';
import { scopeFor } from './fixtures.ts';

// Objects that have the shape of those that Rook v1.20.6 makes, cut down to what Spirula reads.

/** The scope of an OsdCluster beside a CephCluster with this spec and status. */
export function besideRook(spec: object, status?: object, own: Parameters<typeof scopeFor>[0] = {}): Scope {
  const rook = CephCluster.schema.parse({ metadata: metadata('rook', { generation: 4 }), spec, status });
  const scope = scopeFor(own);
  return { ...scope, rook, settings: readSettings(scope.cluster.spec, { rook: rook.spec }) };
}

export interface RookChanges {
  labels?: object;
  annotations?: object;
  env?: object;
  args?: string[];
  resources?: object;
  initContainers?: string[];
  hostNetwork?: boolean;
}

/** osd.3, encrypted on a disk of n1, with keys that Rook has rotated once. */
export function rookOsd(changes: RookChanges = {}): RookOsd {
  const labels = {
    app: 'rook-ceph-osd',
    'ceph-osd-id': '3',
    'device-class': 'hdd',
    encrypted: 'true',
    ...changes.labels,
  };
  const env = {
    ROOK_OSD_UUID: 'old',
    ROOK_BLOCK_PATH: '/dev/ceph-1234/osd-block-old',
    ROOK_CV_MODE: 'lvm',
    ROOK_OSD_DEVICE_CLASS: 'hdd',
    ...changes.env,
  };
  const osd = {
    name: 'osd',
    image: 'ceph',
    command: ['ceph-osd'],
    args: [
      ...'--foreground --id 3 --fsid fsid --setuser ceph --setgroup ceph'.split(' '),
      '--crush-location=root=default host=n1',
      '--default-log-stderr-prefix=debug ',
      '--ms-learn-addr-from-peer=false',
      ...(changes.args ?? []),
    ],
    env: Object.entries(env).map(([name, value]) => ({ name, value })),
    resources: changes.resources ?? {},
  };
  const annotations = { 'cephx-status': '{"keyGeneration":2,"keyCephVersion":"20.2.4-0"}', ...changes.annotations };
  const spec = {
    initContainers: (changes.initContainers ?? ['activate', 'cephx-keyring-update']).map((name) => ({ name })),
    containers: [osd, { name: 'log-collector', image: 'ceph' }],
    nodeSelector: { 'kubernetes.io/hostname': 'n1' },
    hostNetwork: changes.hostNetwork,
  };
  return rookOsdOf(
    Deployment.schema.parse({
      metadata: metadata('rook-ceph-osd-3', { labels }),
      spec: { replicas: 1, template: { metadata: { labels, annotations }, spec } },
      status: { observedGeneration: 1 },
    }),
  );
}

export const onClaim = { 'ceph.rook.io/pvc': 's-data-1abcde', 'ceph.rook.io/DeviceSet': 's' };
export const vault = {
  connectionDetails: {
    KMS_PROVIDER: 'vault',
    VAULT_ADDR: 'https://vault:8200',
    VAULT_BACKEND_PATH: 'rook/',
    VAULT_CACERT: 'ca',
  },
  tokenSecretName: 'token',
};

export const stored = (manifest: { metadata: object }): Deployment =>
  Deployment.schema.parse(
    JSON.parse(JSON.stringify({ ...manifest, metadata: { ...metadata('d'), ...manifest.metadata }, status: {} })),
  );
export const deployed = (scope: Scope, osd = record(), keyGeneration?: number): Deployment =>
  stored(osdDeployment(scope, osd, { replicas: 1, override: 'o', keyGeneration }));
