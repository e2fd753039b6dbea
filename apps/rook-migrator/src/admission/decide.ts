import {
  annotations,
  describeTarget,
  isAdoption,
  isFinal,
  isForecast,
  operationFinalizer,
  osdIdsOf,
  osdNames,
  OsdOperation,
  osdsAre,
  type ReconcileStatus,
  reconciling,
  recordOf,
  type Refusal,
  rookKeyName,
  stalled,
  wantsCancel,
  worst,
} from '@spirula/api';
import { isClean, neverClean } from '@spirula/ceph';
import { type Host, hostnameOf, nodeObstacle, rookClaims } from '@spirula/disks';
import type { RookOsd } from '@spirula/kube';
import { keyGenerationIn, recordedHashesOf, type Scope } from '@spirula/osd-workloads';
import { describeFindings, dig } from '@spirula/storage-spec';
import { recordFromRook } from '../from-rook.ts';
import { pauseOf } from '../pause.ts';
import { misplacedLuksKey, overdueCephxKey } from '../rooks-keys.ts';
import type { Move } from '../types.ts';
import { type Difference, differencesOf, letRookUpdate, makeAnew } from './differences.ts';
import type { AdmissionFacts, AdmissionQuestion, AdmissionStep, Target } from './facts.ts';

interface Request extends AdmissionFacts, Target {
  scope: Scope;
}

/** Why a handover is not admitted now: a refusal, a status to wait with, or a fact that is still missing. */
type Obstacle = Refusal | ReconcileStatus | AdmissionQuestion;

const refusal = (reason: string, message: string): Refusal => ({ reason, message });
function cannotAdopt(id: number, differences: Difference[]): Refusal {
  const causes = differences.map(({ cause }) => cause).join(', and ');
  const fixes = [...new Set(differences.map(({ fix }) => fix))].join(' ');
  return refusal('CannotReproduce', `osd.${id} cannot be adopted, because ${causes}. ${fixes}`);
}

const wholeTarget = ({ spec }: OsdOperation): string => describeTarget(spec.target, 'the device set');

/** Returns the next step for a request to adopt or release OSDs. No OSD is changed until it has been admitted. */
export function decideAdmission(facts: AdmissionFacts): AdmissionStep {
  const { operation, scope, target } = facts;
  const { metadata, spec } = operation;
  if (wantsCancel(operation))
    return { kind: 'enter', phase: 'Cancelled', message: 'Cancelled before anything was done.' };
  if (!scope) return stepFor(refusal('UnknownCluster', `There is no OsdCluster ${spec.cluster}.`));
  const paused = isForecast(spec) ? undefined : pauseOf(scope, operation);
  if (paused) return stepFor(paused);
  if (!target) return { kind: 'ask', for: 'target' };
  if ('state' in target) return stepFor(target);
  if (!isForecast(spec) && !metadata.finalizers.includes(operationFinalizer)) return { kind: 'prepare' };

  const moves = admit({ ...facts, ...target, scope });
  if (!Array.isArray(moves)) return stepFor(moves);
  const what = `${osdNames(moves.map(({ id }) => id))} ${isAdoption(spec) ? 'from Rook' : 'to Rook'}`;
  if (!isForecast(spec)) return { kind: 'enter', phase: 'Moving', message: `Moving ${what}.`, fields: { moves } };
  const message = `Would move ${what}. Each restarts once, and no data moves.`;
  return { kind: 'enter', phase: 'Completed', message, fields: { moves } };
}

function stepFor(obstacle: Obstacle): AdmissionStep {
  if ('kind' in obstacle) return obstacle;
  return 'state' in obstacle
    ? { kind: 'wait', reconcileStatus: obstacle }
    : { kind: 'enter', phase: 'Refused', ...obstacle };
}

function admit(request: Request): Move[] | Obstacle {
  const { operation, scope } = request;
  const { spec } = operation;
  const { settings } = scope;
  if (settings.errors.length > 0) return refusal('InvalidSpec', describeFindings(settings.errors));
  if (!scope.rook)
    return refusal('NoRookCluster', `The OsdCluster ${scope.name} names no Rook cluster. Set spec.ceph.rookCluster.`);
  const moves = isAdoption(spec) ? rooksOsds(request) : ownOsds(request);
  if (!Array.isArray(moves)) return moves;
  const split = moves.find(({ mode, metadataDisk }) => mode === 'raw' && metadataDisk);
  if (split && !isAdoption(spec))
    return refusal(
      'UnsupportedLayout',
      `Rook would not find the database that was added to osd.${split.id}. Run "spirula rebuild osd.${split.id} --destroy" first.`,
    );
  const blocker =
    claimedByRook(scope, moves) ?? takenAlready(request, moves) ?? (isAdoption(spec) ? notInSpec(request) : undefined);
  if (blocker || isForecast(spec)) return blocker ?? moves;
  const unstartable = cannotStart(request, moves);
  if (unstartable) return unstartable;
  const withDisks = isAdoption(spec) ? findDisks(request, moves) : moves;
  return Array.isArray(withDisks) ? (unrest(request, moves) ?? withDisks) : withDisks;
}

