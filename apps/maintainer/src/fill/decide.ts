import {
  isFinal,
  isPaused,
  type KeptOsd,
  osdNames,
  osdsAre,
  plural,
  someOf,
  targetRefusal,
  wantsCancel,
} from '@spirula/api';
import { hasState, lookUp, type Pg, placed, poolsOf } from '@spirula/ceph';
import { enter, record, refuse, stall, wait, waitFor } from '@spirula/controller';
import {
  comparerFor,
  dropPgUpmaps,
  forecastOfMove,
  isParkedWeight,
  limitOf,
  movingPgs,
  noUpmap,
  pinsOf,
  upmapsPerStep,
  weightForSize,
  withProgress,
} from '@spirula/movement';
import { awaitCluster, unknownCluster } from '../operation.ts';
import { claims, unclaimed } from '../unfilled.ts';
import type { FillFacts, FillStep } from './facts.ts';

// A fill gives parked OSDs (see parking.ts in libs/movement) their weights, all at once, so that the data moves once.
// Under a pace or a window it first sends a few PGs at a time to where CRUSH will put them, with pg-upmap entries.
// Setting the weights then moves nothing.

type Reached = FillFacts & Required<Pick<FillFacts, 'ceph' | 'cluster'>>;
type Statistics = Required<Reached['ceph']>['statistics'];

/** A node whose disks never become ready must not keep the others empty. */
const longestGatheringMs = 1_800_000;

const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);

const isTooFull = (pg: Pg): boolean => hasState(pg, 'backfill_toofull', 'recovery_toofull');

/** Returns the next step of a Fill operation. The function is pure. */
export function decideFill(facts: FillFacts): FillStep {
  const { operation, cluster, ceph } = facts;
  const { phase, kept, pinned } = operation.status;
  if (isFinal(phase) && !pinned) return { kind: 'done' };
  if (!cluster || !ceph) {
    if (pinned) return awaitCluster(operation);
    return wantsCancel(operation)
      ? enter('Cancelled', 'Cancelled, since its OsdCluster is gone.')
      : refuse(unknownCluster(operation));
  }
  const reached = { ...facts, cluster, ceph };
  if (isFinal(phase)) return dropPgUpmaps(operation, ceph.map) ?? { kind: 'done' };
  if (phase === 'Weighting') return giveWeights(reached, kept ?? []);
  if (wantsCancel(operation)) return cancel(reached);
  const misfit = targetRefusal(operation.spec);
  if (misfit) return refuse(misfit);
  if (!ceph.statistics)
    return wait('NoStatistics', 'Ceph has given no statistics.', 'Check that a manager is active.', 1000);

  const members = membersOf(reached, ceph.statistics);
  if (!Array.isArray(members)) return members;
  if (String(members.map(({ uuid }) => uuid)) !== String(kept?.map(({ uuid }) => uuid))) {
    const message = `${osdsAre(idsOf(members))} waiting to be filled.`;
    const fields = { kept: members, forecast: undefined };
    return { kind: 'admit', entry: enter(phase === 'Filling' ? phase : 'Pending', message, fields) };
  }
  return fill(reached, ceph.statistics, members);
}

function cancel({ operation, ceph }: Reached): FillStep {
  const { spec, status } = operation;
  const ids = status.kept ? idsOf(status.kept) : (spec.target.osds ?? []);
  const again = `spirula fill ${ids.map((id) => `osd.${id}`).join(' ')}`;
  return dropPgUpmaps(operation, ceph.map) ?? enter('Cancelled', `${osdsAre(ids)} not filled until "${again}".`);
}

