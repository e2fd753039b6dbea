import {
  annotations,
  type Disposition,
  isPaused,
  type NodeOsd,
  type OsdRecord,
  reconciling,
  recordOf,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import type { BareDeployment } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';

// This file decides how to keep one OSD running, whether the OSD is on a node's disk or on PVCs.

export interface OsdFacts {
  record: OsdRecord;
  /** The OSD map's entry for this OSD's id. The entry may belong to another OSD, with another uuid. */
  ceph?: CephOsd;
  /** The Deployment for this OSD's id. The Deployment may belong to another OSD, with another uuid. */
  deployment?: BareDeployment;
  heldBy?: string;
  fate?: Disposition;
  podTrouble?: string;
  /** The NODE:DISK argument for the OSD's metadata device, with a name that matches no other disk. */
  metadataArgument?: string;
}

export type OsdStep =
  | { kind: 'deploy'; osd: OsdFacts; replicas: number }
  | { kind: 'scale'; deployment: BareDeployment; replicas: number };

export function isReadyForSwap({ record, deployment, fate }: OsdFacts): boolean {
  return (
    fate !== 'Remove' &&
    deployment !== undefined &&
    annotations.readyForSwap in deployment.metadata.annotations &&
    recordOf(deployment)?.uuid === record.uuid
  );
}

export function stateOf(osd: OsdFacts): NodeOsd['state'] {
  const { record, ceph } = osd;
  if (ceph?.uuid !== record.uuid) return ceph && (ceph.destroyed || isReadyForSwap(osd)) ? 'Destroyed' : 'Orphaned';
  return ceph.up ? 'Up' : ceph.fresh ? 'Starting' : 'Down';
}

export function decideOsd({ cluster }: Pick<Scope, 'cluster'>, osd: OsdFacts, canDeploy: boolean): OsdStep | undefined {
  const { record, deployment, heldBy } = osd;
  if (isPaused(cluster, record.id)) return undefined;
  const state = stateOf(osd);
  const replicas = state === 'Destroyed' || state === 'Orphaned' ? 0 : 1;
  if (!deployment)
    return canDeploy && (replicas > 0 || heldBy !== undefined) ? { kind: 'deploy', osd, replicas } : undefined;
  // Ceph has given the id to this OSD, so the OSD that the Deployment used to run no longer exists.
  if (recordOf(deployment)?.uuid !== record.uuid)
    return canDeploy && replicas > 0 ? { kind: 'deploy', osd, replicas } : undefined;
  // Guard: the provisioner does not scale an OSD that an operation holds.
  if (heldBy !== undefined) return undefined;
  return deployment.spec.replicas !== replicas ? { kind: 'scale', deployment, replicas } : undefined;
}

/** Returns the status to report for an OSD, or undefined if the OSD is up and is neither paused nor held. */
export function osdReconcileStatus({ cluster }: Pick<Scope, 'cluster'>, osd: OsdFacts): ReconcileStatus | undefined {
  const { record, heldBy, podTrouble, deployment } = osd;
  const name = `osd.${record.id}`;
  const state = stateOf(osd);
  const orMetadata = osd.metadataArgument
    ? ` If its metadata device is, run "spirula replace ${osd.metadataArgument}".`
    : '';
  const ifFaulty = `If its disk is faulty, run "spirula replace ${name}".${orMetadata}`;
  const because = podTrouble === undefined ? '.' : `: ${podTrouble.replace(/\.?$/, '.')}`;

  if (isPaused(cluster, record.id))
    return reconciling('Paused', `Automation is paused for ${name}.`, `Run "spirula resume ${name}".`);
  if (isReadyForSwap(osd) && state === 'Destroyed') {
    const disk =
      osd.fate === 'Rebuild' ? 'Its own disk is prepared again.' : 'Plug in a blank disk that the spec selects.';
    const next = osd.ceph?.destroyed ? disk : `A failed prepare holds the id; "spirula replace ${name}" frees it.`;
    return reconciling('WaitingForDisk', `${name} is destroyed, and its id is kept for a new disk.`, next);
  }
  if (heldBy !== undefined)
    return reconciling('Held', `The operation ${heldBy} holds ${name}.`, '"spirula status" shows what it waits for.');
  switch (state) {
    case 'Up':
      return undefined;
    case 'Destroyed':
      return stalled(
        'OsdDestroyed',
        `${name} was destroyed outside Spirula.`,
        `Run "spirula replace ${name}" to put a new disk under its id, or "spirula remove ${name}".`,
      );
    case 'Orphaned': {
      const next = deployment
        ? `Run "spirula remove ${name}" to wipe its disk, or delete the Deployment ${deployment.metadata.name} to forget it.`
        : 'Delete its claims to forget it.';
      return stalled(
        'OsdOrphaned',
        `Ceph no longer has ${name} with the uuid ${record.uuid}, so it is not started.`,
        next,
      );
    }
    case 'Starting':
      return (podTrouble === undefined ? reconciling : stalled)(
        'OsdStarting',
        `${name} has not come up yet${because}`,
        `Kubernetes keeps starting it. ${ifFaulty}`,
      );
    case 'Down':
      return (
        plannedStop(cluster, record) ??
        (podTrouble === undefined ? reconciling : stalled)('OsdDown', `${name} is down${because}`, ifFaulty)
      );
  }
}

/** Returns the status of an OSD that is down on purpose. The health monitor reports one that stays down for too long. */
function plannedStop(
  { status: { budget, update } }: Scope['cluster'],
  { id, node }: OsdRecord,
): ReconcileStatus | undefined {
  if (budget?.drains?.some((drain) => drain.node === node && drain.allowed))
    return reconciling(
      'NodeDrained',
      `${node} is cordoned or in maintenance, so its OSDs are stopped.`,
      `They start again after "kubectl uncordon ${node}" or "spirula maintenance exit ${node}".`,
    );
  if (!update?.restarting?.includes(id)) return undefined;
  const message = `osd.${id} is restarting in wave ${(update.waves ?? 0) + 1} of an update.`;
  return reconciling('Restarting', message, 'The next wave begins when this one is back.');
}