/**
 * Checks that the new pods would start. A handover keeps each OSD's image, so the operation is refused if the image
 * lacks a tool. For anything else that keeps the pods from starting, the operation waits.
 */
function cannotStart({ operation, startWaits: waits }: Request, moves: Move[]): Obstacle | undefined {
  // A device set can span the cluster. A few of its OSDs are enough to test the image, and each wave checks its own
  // OSDs later.
  const sample = operation.spec.target.deviceSet === undefined ? moves : moves.slice(0, 4);
  if (!waits) return { kind: 'ask', for: 'start', moves: sample };
  const reconcileStatuses = [...waits.values()].map(({ reconcileStatus }) => reconcileStatus);
  const unusable = reconcileStatuses.find(({ reason }) => reason === 'ImageUnusable');
  if (unusable) return refusal(unusable.reason, `${unusable.message} ${unusable.next}`);
  const undecided = waits.values().find(({ brief }) => brief);
  return undecided?.reconcileStatus ?? (waits.size === moves.length ? worst(reconcileStatuses) : undefined);
}

export function claimedByRook({ settings }: Scope, moves: Move[]): Refusal | undefined {
  const claimed = moves.find((move) => rookClaims(settings, move));
  if (!claimed) return undefined;
  const fix =
    claimed.deviceSet === undefined
      ? `set storage.useAllNodes to false and take ${claimed.node} out of storage.nodes`
      : `take ${claimed.deviceSet} out of storage.storageClassDeviceSets`;
  return refusal(
    'ClaimedByRook',
    `Rook could start osd.${claimed.id} at any time. In the CephCluster, and in Helm or Git, ${fix}. Its OSDs keep running.`,
  );
}

function rooksOsds({
  scope: { settings },
  operation,
  map,
  hosts,
  rooks,
  claims,
  claimsWithKeys,
}: Request): Move[] | Refusal {
  const hostOfOsd = ({ hostname }: RookOsd): Host | undefined => hosts.find((host) => hostnameOf(host) === hostname);
  if (rooks.length === 0)
    return refusal(
      'NothingToDo',
      `Rook runs no OSD for ${wholeTarget(operation)}. "spirula status" lists those that it does.`,
    );

  const moves: Move[] = [];
  for (const rook of rooks) {
    const host = hostOfOsd(rook);
    const record = recordFromRook(rook, map.fsid, host, claims);
    if (!record) return cannotAdopt(rook.id, [{ cause: "its claims lack Rook's labels", fix: letRookUpdate }]);
    const keyed = record.encrypted && record.vaultKey === undefined ? record.claims?.data : undefined;
    const differences = differencesOf(rook, settings, record);
    if (rook.hostname !== undefined && !host)
      differences.push({ cause: `no Node has its hostname, ${rook.hostname}`, fix: 'Bring that node back first.' });
    if (keyed !== undefined && !claimsWithKeys.includes(keyed))
      differences.push({ cause: `its key is not in ${rookKeyName(keyed)}`, fix: 'Restore that Secret.' });
    if (differences.length > 0) return cannotAdopt(rook.id, differences);
    if (!map.osds.some(({ id, uuid }) => id === record.id && uuid === record.uuid))
      return refusal(
        'UuidMismatch',
        `Ceph has no osd.${record.id} with the uuid ${record.uuid}. Delete ${rook.deployment.metadata.name} if it is left over.`,
      );
    moves.push({ ...record, image: rook.image ?? '' });
  }
  return moves;
}