/** Returns the OSDs that the operation fills by now, each with the weight that it is to get, or else the step to take. */
function membersOf(facts: Reached, { usage }: Statistics): KeptOsd[] | FillStep {
  const { operation, cluster, osds, ceph } = facts;
  const { metadata, spec, status } = operation;
  const { map, crush } = ceph;
  const { byUuid } = lookUp(map);
  const rivals = facts.operations.filter((other) => other.metadata.uid !== metadata.uid);
  const { osds: ids = [], uuids } = spec.target;
  const named = osds.filter(({ record: { id, uuid } }) => ids.includes(id) && (uuids?.includes(uuid) ?? true));

  if (!status.kept && !spec.gather) {
    const stranger = ids.find((id) => !named.some(({ record: own }) => own.id === id && byUuid.get(own.uuid)?.in));
    if (stranger !== undefined)
      return refuse({
        reason: 'NotOwned',
        message: `osd.${stranger} is out, or is not run by the OsdCluster ${spec.cluster}.`,
      });
    const holder = named.find(({ heldBy }) => heldBy !== undefined);
    if (holder)
      return wait(
        'WaitingForTurn',
        `The operation ${holder.heldBy} holds osd.${holder.record.id}.`,
        'This one begins after it.',
        2000,
      );
  }
  const isTaken = ({ record: own }: (typeof osds)[number]): boolean =>
    rivals.some(
      (other) => !isFinal(other.status.phase) && (other.status.kept ?? other.status.osds) && claims(other, own),
    );
  const own = status.kept
    ? osds.filter((osd) => status.kept?.some(({ uuid }) => uuid === osd.record.uuid))
    : named.filter((osd) => !isTaken(osd));
  // An OSD leaves the operation when it goes out, or when a replacement or a removal takes it.
  const staying = own.flatMap(({ record: { uuid }, heldBy }) => {
    const isLeaving = rivals.some(
      (other) => other.metadata.name === heldBy && other.status.osds?.some((osd) => osd.uuid === uuid),
    );
    return (!isLeaving && byUuid.get(uuid)?.in && byUuid.get(uuid)) || [];
  });
  const joining = spec.gather ? unclaimed(facts, map, crush).filter(({ id }) => !isPaused(cluster, id)) : [];
  const all = [...staying, ...joining].toSorted((a, b) => a.id - b.id);
  if (all.length === 0) return dropPgUpmaps(operation, map) ?? enter('Completed', 'No OSD is left for it to fill.');

  const down = all.filter(({ up }) => !up);
  if (down.length > 0)
    return wait(
      'OsdDown',
      `${osdsAre(idsOf(down))} down.`,
      'The fill goes on when Ceph sees that over, or has marked it out.',
    );
  const silent = all.filter(({ id }) => !usage.has(id));
  if (silent.length > 0)
    return wait(
      'NoStatistics',
      `Ceph has no statistics for ${osdNames(idsOf(silent))}.`,
      'They come within seconds.',
      1000,
    );
  return all.map(({ id, uuid, reweight }) => {
    const { node, initialWeight } = osds.find((osd) => osd.record.uuid === uuid)?.record ?? {};
    const present = crush.weightOf(id) ?? 0;
    // A refilled OSD has kept its CRUSH weight, and nothing lowers a weight unless the operation states one.
    const usual = isParkedWeight(reweight)
      ? present
      : Math.max(present, initialWeight || weightForSize(usage.get(id)?.total ?? 0));
    return status.kept?.find((one) => one.uuid === uuid) ?? { id, uuid, node, weight: spec.weight ?? usual };
  });
}

function fill(facts: Reached, { pgs, usage }: Statistics, members: KeptOsd[]): FillStep {
  const { now, operation, cluster, settings, placements, ceph } = facts;
  const { status } = operation;
  const { map } = ceph;
  const ids = idsOf(members);
  const ask: FillStep = {
    kind: 'ask',
    after: {
      in: ids.filter((id) => isParkedWeight(lookUp(map).byId.get(id)?.reweight)),
      crushWeights: members.map(({ id, weight = 0 }) => ({ id, weight })),
    },
  };
  if (!status.forecast) {
    if (!placements) return ask;
    const others = { names: [], osds: [] };
    return record({
      forecast: forecastOfMove({ osds: ids, map, pgs, usage, others, before: placements.now, after: placements.goal }),
    });
  }
  const paused = ids.find((id) => isPaused(cluster, id));
  if (paused !== undefined)
    return wait('Paused', `Automation is paused for osd.${paused}.`, 'Run "spirula resume".', 60_000);

  const [poolOf, differs] = [poolsOf(map), comparerFor(map)];
  const goalOf = ({ pgid }: Pg): number[] => placements?.goal.get(pgid)?.up ?? [];
  const upOf = ({ pgid }: Pg): number[] => placements?.now.get(pgid)?.up ?? [];
  const isWholeAtGoal = (pg: Pg): boolean => placed(goalOf(pg)).length === poolOf(pg.pgid)?.size;
  const pin = (some: Pg[]): FillStep =>
    status.phase === 'Filling'
      ? { kind: 'setPgUpmaps', pgUpmaps: some.map((pg) => ({ pgid: pg.pgid, osds: goalOf(pg) })) }
      : enter('Filling', `Filling ${osdNames(ids)}. ${status.forecast?.message}`);
  const weigh = enter('Weighting', `Giving ${osdNames(ids)} ${ids.length > 1 ? 'their weights' : 'its weight'}.`);
  const limit = limitOf(operation, settings, now);

  // Guard: a copy that is missing waits for no window.
  const lacking = pgs.pg_stats.filter((pg) => hasState(pg, 'undersized'));
  if (lacking.length > 0 && !placements) return ask;
  if (lacking.some(isTooFull)) return weigh;
  // A PG that lacks a copy only because an OSD is restarting does not need the new OSDs, and CRUSH's own choice shows that.
  const gains = ({ pgid }: Pg, set: 'raw' | 'up'): boolean =>
    placed(placements?.goal.get(pgid)?.[set] ?? []).length > placed(placements?.now.get(pgid)?.[set] ?? []).length;
  const urgent = lacking.filter((pg) => gains(pg, 'raw') && gains(pg, 'up'));
  if (urgent.length > 0) {
    const hasOthers = pgs.pg_stats.filter((pg) => differs(pg.pgid, upOf(pg), goalOf(pg))).length > urgent.length;
    const canHoldOthers = hasOthers && limit && map.allowsUpmap && urgent.every(isWholeAtGoal);
    return canHoldOthers ? pin(urgent.slice(0, upmapsPerStep)) : weigh;
  }

  const gathering = awaitOthers(facts);
  if (gathering) return gathering;
  if (!limit || (status.forecast.pgs === 0 && !status.pinned)) return weigh;
  if (limit.held) return { ...waitFor(limit.held, 20_000), fields: { progress: status.progress } };
  if (!map.allowsUpmap) return stall(noUpmap.reason, noUpmap.message, 'The fill then goes on.');

  // A PG that waits for room must not hold up the fill that makes room.
  const able = pgs.pg_stats.filter((pg) => !isTooFull(pg));
  const moving = new Set(movingPgs(status, map, able, status.pinned?.slice(-limit.pgs) ?? []));
  const { pgs: total, bytes } = status.forecast;
  const queued = Math.max(0, total - (status.pinned?.length ?? 0));
  const pacing = withProgress(
    { now, operation, settings, members, ceph: { map, pgs } },
    wait(
      'Pacing',
      `${plural(moving.size, 'PG')} moving, and about ${queued} waiting.`,
      `At most ${limit.pgs} move at once.`,
      1000,
    ),
    { pgs: queued, bytes: (queued * bytes) / (total || 1), moving: moving.size },
  );
  if (moving.size >= limit.pgs) return pacing;
  if (!placements) return ask;
  const own = new Set(pinsOf(status, map).map(({ pgid }) => pgid));
  const waiting = pgs.pg_stats.filter(
    (pg) =>
      !moving.has(pg) &&
      isWholeAtGoal(pg) &&
      differs(pg.pgid, upOf(pg), goalOf(pg)) &&
      (own.has(pg.pgid) || !map.pgUpmaps.has(pg.pgid)),
  );
  if (waiting.length > 0) return pin(waiting.slice(0, Math.min(limit.pgs - moving.size, upmapsPerStep)));
  if (moving.size > 0) return pacing;
  // The goal was worked out with the pins in place. One that has been overtaken by another change is removed now, at the pace.
  const overtaken = pinsOf(status, map).filter(
    ({ pgid, osds }) => !map.redirects.has(pgid) && differs(pgid, osds, placements.goal.get(pgid)?.raw),
  );
  const moved = overtaken
    .slice(0, Math.min(limit.pgs, upmapsPerStep))
    .map(({ pgid }) => ({ pgid, osds: placements.goal.get(pgid)?.raw ?? [] }));
  const valid = moved.filter(
    ({ pgid, osds }) => placed(osds).length === poolOf(pgid)?.size && osds.every((id) => lookUp(map).byId.get(id)?.up),
  );
  return valid.length > 0 ? { kind: 'setPgUpmaps', pgUpmaps: valid } : weigh;
}

