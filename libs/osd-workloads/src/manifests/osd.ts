import {
  agentCommand,
  agentPaths,
  annotations,
  cephxKeysName,
  deploymentName,
  type Disposition,
  labels,
  labelValue,
  osdNodeName,
  type OsdRecord,
  osdSelector,
  ownLabels,
  type StringMap,
} from '@spirula/api';
import { entryFor, hostnameLabel, osdResources, placementFor, requiring } from '@spirula/disks';
import { type Manifest, variables } from '@spirula/kube';
import { type DeviceSet, isMap, parseQuantity, type Resources, type Settings } from '@spirula/storage-spec';
import type { PodScope } from '../scope.ts';
import { logCollectorContainer, probesOf } from './daemon.ts';
import { keyAccessFor, secretMount } from './keys.ts';
import { hostFolder } from './mounts.ts';
import { diskPod, type DiskPodSpec, fromField, podMetadata } from './pod.ts';
import { fingerprint, settingsHashesOfPod, withKeyGeneration } from './settings-hashes.ts';

export interface OsdOptions {
  /** Extra environment variables for the agent, which last until the OSD is next updated. */
  env?: StringMap;
  replicas: number;
  override: string;
  heldBy?: string;
  fate?: Disposition;
  claimSizes?: string;
  /** The generation of the OSD's cephx keys, if that is known. */
  keyGeneration?: number;
}

const tuning: Record<NonNullable<DeviceSet['tuning']>, string[]> = {
  slow: ['--osd-recovery-sleep=0.1', '--osd-snap-trim-sleep=2', '--osd-delete-sleep=2'],
  fast: [
    ...['recovery', 'snap-trim', 'delete'].map((work) => `--osd-${work}-sleep=0`),
    '--osd-op-num-threads-per-shard=2',
    '--osd-op-num-shards=8',
    ...Object.entries({
      'min-alloc-size': 4096,
      'prefer-deferred-size': 0,
      'compression-min-blob-size': 8192,
      'compression-max-blob-size': 65_536,
      'max-blob-size': 65_536,
      'cache-size': 3_221_225_472,
      'throttle-cost-per-io': 4000,
      'deferred-batch-ops': 16,
    }).map(([name, value]) => `--bluestore-${name}=${value}`),
  ],
};

/** Returns an OSD's Deployment. It has no owner reference: deleting an OsdCluster must leave its OSDs running. */
export function osdDeployment(scope: PodScope, osd: OsdRecord, options: OsdOptions): Manifest {
  const { name: cluster, namespace } = scope;
  const selector = osdSelector(cluster, osd.id);
  const own = {
    ...ownLabels(cluster),
    ...selector,
    ...(osd.deviceSet === undefined
      ? { [labels.node]: labelValue(osd.node ?? '') }
      : { [labels.deviceSet]: labelValue(osd.deviceSet) }),
  };
  const home = osd.deviceSet === undefined ? { [annotations.osdNode]: osdNodeName(cluster, osd.node ?? '') } : {};
  const settingsHashes = {
    [annotations.settings]: JSON.stringify(withKeyGeneration(settingsHashesFor(scope, osd), options.keyGeneration)),
  };
  return {
    metadata: {
      name: deploymentName(cluster, osd.id),
      namespace,
      ...podMetadata(scope, 'osd', own, {
        ...home,
        ...settingsHashes,
        [annotations.osd]: JSON.stringify(osd),
        [annotations.heldBy]: options.heldBy,
        [annotations.fate]: options.fate,
      }),
    },
    spec: {
      replicas: options.replicas,
      revisionHistoryLimit: 0,
      strategy: { type: 'Recreate' },
      selector: { matchLabels: selector },
      template: {
        metadata: podMetadata(scope, 'osd', own, {
          ...home,
          ...settingsHashes,
          [annotations.claimSizes]: options.claimSizes,
        }),
        spec: osdPod(scope, osd, options.override, options.env),
      },
    },
  };
}

export function settingsHashesFor(scope: PodScope, osd: OsdRecord): StringMap {
  const { settings } = scope;
  const { network, probes, logCollector, security } = settings;
  return {
    ...settingsHashesOfPod(chosenPod(scope, osd, '', {})),
    metadata: fingerprint(podMetadata(scope, 'osd', {}, {})),
    network: fingerprint(network),
    tuning: fingerprint(setOf(settings, osd)?.tuning),
    healthCheck: fingerprint(probes),
    logCollector: fingerprint(logCollector),
    ...(osd.vaultKey !== undefined && { kms: fingerprint(security.vault) }),
  };
}

/**
 * Returns the value of CONTAINER_NAME for an OSD on a PVC. Ceph keeps that value in the OSD's metadata, so it says
 * which PVC the OSD was on even when Kubernetes has lost its state.
 */
export const claimMark = (set: string, claim = ''): string => `${set}/${claim}`;

export const tuningFlags = (set: DeviceSet | undefined): string[] => (set?.tuning ? tuning[set.tuning] : []);

export const setOf = ({ storage }: Settings, osd: OsdRecord): DeviceSet | undefined =>
  storage.deviceSets.find(({ name }) => name === osd.deviceSet);