function ownOsds({ scope, operation, deployments }: Request): Move[] | Refusal {
  const { node, deviceSet } = operation.spec.target;
  const moves: Move[] = [];
  for (const deployment of deployments) {
    const record = recordOf(deployment);
    if (!record || record.deviceSet !== deviceSet || (node !== undefined && record.node !== node)) continue;
    const notes = deployment.metadata.annotations;
    const image = deployment.spec.template.spec.containers[0].image ?? '';
    if (annotations.heldBy in notes || annotations.readyForSwap in notes)
      return refusal(
        'AlreadyHeld',
        `osd.${record.id} is being replaced or removed, and Rook would undo that. Let it finish.`,
      );
    if (record.claims?.data.includes('.'))
      return refusal(
        'CannotReproduce',
        `Rook cannot run osd.${record.id}: it names volumes after claims, and ${record.claims.data} has a dot. Add a device set to the CephCluster, and then remove this one with "spirula remove --device-set".`,
      );
    const rookImage = String(dig(scope.rook?.spec, 'cephVersion', 'image'));
    if (image !== rookImage)
      return refusal(
        'ImageDiffers',
        `osd.${record.id} runs ${image}, and Rook would give it ${rookImage}, which may be older. Make them the same.`,
      );
    const keyTrouble =
      misplacedLuksKey(scope.settings, [record]) ??
      overdueCephxKey(scope.settings, record.id, keyGenerationIn(recordedHashesOf(deployment)));
    if (keyTrouble) return keyTrouble;
    moves.push({ ...record, image });
  }
  if (moves.length > 0) return moves.toSorted((a, b) => a.id - b.id);
  return refusal('NothingToDo', `The OsdCluster ${scope.name} runs no OSD for ${wholeTarget(operation)}.`);
}

function takenAlready({ operation: { metadata }, operations }: Request, moves: Move[]): Refusal | undefined {
  const rival = operations.find(
    (other) =>
      other.metadata.uid !== metadata.uid &&
      (other.status.moves ?? other.status.osds) &&
      !isFinal(other.status.phase) &&
      moves.some(({ id }) => osdIdsOf(other).includes(id)),
  );
  return rival && refusal('AlreadyHeld', `The operation ${rival.metadata.name} already holds some of these OSDs.`);
}

/**
 * Refuses to adopt a node or device set that the OsdCluster's spec does not cover. An adopted node that the spec did
 * not name would at once be proposed for removal.
 */
function notInSpec({ scope: { settings }, operation, hosts }: Request): Refusal | undefined {
  const { node, deviceSet } = operation.spec.target;
  const host = hosts.find(({ name }) => name === node);
  const obstacle = host && nodeObstacle(settings, host);
  if (host) return obstacle && refusal(obstacle.reason, `${obstacle.message} ${obstacle.next}`);
  const set = settings.storage.deviceSets.find(({ name }) => name === deviceSet);
  if (!set) return refusal('NotInSpec', `The OsdCluster has no device set ${deviceSet}. Copy it from the CephCluster.`);
  return set.errors.length > 0 ? refusal('InvalidSpec', describeFindings(set.errors)) : undefined;
}

/**
 * Finds each OSD's disks by reading their labels on the node. The device paths that Rook recorded date from the OSD's
 * prepare, and may lead to other disks by now.
 */
function findDisks({ found }: Request, moves: Move[]): Move[] | Obstacle {
  const { node: name, hostname = '', claims } = moves[0] ?? {};
  if (claims || name === undefined) return moves;
  if (!found) return { kind: 'ask', for: 'disks', node: name, hostname };
  if (!Array.isArray(found)) return found;
  const complete: Move[] = [];
  for (const move of moves) {
    const { unsupported, ...disks } = found.find(({ uuid }) => uuid === move.uuid) ?? {
      unsupported: `no disk of ${name} has its label`,
    };
    if (unsupported !== undefined)
      return cannotAdopt(move.id, [
        { cause: unsupported, fix: `If a disk is missing or was copied, put that right. ${makeAnew}` },
      ]);
    complete.push({ ...move, ...disks });
  }
  return complete;
}

/** Returns what the handover must wait for. It begins only while Rook is idle and Ceph is healthy. */
function unrest({ map, activity }: Request, moves: Move[]): Obstacle | undefined {
  if (!activity) return { kind: 'ask', for: 'activity' };
  const { rookBusy, pgStates, pgs } = activity;
  if (rookBusy) return rookBusy;
  const unwell = moves.filter((move) => !map.osds.some((osd) => osd.uuid === move.uuid && osd.up && osd.in));
  if (unwell.length > 0)
    return stalled(
      'OsdDown',
      `${osdsAre(unwell.map(({ id }) => id))} down or out.`,
      'Repair or remove that first, with the tool that runs it.',
    );
  const stuck = pgs && neverClean(pgs.pg_stats, 'It begins only when every PG is active+clean');
  if (stuck) return stuck;
  return pgStates.every((state) => isClean(state))
    ? undefined
    : reconciling('NotClean', 'Some PGs are not active+clean.', 'It begins when they are.');
}
