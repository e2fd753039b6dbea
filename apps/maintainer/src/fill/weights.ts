import { type KeptOsd, osdNames, plural } from '@spirula/api';
import { lookUp, placed, poolsOf } from '@spirula/ceph';
import { enter, record } from '@spirula/controller';
import {
  comparerFor,
  decideBackfillFlag,
  dropPgUpmaps,
  isParkedWeight,
  pairsFor,
  pinsOf,
  redirectedBy,
  upmapsPerStep,
} from '@spirula/movement';
import { type FillStep, idsOf, type Reached } from './facts.ts';

/** Sets the weights and removes the pins. A cancel comes too late for this. */
export function giveWeights(facts: Reached, members: KeptOsd[]): FillStep {
  const {
    operation,
    osds: own,
    ceph: { map, crush },
  } = facts;
  const flag = decideBackfillFlag(operation.status, map, facts.now, operation.status.steeredAt !== undefined);
  if (flag) return flag;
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

  const { steps = [], forecast, redirected, steeredAt } = operation.status;
  const hasPlaced = steps.some(({ phase }) => phase === 'Filling');
  const message = [
    `${osdNames(idsOf(members))} ${members.length > 1 ? 'have their weights' : 'has its weight'}.`,
    hasPlaced ? `The data of ${plural(forecast?.pgs ?? 0, 'PG')} has moved, or is on its way.` : forecast?.message,
    ...(redirected
      ? [`Ceph's balancer may change the ${redirected.length} pg-upmap-items entries that keep PGs in place.`]
      : []),
  ];
  const leaving = idsOf(members).filter((id) => !idsOf(osds).includes(id));
  return (
    keepInPlace(facts, members, leaving) ??
    (steeredAt === undefined ? undefined : record({ steeredAt: undefined })) ??
    dropPgUpmaps(operation, map) ??
    enter('Completed', message.join(' '))
  );
}

/**
 * Gives a pg-upmap-items entry to each PG that would move again without its pin. If the fill has chosen the PGs itself,
 * each PG that the new weights would move gets one too.
 */
function keepInPlace(
  { operation: { status }, placements, ceph: { map } }: Reached,
  members: KeptOsd[],
  leaving: number[],
): FillStep | undefined {
  const pins = new Map(pinsOf(status, map).map(({ pgid, osds }) => [pgid, osds]));
  if (pins.size === 0 && status.steeredAt === undefined) return undefined;
  if (!placements)
    return {
      kind: 'ask',
      after: { crushWeights: members.map(({ id, weightBefore = 0 }) => ({ id, weight: weightBefore })) },
    };
  const [poolOf, differs, tried] = [poolsOf(map), comparerFor(map), redirectedBy(status)];
  const sent = new Set(status.pinned);
  const redirects = Iterator.from(placements.now).flatMap(([pgid, { raw }]) => {
    const pool = poolOf(pgid);
    // Ceph drops a pin as soon as CRUSH agrees with it, and such a PG is already where it belongs.
    const isSteered = sent.has(pgid) || map.pgUpmaps.has(pgid) || map.redirects.has(pgid);
    const staysAsItWas = status.steeredAt !== undefined && !isSteered;
    const wanted = pins.get(pgid) ?? (staysAsItWas ? placements.goal.get(pgid)?.raw : undefined);
    if (!pool || !wanted || tried.has(pgid)) return [];
    const isFit = placed(wanted).length === pool.size && !wanted.some((id) => leaving.includes(id));
    return isFit && (map.redirects.has(pgid) || differs(pgid, raw, wanted))
      ? [{ pgid, pairs: pairsFor(raw, wanted, pool) }]
      : [];
  });
  const next = redirects.take(upmapsPerStep).toArray();
  return next.length > 0 ? { kind: 'redirect', redirects: next } : undefined;
}
