import { csiConfigMaps, rookEndpoints } from '@spirula/api';
import { backupRecordsName } from '@spirula/backup/records';
import type { Part } from '../parts.ts';
import type { Stack } from '../stack.ts';
import { account, binding, role } from './access.ts';
import { type KubeObject, rookObject } from './object.ts';
import { poolsOf } from './pools.ts';

const nobody = 65_534;

function podOf(stack: Stack, part: Part<'Backup'>, name: string): object {
  const { pools, keep, keepDeleted, drills, parallel, readData, claim, resources, nodeSelector, tolerations } = part;
  const values = stack.all('Spirula')[0]?.values;
  const flags = {
    namespace: stack.clusterOf(part).namespace,
    'ceph-secret': `rook-ceph-client-${name}`,
    repository: part.repository ?? '/repository/restic',
    pool: pools.join(),
    'cluster-id': part.clusterIds?.join(),
    keep,
    'keep-deleted': keepDeleted,
    drills,
    parallel,
    'read-data': readData,
  };
  const container = {
    name: 'backup',
    image: part.image ?? values?.image,
    command: ['/opt/spirula/node', '/opt/spirula/cli/main.mjs', 'backup', 'run'],
    args: Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
    env: [
      { name: 'HOME', value: '/tmp' },
      { name: 'TZ', value: part.timeZone },
    ],
    envFrom: [{ secretRef: { name: part.secretName } }],
    resources,
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [
      { name: 'cache', mountPath: '/tmp' },
      { name: 'scratch', mountPath: '/dev/shm' },
      ...(claim ? [{ name: 'repository', mountPath: '/repository' }] : []),
    ],
  };
  const user = {
    runAsNonRoot: true,
    runAsUser: nobody,
    runAsGroup: nobody,
    fsGroup: nobody,
    fsGroupChangePolicy: 'OnRootMismatch',
  };
  return {
    serviceAccountName: name,
    restartPolicy: 'Never',
    imagePullSecrets: values?.imagePullSecrets,
    nodeSelector,
    tolerations,
    securityContext: { ...user, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [container],
    volumes: [
      // All that restic keeps there is encrypted.
      { name: 'cache', emptyDir: {} },
      { name: 'scratch', emptyDir: { medium: 'Memory', sizeLimit: part.scratchSize } },
      ...(claim ? [{ name: 'repository', persistentVolumeClaim: { claimName: claim } }] : []),
    ],
  };
}

export function backupObjects(stack: Stack, part: Part<'Backup'>): KubeObject[] {
  const { namespace } = stack.clusterOf(part);
  const { schedule, timeZone, keyType } = part;
  const name = `spirula-${part.name}`;
  const shared = `${name}.${namespace}`;
  const pools = stack
    .all('ReplicatedPool', 'ErasureCodedPool')
    .filter((pool) => pool.cluster === part.cluster && part.pools.includes(pool.name))
    .flatMap((pool) => poolsOf(pool).map((one) => one.name));
  const caps = {
    mon: 'profile rbd',
    osd: pools
      .toSorted()
      .map((pool) => `profile rbd pool=${pool}`)
      .join(', '),
  };
  const user = account(namespace, name);
  const here = role(namespace, name, [
    ['', 'secrets', 'get', [`rook-ceph-client-${name}`]],
    ['', 'configmaps', 'get', [rookEndpoints]],
    ['', 'configmaps', 'get update', [backupRecordsName]],
    ['', 'configmaps', 'create'],
    ['coordination.k8s.io', 'leases', 'get create patch delete'],
  ]);
  const everywhere = role(undefined, shared, [
    ['', 'persistentvolumes', 'list'],
    ['', 'events', 'create'],
    ['', 'configmaps', 'get', Object.keys(csiConfigMaps)],
  ]);
  // A second try would back up again every volume that succeeded.
  const jobTemplate = { spec: { backoffLimit: 0, template: { spec: podOf(stack, part, name) } } };
  return [
    rookObject('CephClient', namespace, name, { caps, security: keyType && { cephx: { keyType } } }),
    user,
    here,
    everywhere,
    binding(namespace, name, here, user),
    binding(undefined, shared, everywhere, user),
    {
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { name, namespace },
      spec: { schedule, timeZone, concurrencyPolicy: 'Forbid', jobTemplate },
    },
  ];
}