export function resourcesOf(settings: Settings, osd: OsdRecord): Resources {
  const entry = osd.claims
    ? setOf(settings, osd)
    : entryFor(settings, { name: osd.node ?? '', labels: { [hostnameLabel]: osd.hostname ?? '' } });
  return osdResources(settings.resources, osd.deviceClass, entry?.resources);
}

const unreachable = 'node.kubernetes.io/unreachable';

/** Rook takes the value of this variable from an annotation of the same name. */
const threadCache = 'TCMALLOC_MAX_TOTAL_THREAD_CACHE_BYTES';

export function osdPod(scope: PodScope, osd: OsdRecord, override: string, env: StringMap = {}): object {
  const pod = chosenPod(scope, osd, override, env);
  if (osd.node !== undefined || pod.tolerations.some(({ key }) => key === unreachable)) return pod;
  // As under Rook, a portable OSD is evicted from an unreachable node after five seconds instead of five minutes.
  const leaveSoon = { key: unreachable, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 5 };
  return { ...pod, tolerations: [...pod.tolerations, leaveSoon] };
}

/** Returns the OSD's pod spec with only the placement that the user chose. The settings hashes are computed from it. */
function chosenPod(scope: PodScope, osd: OsdRecord, override: string, env: StringMap): DiskPodSpec {
  const { namespace, settings } = scope;
  const { logCollector, annotations: notes } = settings;
  const set = setOf(settings, osd);
  const resources = resourcesOf(settings, osd);
  const cacheBytes = { ...notes.all, ...notes.osd }[threadCache];
  const memoryLimit = parseQuantity(resources.limits?.memory ?? '');
  const domain =
    osd.topology &&
    requiring({ matchExpressions: [{ key: osd.topology.key, operator: 'In', values: [osd.topology.value] }] });
  // The pod uses Rook's host directories, so that Rook's crash collector and exporter find these OSDs, and so that
  // ceph-osd's lock on its directory keeps a second pod, Rook's or Spirula's, from running the same OSD.
  const base = `${settings.dataDirHostPath}/${namespace}`;
  const sockets = hostFolder('sockets', `${settings.dataDirHostPath}/exporter`, agentPaths.sockets);
  const logs = hostFolder('logs', `${base}/log`, '/var/log/ceph');
  return diskPod(scope, {
    name: 'osd',
    command: agentCommand(agentPaths.copy, 'activate'),
    args: [
      'ceph-osd',
      '--foreground',
      `--id=${osd.id}`,
      `--fsid=${osd.fsid}`,
      '--setuser=ceph',
      '--setgroup=ceph',
      `--crush-location=${osd.location}`,
      ...(osd.initialWeight === undefined ? [] : [`--osd-crush-initial-weight=${osd.initialWeight}`]),
      ...tuningFlags(set),
      ...settings.network.flags,
      '--default-log-to-stderr=true',
      '--default-err-to-stderr=true',
      '--default-log-stderr-prefix=debug ',
      '--default-log-to-file=false',
    ],
    env: [
      ...variables({
        SPIRULA_OSD: JSON.stringify(osd),
        CEPH_USE_RANDOM_NONCE: 'true',
        CONTAINER_IMAGE: settings.image ?? '',
        ...(cacheBytes && { [threadCache]: cacheBytes }),
        ...(osd.deviceSet !== undefined && { CONTAINER_NAME: claimMark(osd.deviceSet, osd.claims?.data) }),
        ...env,
        // Ceph sets osd_memory_target to 80% of this limit.
        ...(memoryLimit !== undefined && { POD_MEMORY_LIMIT: String(Math.round(memoryLimit)) }),
      }),
      // Ceph uses this request as osd_memory_target, unless the request is 0 or above 80% of the limit.
      { name: 'POD_MEMORY_REQUEST', valueFrom: { resourceFieldRef: { resource: 'requests.memory' } } },
      fromField('NODE_NAME', 'spec.nodeName'),
      fromField('POD_NAME', 'metadata.name'),
      fromField('POD_NAMESPACE', 'metadata.namespace'),
    ],
    mounts: [
      hostFolder('directory', `${base}/${osd.fsid}_${osd.uuid}`, `/var/lib/ceph/osd/ceph-${osd.id}`),
      sockets,
      logs,
      hostFolder('crashes', `${base}/crash`, '/var/lib/ceph/crash'),
      secretMount('cephx', agentPaths.cephxKeys, cephxKeysName(osd.uuid), true),
    ],
    resources,
    placement: placementFor(settings, (osd.claims ? set?.placement : settings.placement.osd) ?? {}, domain ?? {}),
    override,
    hostname: osd.hostname,
    claims: osd.claims,
    keys: keyAccessFor(settings.security.vault, osd.claims?.data, osd),
    container: probesOf(settings, osd.id),
    sidecars: logCollector && [logCollectorContainer(logCollector, settings, osd.id, [sockets, logs])],
    schedulerName: set?.schedulerName,
  });
}

/** Returns the stored containers of an OSD's pod with another Ceph image, and with nothing else changed. */
export function withCephImage<T extends object>(containers: T[], image: string): T[] {
  const renamed = (variable: unknown): unknown =>
    isMap(variable) && variable.name === 'CONTAINER_IMAGE' ? { ...variable, value: image } : variable;
  return containers.map((one) => ({
    ...one,
    image,
    ...('env' in one && Array.isArray(one.env) && { env: one.env.map(renamed) }),
  }));
}
