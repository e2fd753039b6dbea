import { digestOf, formatBytes, type KeptOsd, osdNames, osdsAre, plural } from '@spirula/api';
import { hasEveryCopy, lookUp, poolsOf } from '@spirula/ceph';
import { enter, record, stall, waitFor } from '@spirula/controller';
import { isGone } from '@spirula/disks';
import {
  comparerFor,
  dropPgUpmaps,
  limitOf,
  pairsFor,
  type PgUpmap,
  pinsOf,
  type Redirect,
  redirectedBy,
  upmapsPerStep,
  weightForSize,
} from '@spirula/movement';
import { type Held, idsOf, type Member } from '../facts.ts';
import type { Step } from '../steps.ts';
import { freeSlots, hasAllCopies, noStatistics, park } from './pace.ts';
import { findSuccessors } from './successors.ts';

// A copy parks the old OSDs with their PGs pinned to them, and then rewrites each pin to name a new OSD instead. When
// all have arrived, the new OSDs take over the CRUSH weight. CRUSH would now shuffle PGs, because the ids differ, so
// pg-upmap-items entries keep them where they are. The old OSDs are then empty, and are removed like any others.

/** An OSD that is only down may be rebooting, perhaps because someone is putting in the new disk. */
function isDead({ state, osd, node, targetOsd: { disk } }: Member): boolean {
  return (
    state !== 'Live' ||
    (!osd?.up && (!osd?.in || (node !== undefined && disk !== undefined && isGone(node.status, disk))))
  );
}

/** Returns the next step of a copy. Returns undefined once it is over, or has given way to a drain. */
export function copyToSuccessors(held: Held): Step | undefined {
  const { operation, members, settings, now, ceph } = held;
  const { steering, copy = {} } = operation.status;
  const { successors, outcome } = copy;
  if (outcome) return outcome === 'Copied' ? useTheRest(held, successors ?? []) : undefined;
  if (successors && steering === 'Redirecting') return takeOver(held, successors);

  const dead = members.filter(isDead);
  if (dead.length > 0 && !(successors && steering === 'Pinned')) {
    const message = `${osdsAre(idsOf(dead))} dead, so Ceph recovers the data on the other OSDs, as in a drain.`;
    return enter('Draining', message, { copy: { ...copy, outcome: 'Drained' }, steering: undefined });
  }
  const { byUuid } = lookUp(ceph.map);
  const away = [
    ...(dead.length > 0 || hasAllCopies(held) ? [] : members.filter(({ osd }) => !osd?.up)),
    ...(successors ?? []).filter(({ uuid }) => !(byUuid.get(uuid)?.up && byUuid.get(uuid)?.in)),
  ];
  // The norebalance flag must not stay set during a wait, and a dead OSD's data must not wait for a successor.
  if (away.length > 0 && (steering === 'Pinning' || dead.length > 0)) return record({ steering: undefined });
  if (away.length > 0)
    return stall(
      'OsdDown',
      `${osdsAre(idsOf(away))} down or out.`,
      'The copy goes on when that is over. Or cancel it.',
      5000,
    );
  if (!ceph.usage) return noStatistics;
  if (!successors) return findSuccessors(held);

  const limit = (dead.length > 0 ? undefined : limitOf(operation, settings, now)) ?? { pgs: Infinity };
  if (limit.held && !steering) return waitFor(limit.held, 20_000);
  const parking = dead.length > 0 ? undefined : park(held);
  if (parking) return parking;

  const pins = pinsOf(operation.status, ceph.map);
  const queued = pins.filter(({ osds }) => osds.some((id) => idsOf(members).includes(id)));
  const differs = comparerFor(ceph.map);
  const acting = new Map(ceph.pgs?.pg_stats.map((pg) => [pg.pgid, pg.acting]));
  // A PG without a report here has every copy, and is on none of the old OSDs.
  const haveArrived =
    ceph.pgs?.unlisted.every(({ state }) => hasEveryCopy(state)) &&
    pins.every(({ pgid, osds }) => !differs(pgid, acting.get(pgid) ?? osds, osds));
  if (queued.length === 0 && (haveArrived || dead.length > 0))
    return record({ steering: 'Redirecting', steeredAt: new Date(now).toISOString() });
  const slots = freeSlots(held, limit, queued.length, []);
  if (typeof slots !== 'number') return slots;
  const pgUpmaps = toSuccessors(held, successors, pins, queued.slice(0, slots));
  // If a PG has more copies on the old OSDs than there are new OSDs, CRUSH must place it, as in a drain.
  const homeless = pgUpmaps.filter(({ osds }) => osds.some((id) => idsOf(members).includes(id)));
  return homeless.length > 0
    ? { kind: 'removePgUpmaps', pgids: homeless.map(({ pgid }) => pgid) }
    : { kind: 'setPgUpmaps', pgUpmaps };
}

