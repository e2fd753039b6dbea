import { identifyDisk, osdNames, type OsdRecord } from '@spirula/api';
import { enter, stall, wait } from '@spirula/controller';
import { isParkedWeight } from '@spirula/movement';
import { type Held, idsOf, type Member } from '../facts.ts';
import { amend, foremost, type Step } from '../steps.ts';
import { replacementProgressOf } from './replacement-progress.ts';
import { wipeRemark } from './purge.ts';
import { wipeReturnedDisk } from './wipe.ts';

/**
 * How far the replacement of one OSD id has come. If `phase` is absent, `step` is taken in whatever phase the operation
 * is. If `step` is absent, the new OSD is up and in.
 */
interface Stage {
  phase?: 'ReadyForSwap' | 'Provisioning';
  /** The message that is recorded when the operation enters `phase`. */
  event?: string;
  step?: Step;
}

/**
 * Returns the next step from the destroy until every id is back on a new disk. The provisioner prepares and starts the
 * new OSDs, and this function follows its progress.
 */
export function followSwap(held: Held): Step {
  const { operation, members } = held;
  const stages = members.map((member) => (member.workload?.readyForSwap ? awaitDisk : awaitReturn)(held, member));
  const urgent = foremost(stages.map(({ phase, step }) => (phase ? undefined : step)));
  if (urgent) return urgent;

  const phase = stages.some((stage) => stage.phase === 'ReadyForSwap') ? 'ReadyForSwap' : 'Provisioning';
  const current = stages.filter((stage) => stage.phase === phase);
  if (operation.status.phase !== phase) {
    const ids = idsOf(members.filter((_, index) => stages[index]?.phase === phase));
    const kept = `${osdNames(ids)} ${ids.length > 1 ? 'are destroyed, and their ids are' : 'is destroyed, and its id is'} kept.`;
    return enter(
      phase,
      [...(phase === 'ReadyForSwap' ? [kept] : []), ...new Set(current.map(({ event }) => event))].join(' '),
    );
  }
  return foremost(current.map(({ step }) => step)) ?? complete(held);
}

function awaitDisk(held: Held, member: Member): Stage {
  const { id, osd, state } = member;
  const { swap, lastingSwap, hint, preparing, failure, failed } = replacementProgressOf(held, member);
  if (state !== 'Destroyed' && osd && failed.includes(osd.uuid)) return { step: freeId(held, member) };
  if (preparing) {
    const step = wait('Preparing', preparing.message, `Then osd.${id} is started.`);
    return { phase: 'Provisioning', event: `Preparing ${preparing.what} as osd.${id}.`, step };
  }
  // The operation stalls and does not fail, because the facts also look like this when the OsdNode was read just before
  // a prepare was recorded.
  if (state !== 'Destroyed') {
    const message = `Something else has taken the id of osd.${id}, with the uuid ${osd?.uuid}.`;
    return { step: stall('IdTaken', message, 'Destroy that OSD, or delete this operation.', 2000) };
  }
  const wiping = wipeReturnedDisk(held, member);
  if (wiping) return { step: wiping };
  return {
    phase: 'ReadyForSwap',
    event: lastingSwap,
    step: failure ?? notTakenAgain(held, member) ?? wait('WaitingForDisk', swap, hint, 60_000),
  };
}

/** The node's status may lag behind a wipe by this much. */
const inventoryLagMs = 50_000;

/** Returns a stall if the provisioner passes over the wiped disk of a rebuild. */
function notTakenAgain({ now, operation }: Held, { id, targetOsd, node }: Member): Step | undefined {
  const { fate, disk } = targetOsd;
  const row = node?.status.disks?.find((one) => one.id === disk?.id);
  const waitedMs = now - Date.parse(operation.status.steps?.at(-1)?.at ?? '');
  if (fate !== 'Rebuild' || row?.use !== 'skip' || !(waitedMs > inventoryLagMs)) return undefined;
  const message = `The disk of osd.${id} is not taken again: ${row.reason.replace(/\.$/, '')}.`;
  return stall('NotRebuildable', message, `Correct that, or run "spirula remove osd.${id}" to give the id up.`);
}

