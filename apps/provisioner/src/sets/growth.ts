import { annotations, isPaused, osdNames, osdSelector, reconciling, type ReconcileStatus } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import {
  activeReservations,
  type DisruptionReservation,
  observeEvictions,
  readDisruptions,
  reservationsFor,
} from '@spirula/disruptions';
import { blockerOfStop, unguarded } from '@spirula/disruptions/stopping';
import { BareDeployment } from '@spirula/kube';
import { parseQuantity } from '@spirula/storage-spec';
import { preflight } from '../preflight/preflight.ts';
import { removeTrials } from '../preflight/trial.ts';
import type { CephView, Provisioner, Scope } from '../scope.ts';
import { storedTemplate } from '../update/successor.ts';
import { claimSizes, type MemberFacts } from './decide.ts';

export interface GrowthFacts {
  osd: CephOsd;
  /** Whether a claim is larger than it was when the OSD's pod started. */
  grown: boolean;
  /** This OSD's own reservation if it has one, and otherwise the reservations of all OSDs that are up or in. */
  reservations: DisruptionReservation[];
  /** Whether this OSD may stop together with every OSD that has a reservation or is leaving, as in a node drain. */
  okToStop: boolean;
  /** The reason why the OSD's next pod would not start, if there is one. */
  unstartable?: ReconcileStatus;
}

export type GrowthStep =
  | { kind: 'take' | 'restart' | 'leave' | 'done' }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };

/**
 * Returns the next step for an OSD whose claim may have grown. BlueStore uses new space only when it starts, so a claim
 * that grew needs a restart. One OSD restarts at a time.
 */
export function decideGrowth({ osd, grown, reservations, okToStop, unstartable }: GrowthFacts): GrowthStep {
  const own = reservations.find(({ uuid }) => uuid === osd.uuid);
  const wait = (reason: string, message: string, next: string): GrowthStep => ({
    kind: 'wait',
    reconcileStatus: reconciling(reason, message, next),
  });
  const name = `osd.${osd.id}`;
  if (!grown) {
    if (!own) return { kind: 'done' };
    return osd.up && osd.upFrom > own.upFrom
      ? { kind: 'leave' }
      : wait('Growing', `${name} is restarting to use its larger claim.`, 'It takes seconds.');
  }
  if (unstartable) return own ? { kind: 'leave' } : { kind: 'wait', reconcileStatus: unstartable };
  if (!osd.up) return { kind: 'restart' };
  if (!own) {
    const others = osdNames(reservations.map(({ id }) => id));
    return reservations.length === 0
      ? { kind: 'take' }
      : wait('WaitingForTurn', `${name} must restart to use its larger claim.`, `It goes after ${others}.`);
  }
  return okToStop
    ? { kind: 'restart' }
    : wait(
        'NotOkToStop',
        `${name} must restart to use its larger claim, and that is not safe now.`,
        'It goes when every PG can do without it.',
      );
}

/** Takes the next step towards using a claim that has grown. Returns what the growth waits for, if anything. */
export async function grow(
  { kube }: Provisioner,
  scope: Scope,
  { ceph, map }: CephView,
  facts: MemberFacts,
): Promise<ReconcileStatus | undefined> {
  const { ceph: osd, deployment, record, heldBy } = facts.osd ?? {};
  if (heldBy !== undefined) return undefined;
  if (!osd || !deployment || osd.uuid !== record?.uuid || isPaused(scope.cluster, osd.id)) return undefined;
  const sizes = claimSizes(facts);
  const atStart = (deployment.spec.template.metadata.annotations[annotations.claimSizes] ?? sizes).split(',');
  const grown = sizes.split(',').some((size, index) => Number(size) > Number(atStart[index]));

  const disruptions = await readDisruptions(kube, scope.namespace, scope.name);
  const all = [...disruptions.entries.values()];
  // If another owner has a reservation for this OSD, the growth must neither use nor release that reservation.
  if (all.some(({ uuid, owner }) => uuid === osd.uuid && owner !== 'ClaimGrowth')) return undefined;
  const own = all.filter(({ uuid }) => uuid === osd.uuid);
  const reservations = own.length > 0 ? own : activeReservations(all, map);
  let blocker: ReconcileStatus | undefined;
  const mayStop = async (): Promise<boolean> => {
    const evictions = await observeEvictions(kube, scope.namespace, scope.name);
    const question = {
      ceph,
      map,
      reservations: all,
      leaving: evictions.leaving,
      stopAnyway: scope.settings.policy.stopAnyway,
    };
    blocker = unguarded(all, evictions, map) ?? (await blockerOfStop([osd.id], question));
    return !blocker;
  };
  const purpose = `growth-${osd.id}`;
  const checkStart = async (): Promise<ReconcileStatus | undefined> => {
    const template = await storedTemplate(kube, deployment);
    const replaces = osdSelector(scope.name, osd.id);
    return (await preflight(kube, scope, purpose, [{ record, template, replaces }])).waits.get(osd.id)?.reconcileStatus;
  };
  const hasTurn = !osd.up || own.length > 0 || reservations.length === 0;
  const unstartable = grown && hasTurn ? await checkStart() : undefined;
  const okToStop = grown && own.length > 0 && (await mayStop());

  const step = decideGrowth({ osd, grown, reservations, okToStop, unstartable });
  switch (step.kind) {
    case 'wait':
      return blocker?.state === 'Stalled' ? blocker : step.reconcileStatus;
    case 'done':
      if (scope.settings.storage.allowOsdCrushWeightUpdate && osd.up) await raiseWeight({ ceph }, osd.id, facts);
      return undefined;
    case 'take':
      await disruptions.write(reservationsFor([osd], 'ClaimGrowth'));
      break;
    case 'leave':
      await disruptions.write({ [osd.uuid]: null });
      break;
    case 'restart':
      await kube.patch(BareDeployment, deployment, {
        spec: { template: { metadata: { annotations: { [annotations.claimSizes]: sizes } } } },
      });
      await removeTrials(kube, scope.namespace, scope.name, purpose);
  }
  return {
    state: 'Reconciling',
    reason: 'Growing',
    message: `osd.${osd.id} is restarting to use its larger claim.`,
    next: 'It takes seconds.',
  };
}

/**
 * Updates the CRUSH weight to the claim's size as Rook does: only upwards, and only by more than 1%. A weight of zero
 * means that someone is draining the OSD, and is left alone.
 */
async function raiseWeight({ ceph }: Pick<CephView, 'ceph'>, id: number, { claims }: MemberFacts): Promise<void> {
  const size = (parseQuantity(claims.data?.status.capacity.storage ?? '') ?? 0) / 2 ** 40;
  const weight = await ceph.crushWeight(id);
  if (weight && size > weight * 1.01) await ceph.setCrushWeight(id, size);
}