/** Returns a wait while more new OSDs may be about to come. */
function awaitOthers({ now, operation, settings, preparing }: Reached): FillStep | undefined {
  const { metadata, spec, status } = operation;
  if (!spec.gather || spec.anyTime || status.phase !== 'Pending') return undefined;
  const next = `Then the data moves once for all of them. To begin now, run "spirula resume ${metadata.name} --now".`;
  if (preparing.length > 0 && now < Date.parse(metadata.creationTimestamp) + longestGatheringMs)
    return wait('Gathering', `More OSDs are being made, on ${someOf(preparing)}.`, next, 3000);
  const leftMs = Date.parse(status.steps?.at(-1)?.at ?? '') + settings.policy.fillDelaySeconds * 1000 - now;
  const message = `Waiting ${settings.policy.fillDelaySeconds} s for more new OSDs (policy.fillDelaySeconds).`;
  return leftMs > 0 ? wait('Gathering', message, next, Math.min(leftMs, 30_000)) : undefined;
}

/** Sets the weights and removes the pins. A cancel comes too late for this. */
function giveWeights({ operation, osds: own, ceph: { map, crush } }: Reached, members: KeptOsd[]): FillStep {
  const isHeldElsewhere = (uuid: string): boolean =>
    own.some((osd) => osd.record.uuid === uuid && osd.heldBy !== undefined);
  const osds = members.flatMap(({ uuid, weight = 0 }) => {
    const osd = lookUp(map).byUuid.get(uuid);
    return osd?.in && !isHeldElsewhere(uuid) ? [{ ...osd, weight }] : [];
  });
  // CRUSH rounds a weight down to a multiple of 1/65,536.
  const crushWeights = osds.filter(({ id, weight }) => Math.abs((crush.weightOf(id) ?? 0) - weight) > 2 ** -15);
  const reweights = idsOf(osds.filter(({ reweight }) => isParkedWeight(reweight)));
  if (crushWeights.length + reweights.length > 0)
    return { kind: 'weigh', crushWeights: crushWeights.map(({ id, weight }) => ({ id, weight })), reweights };
  const { steps = [], forecast } = operation.status;
  const wasPaced = steps.some(({ phase }) => phase === 'Filling');
  const message = `${osdNames(idsOf(members))} ${members.length > 1 ? 'have their weights' : 'has its weight'}.`;
  return (
    dropPgUpmaps(operation, map) ??
    enter('Completed', wasPaced ? `${message} The data has moved.` : `${message} ${forecast?.message}`)
  );
}
