import {
  annotations,
  isPaused,
  type OsdRecord,
  type ReconcileStatus,
  reconciling,
  recordOf,
  rookDeploymentName,
  stalled,
} from '@spirula/api';
import { type CephOsd, lookUp, type OsdMap } from '@spirula/ceph';
import { entryFor, type Host, nodeObstacle, rookClaims } from '@spirula/disks';
import { osdOfPod } from '@spirula/disruptions';
import { type BareDeployment, deploymentTrouble, type Pod } from '@spirula/kube';
import {
  changedSettings,
  keyGenerationIn,
  keyGenerationNow,
  recordedHashesOf,
  type Scope,
  settingsHashesFor,
  withImage,
} from '@spirula/osd-workloads';
import { editedByHand } from './edits.ts';

/** This entry in a candidate's `changes` means that the OSD's cephx keys are to be rotated. */
export const cephxKeys = 'cephx keys';

/** What a rolling update knows about one OSD. */
export interface Candidate {
  id: number;
  record: OsdRecord;
  deployment: BareDeployment;
  osd: CephOsd;
  image?: string;
  /** The generation of the OSD's cephx keys, or 0 if it is unknown. */
  keyGeneration: number;
  /** The names of the settings in which the OSD's pod differs from the spec. */
  changes: string[];
  /**
   * Whether the OSD's node or device set has left the spec, so that it gets a new image and keeps all other settings.
   */
  onlyImage: boolean;
  /** Whether an operation holds the OSD, or a person has paused it. */
  offLimits: boolean;
  /** The reason why the OSD cannot be restarted now, if there is one. */
  skipReason?: ReconcileStatus;
  /**
   * The uid of the OSD's pod, if that is its only pod, is not terminating, and has the Deployment's current settings.
   */
  pod?: string;
  podTrouble?: string;
}

export interface NodeSnapshots {
  deployments: BareDeployment[];
  pods: Pod[];
  hosts: Host[];
  /** The uuids of the OSDs that Rook has Deployments for. */
  rooks: Set<string | undefined>;
  map: OsdMap;
}

export function candidatesOf(scope: Scope, { deployments, map, ...snapshots }: NodeSnapshots): Candidate[] {
  const wanted = withImage(scope, scope.wantedImage);
  const dueGeneration = keyGenerationNow(scope);
  const inCeph = lookUp(map).byUuid;
  const podsOf = Map.groupBy(snapshots.pods, osdOfPod);
  const hosts = new Map(snapshots.hosts.map((host) => [host.name, host]));
  return deployments
    .flatMap((deployment): Candidate[] => {
      const record = recordOf(deployment);
      const osd = inCeph.get(record?.uuid ?? '');
      if (!record || !osd || osd.destroyed) return [];
      const { id } = record;
      const pods = podsOf.get(id) ?? [];
      const host = hosts.get(record.node ?? '');
      const { image, changes } = compare(wanted, deployment, record);
      const keyGeneration = keyGenerationIn(recordedHashesOf(deployment));
      const onlyImage = record.claims
        ? !scope.settings.storage.deviceSets.some(({ name }) => name === record.deviceSet)
        : host !== undefined && !entryFor(scope.settings, host);
      // A new key may have a cipher that only the new image knows, so the image goes first.
      const rotates = keyGeneration < dueGeneration && !changes.includes('image');
      const holder = deployment.metadata.annotations[annotations.heldBy];
      return [
        {
          id,
          record,
          deployment,
          osd,
          image,
          keyGeneration,
          changes: [...changes, ...(rotates ? [cephxKeys] : [])].filter((setting) => !onlyImage || setting === 'image'),
          onlyImage,
          offLimits: holder !== undefined || isPaused(scope.cluster, id),
          skipReason: skipReasonOf(scope, record, host, holder, snapshots.rooks.has(record.uuid)),
          pod: settledPod(deployment, pods),
          podTrouble: deploymentTrouble(deployment, pods),
        },
      ];
    })
    .toSorted((a, b) => a.id - b.id);
}

type Comparison = Pick<Candidate, 'image' | 'changes'>;
const compared = new WeakMap<OsdRecord, { spec: object; storage: object; wantedImage?: string; result: Comparison }>();

/**
 * Compares an OSD's recorded settings with the wanted ones. That is costly, so the result is cached while the
 * Deployment's annotations and spec, and the cluster's storage settings, are the same objects.
 */
function compare(wanted: Scope, deployment: BareDeployment, record: OsdRecord): Comparison {
  const { settings, wantedImage } = wanted;
  const known = compared.get(record);
  if (known?.spec === deployment.spec && known.storage === settings.storage && known.wantedImage === wantedImage)
    return known.result;
  const recorded = recordedHashesOf(deployment);
  const { image = '' } = deployment.spec.template.spec.containers[0];
  // If someone has removed the settings annotation, nothing says what the pod was built from, so the pod is recreated.
  const hashes = settingsHashesFor(wanted, record);
  const changes = recorded
    ? [...changedSettings({ ...recorded, image }, hashes), ...(editedByHand in recorded ? [editedByHand] : [])]
    : [...changedSettings({ image }, hashes), 'settings'];
  const result = { image, changes };
  compared.set(record, { spec: deployment.spec, storage: settings.storage, wantedImage, result });
  return result;
}

function settledPod({ metadata, spec, status }: BareDeployment, [pod, second]: Pod[]): string | undefined {
  const settled =
    pod &&
    !second &&
    !pod.metadata.deletionTimestamp &&
    status.observedGeneration >= metadata.generation &&
    pod.metadata.annotations[annotations.settings] === spec.template.metadata.annotations[annotations.settings];
  return settled ? pod.metadata.uid : undefined;
}

function skipReasonOf(
  { cluster, settings }: Scope,
  record: OsdRecord,
  host: Host | undefined,
  holder: string | undefined,
  runByRook: boolean,
): ReconcileStatus | undefined {
  const { id, node, deviceSet } = record;
  const name = `osd.${id}`;
  if (holder !== undefined)
    return reconciling('Held', `The operation ${holder} holds ${name}.`, 'It is updated afterwards.');
  if (isPaused(cluster, id))
    return reconciling('Paused', `Automation is paused for ${name}.`, `Run "spirula resume ${name}".`);
  if (runByRook || rookClaims(settings, record)) {
    const claim = runByRook ? rookDeploymentName(id) : (deviceSet ?? node);
    return stalled('ClaimedByRook', `${name} is not updated, because Rook also has ${claim}.`, 'Run "spirula doctor".');
  }
  if (settings.storage.deviceSets.some((set) => set.name === deviceSet && set.errors.length > 0))
    return stalled('InvalidSpec', `The device set of ${name} has an error.`, 'Correct the OsdCluster.');
  if (node === undefined) return undefined;
  // The OSD's new pod would have no node to run on.
  if (!host?.ready || (host.cordoned && !settings.storage.scheduleAlways) || cluster.spec.maintenance?.includes(node))
    return reconciling(
      'NodeUnavailable',
      `${name} is on ${node}, which is down, cordoned or in maintenance.`,
      'It is updated when that is back.',
    );
  const obstacle = record.claims ? undefined : nodeObstacle(settings, host);
  return obstacle?.reason === 'Excluded' || obstacle?.reason === 'InvalidSpec'
    ? stalled(obstacle.reason, `${name} is not updated. ${obstacle.message}`, obstacle.next)
    : undefined;
}
