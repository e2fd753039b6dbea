import {
  type Attempt,
  type ClaimRole,
  claimRoles,
  type Claims,
  isPaused,
  jobName,
  osdNames,
  type OsdRecord,
  rookLabels,
  type ReconcileStatus,
  stalled,
  vaultKeyName,
} from '@spirula/api';
import type { OsdMap } from '@spirula/ceph';
import { crushLocation, type Host, hostnameOf, lowestDomain, retryAt, rookClaims } from '@spirula/disks';
import { type Claim, type JobRun, removable } from '@spirula/kube';
import { type PendingStretch, type Scope, waitForStretchRule } from '@spirula/osd-workloads';
import { type DeviceSet, parseQuantity } from '@spirula/storage-spec';
import type { Lost } from '../lost-osds.ts';
import { decideOsd, isReadyForSwap, type OsdFacts, osdReconcileStatus, type OsdStep } from '../running.ts';
import { outcomeOf } from './outcome.ts';

/** One member of a device set: the claims of one OSD. */
export interface Member {
  /**
   * The member's device set. It is absent if the set has left the spec, or if the set's count no longer includes this
   * member. The OSD is then only kept running.
   */
  set?: DeviceSet;
  setName: string;
  index: number;
  names: Claims;
  /** The id of the OSD that is being replaced on these claims. */
  keptId?: number;
  /** Whether the member's data claim existed when the members were listed. */
  listed?: boolean;
  /** The OSD that was on the member's claims before Kubernetes lost its state. */
  lost?: Lost;
  /** The facts about the member's set, which are read only if the member has no OSD. */
  ofSet?: SetFacts;
}

/** What may keep a device set from getting new OSDs. */
export interface SetFacts {
  hasRooksClaims: boolean;
  /** The set's OSDs that Ceph has, and whose claims no longer exist. */
  homeless: number[];
  /** Why Ceph could not be asked for those. */
  cephTrouble?: ReconcileStatus;
  stretch?: PendingStretch;
}

export interface MemberFacts extends Member {
  now: Date;
  scope: Pick<Scope, 'cluster' | 'settings'>;
  map: OsdMap;
  claims: Partial<Record<ClaimRole, Claim>>;
  attempt?: Attempt;
  job: JobRun;
  /** The node on which the prepare attempt ran, or on which the lost OSD last booted. */
  host?: Host;
  osd?: OsdFacts;
  /** The OSD that is being replaced (see `keptId`), once its old data claim is gone. */
  kept?: OsdFacts;
  /**
   * Whether a Secret holds a LUKS key for the data claim. This is checked only if there is no OSD yet and the spec
   * names a KMS.
   */
  hasKeySecret?: boolean;
  newUuid(): string;
}

export type MemberStep =
  | OsdStep
  | { kind: 'createClaim'; set: DeviceSet; role: ClaimRole }
  | { kind: 'expand'; claim: Claim; storage: string }
  | { kind: 'note'; claim: Claim; attempt: Attempt }
  | { kind: 'record'; claim: Claim; record: OsdRecord }
  | { kind: 'createJob'; set: DeviceSet; attempt: Attempt }
  | { kind: 'deleteJob' }
  | { kind: 'purgeNew'; id: number }
  | { kind: 'settle'; reconcileStatus?: ReconcileStatus };

const settle = (state: ReconcileStatus['state'], reason: string, message: string, next: string): MemberStep => ({
  kind: 'settle',
  reconcileStatus: { state, reason, message, next },
});