/** Frees an id that a prepare took before it failed. The OSD that it made never ran, so destroying it loses nothing. */
function freeId({ operation: { spec, status }, ceph }: Held, { id, osd }: Member): Step {
  if (!osd?.fresh || osd.up)
    return enter('Failed', `osd.${id} was started by hand from a failed prepare, so it is left alone.`);
  if (osd.in) return { kind: 'mark', ids: [id], state: 'out' };
  const isListed = ceph.safeToDestroy === 'Safe';
  if (!isListed && !spec.acceptDegraded) {
    const next = 'Ceph frees it once all PGs are clean. If they cannot be, repeat the command with --accept-degraded.';
    return wait('NotSafeToDestroy', `A failed prepare holds the id of osd.${id}.`, next, 1000);
  }
  if (status.phase === 'Destroying') return { kind: 'destroy', id, force: !isListed };
  return enter('Destroying', `Freeing the id of osd.${id} from the failed prepare ${osd.uuid}, which never ran.`);
}

const backingOf = (record?: OsdRecord): string =>
  record?.disk ? identifyDisk(record.disk) : `the claim ${record?.claims?.data}`;

function awaitReturn(held: Held, member: Member): Stage {
  const { id, osd, workload } = member;
  const { record, podTrouble } = workload ?? {};
  if (!osd || osd.uuid !== record?.uuid)
    return {
      step: enter('Failed', `The new osd.${id} (uuid ${record?.uuid}) was removed from Ceph by something else.`),
    };
  const stage = { phase: 'Provisioning', event: `Starting osd.${id} on ${backingOf(record)}.` } as const;
  if (!osd.up && podTrouble !== undefined) {
    const next = 'Fix that, or delete this operation and replace it again.';
    return { ...stage, step: stall('OsdNotStarting', `The new osd.${id} does not start: ${podTrouble}`, next) };
  }
  if (!osd.up) {
    const message = `Waiting for osd.${id} to come up on ${backingOf(record)}.`;
    return { ...stage, step: wait('OsdStarting', message, 'Then the operation is complete.') };
  }
  const weight = newWeightOf(held, member);
  // A new weight moves data too, so the Fill of a parked OSD takes care of it.
  if (weight !== undefined && isParkedWeight(osd.reweight)) {
    const name = `fill-osd-${id}-${osd.uuid.slice(0, 8)}`;
    const fields = amend(held.operation, [id], { fill: name });
    return member.targetOsd.fill ? stage : { step: { kind: 'requestFill', name, osds: [osd], weight, fields } };
  }
  if (weight !== undefined) return { step: { kind: 'weigh', weights: [{ id, weight }] } };
  return osd.in ? stage : { step: { kind: 'mark', ids: [id], state: 'in' } };
}

/**
 * Returns the CRUSH weight for a new disk of another size: the old weight, scaled by the ratio of the sizes. Returns
 * undefined if the size is about the same, if the spec states a weight, or if someone has changed the weight.
 */
function newWeightOf({ ceph }: Held, { id, targetOsd, workload }: Member): number | undefined {
  const { crushWeight } = targetOsd.before;
  const ratio = (ceph.sizes?.get(id) ?? NaN) / (targetOsd.sizeBytes ?? NaN);
  if (!crushWeight || !(Math.abs(ratio - 1) > 0.01) || workload?.record.initialWeight !== undefined) return undefined;
  // CRUSH stores a weight in units of 1/65,536.
  const weight = Math.round(crushWeight * ratio * 2 ** 16) / 2 ** 16;
  return ceph.crush?.weightOf(id) === crushWeight && weight !== crushWeight ? weight : undefined;
}

function complete({ members }: Held): Step {
  const said = members.map(
    ({ id, workload }) =>
      `osd.${id} is up and in on ${backingOf(workload?.record)}, with the uuid ${workload?.record.uuid}.`,
  );
  const osds = members.map(({ targetOsd, workload }) => ({
    ...targetOsd,
    newUuid: workload?.record.uuid,
    newDisk: workload?.record.disk,
  }));
  const data = `${members.length > 1 ? 'their' : 'its'} data back`;
  const isHeldBack = members.some(({ osd }) => isParkedWeight(osd?.reweight));
  const back = isHeldBack
    ? `A Fill operation moves ${data}, at the policy's pace and hours.`
    : `Ceph is moving ${data}.`;
  const unwiped = members.flatMap(({ targetOsd }) =>
    targetOsd.wipe?.message === undefined ? [] : wipeRemark(targetOsd),
  );
  return enter('Completed', [...said, back, ...unwiped].join(' '), { osds });
}
