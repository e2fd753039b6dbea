import {
  isCopy,
  isFinal,
  isIrreversible,
  isRemoval,
  type OsdOperation,
  type ReconcileStatus,
  wantsCancel,
} from '@spirula/api';
import { type Age, blockersOf, blocksCleaning, type Ceph, type CephOsd, type OsdMap } from '@spirula/ceph';
import { type DisruptionReservation, type Evictions, ofOperation } from '@spirula/disruptions';
import { blockerOfStop, unguarded } from '@spirula/disruptions/stopping';
import { latestOf, type Limit } from '@spirula/movement';
import { awaitsCleanPgs } from '../cluster-flags.ts';
import { type CephFacts, idsOf } from '../facts.ts';
import { isOnHold } from '../pause.ts';

interface Circumstances {
  evictions?: Evictions;
  limit?: Limit;
  age: Age;
}

/**
 * Asks Ceph for the facts that the operation's phase needs. Once an operation has begun, the OSD map is read last, so
 * that each OSD's uuid is checked just before any action.
 */
export async function askCeph(
  ceph: Ceph,
  operation: OsdOperation,
  ids: number[],
  reservations: DisruptionReservation[],
  circumstances: Circumstances,
): Promise<CephFacts> {
  const { evictions, limit, age } = circumstances;
  const { spec, status } = operation;
  const { phase, osds: targetOsds } = status;
  const first = await ceph.osdMap(age);
  if (isFinal(phase) || (isOnHold(operation) && phase !== 'Draining')) return { map: first };

  const osds = first.osds.filter(({ id }) => ids.includes(id));
  const isOld = (uuid: string): boolean => targetOsds?.some((targetOsd) => targetOsd.uuid === uuid) ?? false;
  const remaining = osds.filter(
    ({ destroyed, uuid, fresh }) => !destroyed && (isOld(uuid) || (fresh && !isRemoval(spec))),
  );
  const sized = targetOsds ? osds.filter(({ uuid, up }) => up && !isOld(uuid) && !isRemoval(spec)) : osds;
  // A cancel must work without a manager, and only the manager has statistics.
  const cancelling = wantsCancel(operation) && status.cancelRefused === undefined;
  const gated = isIrreversible(phase) ? remaining.some((osd) => !osd.in) : remaining.every((osd) => !osd.in);
  const isSteered = (limit !== undefined || status.copy?.successors !== undefined) && phase === 'Draining';
  const judging = targetOsds && !cancelling && (gated || isSteered);
  const stopping = idsOf(reservations.filter(ofOperation(operation.metadata.name)));
  const isRefused = awaitsCleanPgs(operation) && !cancelling;
  // A proposed removal waits for clean PGs, and names any PG that will never be clean.
  const awaitsClean = !targetOsds && spec.proposed && isRemoval(spec);
  const stuck = awaitsClean && (await ceph.status()).pgStates.some(({ state_name }) => blocksCleaning(state_name));
  const mayStop = async (seen: Evictions): Promise<ReconcileStatus | undefined> =>
    unguarded(reservations, seen, first) ??
    blockerOfStop(stopping, { ceph, map: first, reservations, leaving: seen.leaving });
  const asking = judging && evictions && stopping.length > 0;
  const troubled = async (): Promise<Partial<CephFacts>> => ({ pgs: await ceph.pgs.select(first, { age }) });
  const own = osds.filter(({ uuid, destroyed }) => destroyed || isOld(uuid));

  const [crush, sizes, reports, blocker, usage, isBalancerOn] = await Promise.all([
    isRemoval(spec) || sized.length > 0 || isSteered ? ceph.crush(first) : undefined,
    Promise.all(sized.map(async ({ id }) => [id, await ceph.sizeOf(id)] as const)),
    judging
      ? askAboutPgs(ceph, first, operation, { own, remaining }, circumstances)
      : stuck || isRefused
        ? troubled()
        : undefined,
    asking ? mayStop(evictions) : undefined,
    isCopy(spec) && !cancelling && (!targetOsds || phase === 'Draining') ? ceph.usage(age) : undefined,
    isRefused ? ceph.isBalancerOn() : undefined,
  ]);
  const known = new Map(sizes.flatMap(([id, size]) => (size === undefined ? [] : [[id, size]])));
  const map = targetOsds && (crush || reports) ? await ceph.osdMap(age) : first;
  return { map, crush, sizes: known, ...reports, okToStop: asking && !blocker, blocker, usage, isBalancerOn };
}

/** Asks what the PGs say of the operation's OSDs. `remaining` are those of them that it has yet to destroy. */
async function askAboutPgs(
  ceph: Ceph,
  map: OsdMap,
  { spec, status }: OsdOperation,
  { own, remaining }: Record<'own' | 'remaining', CephOsd[]>,
  { limit, age }: Circumstances,
): Promise<Pick<CephFacts, 'pgs' | 'safeToDestroy' | 'notYetOff'>> {
  const { osds = [], heldPgs, steering } = status;
  const safeToDestroy = remaining.length === 0 ? 'Safe' : await ceph.safeToDestroy(...idsOf(remaining));
  const since = Math.max(...osds.flatMap(({ outEpoch }) => outEpoch ?? []));
  const isDue = heldPgs && Number.isFinite(since) && safeToDestroy !== 'Named';
  // Nothing says which PGs an OSD held that was purged by hand, so every PG must have reported before its disk is wiped.
  const isPurged = own.length < osds.length && !isIrreversible(status.phase);
  const isBehind = isDue && isPurged && (await ceph.pgs.osdsBehind(map, since)).length > 0;
  const notYetOff = isDue && !isBehind ? await ceph.pgs.notYetOff(map, heldPgs, idsOf(own), since) : undefined;
  const latest = steering && limit?.pgs ? latestOf(status, map).slice(-limit.pgs) : [];
  const selection = { on: idsOf(own.filter(({ up }) => up)), named: latest, moving: steering !== undefined, age };
  const pgs = await ceph.pgs.select(map, selection);
  // Going ahead without a drain takes a count of the copies of every PG that the OSDs held, unless one of those that are
  // reported already forbids it.
  const mayBeForced = spec.acceptDegraded && blockersOf(map, pgs.pg_stats, idsOf(own), since).length === 0;
  return {
    pgs: mayBeForced ? await ceph.pgs.select(map, { ...selection, named: heldPgs }) : pgs,
    safeToDestroy,
    notYetOff,
  };
}