export function decideMember(facts: MemberFacts): MemberStep {
  const { scope, set, osd, kept, claims, names, job } = facts;
  const sound = scope.settings.errors.length + (set?.errors.length ?? 0) === 0;
  if (osd) {
    if (job.state === 'Ended' && !isPaused(scope.cluster)) return { kind: 'deleteJob' };
    const active = sound && !isPaused(scope.cluster, osd.record.id) && osd.heldBy === undefined;
    return (
      decideOsd(scope, osd, sound) ??
      (active ? expansion(facts) : undefined) ?? { kind: 'settle', reconcileStatus: osdReconcileStatus(scope, osd) }
    );
  }
  const followed = claims.data && facts.attempt && followAttempt(facts, claims.data, facts.attempt);
  if (followed) return followed;
  if (!set || !sound || isPaused(scope.cluster)) return { kind: 'settle' };
  const blocker = facts.ofSet && !facts.lost && blockerOfNewOsd(facts, facts.ofSet);
  if (blocker) return { kind: 'settle', reconcileStatus: blocker };
  // A claim with Rook's device set label was released to Rook a moment ago.
  if (claims.data && rookLabels.deviceSet in claims.data.metadata.labels) return { kind: 'settle' };
  // The member was removed a moment ago. The next listing of members says whether the set needs another.
  if (facts.listed && !claims.data) return { kind: 'settle' };
  // Until the old OSD is ready for the swap, the remover may still be deleting the old claims and their key.
  if (kept && !(isReadyForSwap(kept) && kept.ceph?.destroyed && !isPaused(scope.cluster, kept.record.id)))
    return { kind: 'settle', reconcileStatus: osdReconcileStatus(scope, kept) };

  const roles = claimRoles.filter((role) => names[role]);
  const missing = roles.find((role) => !claims[role]);
  if (missing && set.templates[missing]) return { kind: 'createClaim', set, role: missing };
  if (missing || !claims.data)
    return settle('Stalled', 'ClaimMissing', `There is no claim ${names.data}.`, `Create it, or remove ${set.path}.`);
  if (claims.data.spec.volumeMode !== 'Block') {
    return settle(
      'Stalled',
      'NotABlockVolume',
      `The claim ${names.data} is a filesystem.`,
      'Use a claim with volumeMode: Block.',
    );
  }
  if (job.state === 'Ended') return { kind: 'deleteJob' };
  const { vault, unusableKms } = scope.settings.security;
  const encrypted = set.encrypted || kept?.record.encrypted === true;
  // A key that is in a Secret already stays there.
  const wantsKms = encrypted && !facts.hasKeySecret;
  if (wantsKms && unusableKms !== undefined)
    return settle(
      'Stalled',
      'UnusableKms',
      `The key of ${names.data} cannot be kept where security.kms says.`,
      unusableKms,
    );
  const vaultKey = wantsKms && vault ? vaultKeyName(facts.map.fsid, names.data) : undefined;
  if (facts.lost) {
    // Nothing is prepared for a lost OSD. Its pod starts only if the volume has the OSD's label.
    const { id, uuid, deviceClass, location } = facts.lost;
    const record = recordFor(facts, { uuid, deviceClass, roles, encrypted, vaultKey }, id);
    return facts.host || set.portable
      ? { kind: 'record', claim: claims.data, record: { ...record, location } }
      : settle(
          'Stalled',
          'NodeMissing',
          `osd.${id} last ran on ${facts.lost.boot.hostname}, which is gone.`,
          'Bring it back.',
        );
  }

  const last = facts.attempt;
  const uuid = facts.newUuid();
  const attempt: Attempt = {
    uuid,
    undo: last ? [...last.undo, last.uuid].slice(-64) : [],
    roles,
    keptId: kept?.record.id,
    encrypted,
    vaultKey,
    deviceClass: kept ? kept.record.deviceClass : set.deviceClass,
    job: jobName('prepare', names.data, uuid),
    generation: scope.cluster.metadata.generation,
    count: (last?.count ?? 0) + 1,
  };
  return { kind: 'note', claim: claims.data, attempt };
}

function blockerOfNewOsd({ scope, setName: set }: MemberFacts, facts: SetFacts): ReconcileStatus | undefined {
  if (facts.cephTrouble) return facts.cephTrouble;
  if (facts.homeless.length > 0) {
    const message = `Ceph has ${osdNames(facts.homeless)} of ${set}, on claims that no longer exist.`;
    return stalled('OsdLost', message, 'Restore the claims with their annotations, or run "ceph osd purge".');
  }
  if (!facts.hasRooksClaims && !rookClaims(scope.settings, { deviceSet: set }))
    return waitForStretchRule(facts.stretch);
  const next = `Run "spirula adopt --device-set ${set}", or take the set out of the OsdCluster.`;
  return stalled('ClaimedByRook', `Rook has the device set ${set}, so no new OSD is made for it.`, next);
}

/**
 * Returns the next step of a prepare attempt. Returns undefined once the attempt has failed, nothing of it is left in
 * Ceph, and it is time for another attempt.
 */
