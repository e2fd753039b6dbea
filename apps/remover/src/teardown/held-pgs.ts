import { isRemoval } from '@spirula/api';
import { hasEveryCopy, hasState, isOn, isServing, type OsdMap, type Pg, type PgReports } from '@spirula/ceph';
import { record } from '@spirula/controller';
import { type Held, idsOf } from '../facts.ts';
import { amend, type Step } from '../steps.ts';

// A drain waits only for the PGs that could need its OSDs. The reports alone do not say which those are, since a report
// may be from before its PG came to an OSD. So `status.heldPgs` also has the PGs that the OSD map leads to the OSDs.

/** Returns the PGs that have one of these OSDs in their report or in an upmap entry. */
export function pgsNaming(map: OsdMap, reports: PgReports | undefined, ids: number[]): string[] {
  const osds = new Set(ids);
  const pgids = new Set(reports?.pg_stats.filter((pg) => isOn(pg, osds)).map(({ pgid }) => pgid));
  for (const [pgid, pin] of map.pgUpmaps) if (pin.some((osd) => osds.has(osd))) pgids.add(pgid);
  for (const [pgid, pairs] of map.redirects) if (pairs.some(([, to]) => osds.has(to))) pgids.add(pgid);
  return [...pgids];
}

/** Records that the OSDs are out as of this epoch, together with every PG that they may have held until then. */
export function recordOut({ operation, members, ceph, homePgs }: Held): Step {
  const { spec, status } = operation;
  const known = members.filter(({ state }) => state !== 'Gone');
  if (!homePgs && known.length > 0) {
    const weights = known.map(({ id, targetOsd }) => ({ id, weight: targetOsd.before.crushWeight ?? 0 }));
    return { kind: 'ask', homeAfter: { in: idsOf(known), crushWeights: isRemoval(spec) ? weights : [] } };
  }
  // Guard: a PG is waited for although its report is from before it came to the OSD.
  const unreported = homePgs ?? [];
  const heldPgs = [
    ...new Set([...(status.heldPgs ?? []), ...pgsNaming(ceph.map, ceph.pgs, idsOf(known)), ...unreported]),
  ];
  return record({ ...amend(operation, idsOf(members), { outEpoch: ceph.map.epoch }), heldPgs, steering: undefined });
}

/**
 * Whether `status.heldPgs` may be incomplete. Once an OSD is out, without weight or gone, Ceph forgets the upmaps that led
 * to it, and reports soon cease to name one that is down.
 */
export const hasUnknownPast = ({ members }: Held): boolean =>
  members.some(
    ({ state, targetOsd: { before } }) => state !== 'Live' || !before.up || !before.in || before.crushWeight === 0,
  );

/**
 * Returns the reports of the PGs that could need the operation's OSDs: those that are on them or were, and any that is
 * inactive or has unfound objects, since what such a PG lacks may lie on any OSD. With `anyShort`, or if it is not known
 * which PGs the OSDs held, every PG that lacks a copy is among them.
 */
export function concerned(held: Held, anyShort = hasUnknownPast(held)): Pg[] {
  const { operation, members, ceph } = held;
  const own = new Set(operation.status.heldPgs);
  const osds = new Set(idsOf(members.filter(({ state }) => state !== 'Gone')));
  const mayNeedAnyOsd = (pg: Pg): boolean =>
    !(anyShort ? hasEveryCopy : isServing)(pg.state) ||
    pg.stat_sum.num_objects_unfound > 0 ||
    hasState(pg, 'recovery_unfound', 'backfill_unfound');
  return ceph.pgs?.pg_stats.filter((pg) => own.has(pg.pgid) || isOn(pg, osds) || mayNeedAnyOsd(pg)) ?? [];
}