/** Rewrites pins so that each copy on an old OSD goes to the new OSD that has the fewest PGs for its size. */
function toSuccessors({ members, ceph }: Held, successors: KeptOsd[], all: PgUpmap[], next: PgUpmap[]): PgUpmap[] {
  const loads = successors.map(({ id }) => ({
    id,
    size: ceph.usage?.get(id)?.total ?? 1,
    pgs: all.filter(({ osds }) => osds.includes(id)).length,
  }));
  return next.map(({ pgid, osds: old }) => {
    const osds = [...old];
    for (const [index, id] of old.entries()) {
      if (!idsOf(members).includes(id)) continue;
      const byLoad = loads.toSorted((a, b) => (a.pgs + 1) / a.size - (b.pgs + 1) / b.size);
      const chosen = byLoad.find((load) => !osds.includes(load.id));
      if (!chosen) continue;
      osds[index] = chosen.id;
      chosen.pgs++;
    }
    return { pgid, osds };
  });
}

function takeOver(held: Held, successors: KeptOsd[]): Step {
  const { operation, members, ceph, placements } = held;
  const { copy = {} } = operation.status;
  const isLight = ({ id, weight = 0 }: KeptOsd): boolean => (ceph.crush?.weightOf(id) ?? weight) < weight / 2;
  const weights = [
    ...successors.filter(isLight).map(({ id, weight = 0 }) => ({ id, weight })),
    ...members.filter(({ id }) => ceph.crush?.weightOf(id)).map(({ id }) => ({ id, weight: 0 })),
  ];
  if (weights.length > 0) return { kind: 'weigh', weights };
  const inside = members.filter(({ osd }) => osd?.in);
  if (inside.length > 0) return { kind: 'reweight', weights: inside.map(({ id }) => ({ id, weight: 0 })) };
  if (!ceph.pgs) return noStatistics;
  if (!placements) {
    const old = members.map(({ id, targetOsd }) => ({ id, weight: targetOsd.before.crushWeight ?? 0 }));
    return { kind: 'ask', undone: { crushWeights: [...old, ...successors.map(({ id }) => ({ id, weight: 0 }))] } };
  }
  const redirects = redirectsFor(held, placements).slice(0, upmapsPerStep);
  if (redirects.length > 0) return { kind: 'redirect', redirects };
  const bytes = formatBytes(operation.status.forecast?.bytes ?? 0);
  const message = `The data (${bytes}) has gone to ${osdNames(idsOf(successors))}. ${plural(operation.status.redirected?.length ?? 0, 'PG')} stay in place by pg-upmap-items entries, which Ceph's balancer may change.`;
  return (
    dropPgUpmaps(operation, ceph.map) ??
    enter('Draining', message, { copy: { ...copy, outcome: 'Copied' }, steering: undefined })
  );
}

/** Returns the entries that are still missing for the PGs to stay where they are, now that the weights have changed. */
function redirectsFor(
  { operation: { status }, members, ceph }: Held,
  { now, before, pgs }: Required<Held>['placements'],
): Redirect[] {
  const { map } = ceph;
  const [poolOf, differs] = [poolsOf(map), comparerFor(map)];
  const pins = new Map(pinsOf(status, map).map(({ pgid, osds }) => [pgid, osds]));
  const tried = redirectedBy(status);
  return pgs.flatMap(({ pgid, state, acting }) => {
    const [pool, is, was] = [poolOf(pgid), now.get(pgid), before.get(pgid)];
    if (!pool || !is || !was || tried.has(pgid)) return [];
    const canStay = hasEveryCopy(state) && !acting.some((id) => idsOf(members).includes(id));
    const wouldMove = differs(pgid, was.raw, is.raw) && differs(pgid, acting, is.up);
    const wanted = pins.get(pgid) ?? (canStay && wouldMove ? acting : undefined);
    return wanted ? [{ pgid, pairs: pairsFor(is.raw, wanted, pool) }] : [];
  });
}

/** The new OSDs have taken over only the weight of the old ones. If they are larger, a Fill gives them the rest. */
function useTheRest({ operation: { metadata, status }, ceph }: Held, successors: KeptOsd[]): Step | undefined {
  const osds = successors.filter(
    ({ id, weight = 0 }) => weightForSize(ceph.usage?.get(id)?.total ?? 0) > weight * 1.05,
  );
  if (osds.length === 0 || status.copy?.fill !== undefined) return undefined;
  const name = `fill-osd-${osds[0]?.id}-${digestOf(metadata.uid).slice(0, 8)}`;
  return { kind: 'requestFill', name, osds, fields: { copy: { ...status.copy, fill: name } } };
}