function followAttempt(facts: MemberFacts, claim: Claim, attempt: Attempt): MemberStep | undefined {
  const { scope, set, job, map, now, names } = facts;
  const { outcome } = attempt;
  const outdated = attempt.generation !== scope.cluster.metadata.generation;
  if (!outcome) {
    if (job.state === 'Absent' && !attempt.started && set && !outdated) return { kind: 'createJob', set, attempt };
    if (job.state !== 'Active') return { kind: 'note', claim, attempt: { ...attempt, outcome: outcomeOf(job, now) } };
    if (!attempt.started) return { kind: 'note', claim, attempt: { ...attempt, started: true } };
    if (job.trouble === undefined)
      return settle(
        'Reconciling',
        'Preparing',
        `The Job ${attempt.job} is preparing ${names.data}.`,
        'Then its OSD starts.',
      );
    if (outdated && removable(job)) return { kind: 'deleteJob' };
    return settle(
      'Stalled',
      'PrepareNotStarting',
      `The Job ${attempt.job} does not run: ${job.trouble}`,
      'Provide a volume for its claims, or change the spec.',
    );
  }

  const made = map.osds.find(({ uuid }) => uuid === attempt.uuid);
  if (outcome.state === 'Prepared' && made)
    return { kind: 'record', claim, record: recordFor(facts, attempt, made.id) };
  // A kept id is left for the remover to free, because purging it would lose its position in CRUSH.
  if (made && attempt.keptId !== undefined)
    return settle(
      'Reconciling',
      'PrepareFailed',
      `Preparing ${names.data} failed: ${outcome.message}`,
      `The replacement of osd.${made.id} frees its id.`,
    );
  if (made?.fresh && !made.up && !isPaused(scope.cluster, made.id)) return { kind: 'purgeNew', id: made.id };
  if (made)
    return settle(
      'Stalled',
      'PrepareFailed',
      `The failed prepare of ${names.data} still holds osd.${made.id}.`,
      'Resume it, or purge it by hand.',
    );
  if (outdated || !set) return undefined;
  if (outcome.state === 'Refused') {
    const next = 'Wipe the volume and remove the annotation spirula.dev/prepare from the claim, or delete the claim.';
    return settle('Stalled', 'PrepareRefused', `The volume of ${names.data} is not free: ${outcome.message}`, next);
  }
  const at = new Date(retryAt({ at: outcome.at, count: attempt.count }));
  return now >= at
    ? undefined
    : settle(
        'Stalled',
        'PrepareFailed',
        `Preparing ${names.data} failed: ${outcome.message}`,
        `It is tried again at ${at.toISOString()}.`,
      );
}

function recordFor(
  { scope, set, setName, index, names, host, map }: MemberFacts,
  attempt: Pick<Attempt, 'uuid' | 'encrypted' | 'vaultKey' | 'deviceClass' | 'roles'>,
  id: number,
): OsdRecord {
  const { config, location } = scope.settings.storage.selection;
  const labels = host?.labels ?? {};
  const pinned = set?.portable ? undefined : host;
  return {
    id,
    uuid: attempt.uuid,
    fsid: map.fsid,
    mode: 'raw',
    encrypted: attempt.encrypted,
    vaultKey: attempt.vaultKey,
    deviceClass: attempt.deviceClass,
    // A portable OSD has a CRUSH host bucket of its own, so that moving it to another node moves no data.
    location: crushLocation(pinned ? hostnameOf(pinned) : names.data, labels, config.crushRoot, location),
    initialWeight: set?.initialWeight,
    primaryAffinity: set?.primaryAffinity,
    node: pinned?.name,
    hostname: pinned && hostnameOf(pinned),
    topology: pinned ? undefined : lowestDomain(labels),
    deviceSet: setName,
    setIndex: index,
    claims: Object.fromEntries(attempt.roles.map((role) => [role, names[role]])) as Claims,
  };
}

function expansion({ set, claims }: MemberFacts): MemberStep | undefined {
  for (const role of claimRoles) {
    const [claim, storage] = [claims[role], set?.templates[role]?.spec.resources.requests.storage];
    if (!claim || storage === undefined) continue;
    if ((parseQuantity(storage) ?? 0) > (parseQuantity(claim.spec.resources.requests.storage ?? '') ?? Infinity))
      return { kind: 'expand', claim, storage };
  }
  return undefined;
}

/** Returns the actual capacities of the claims, in the form that the pod's annotation records. */
export function claimSizes({ claims }: Pick<MemberFacts, 'claims'>): string {
  return claimRoles.map((role) => parseQuantity(claims[role]?.status.capacity.storage ?? '') ?? 0).join(',');
}
