import { osdNames, osdsAre, someOf, type ReconcileStatus } from '@spirula/api';
import type { CephOsd, OsdMap } from '@spirula/ceph';
import type { Host } from '@spirula/disks';
import { activeReservations, describeOwner, type DisruptionReservation, holdsNoout } from '@spirula/disruptions';
import type { OwnOsd } from '../workloads.ts';

/** What the other OsdClusters on the same Ceph cluster are doing. */
export interface NeighbourFacts {
  reservations: DisruptionReservation[];
  /** The neighbours' OSDs that run on cordoned nodes, and so also wait for a turn to be drained. */
  cordoned: number[];
  /** The neighbours' OSDs whose pods may be evicted, because their disruption budgets leave those pods out. */
  evictable: number[];
}

export interface BudgetFacts {
  now: number;
  map: OsdMap;
  osds: Pick<OwnOsd, 'osd' | 'node' | 'pods'>[];
  /**
   * The OSDs whose pods are being evicted, deleted or started, or that a neighbour has reserved in order to stop them.
   */
  leaving: number[];
  reservations: DisruptionReservation[];
  neighbours: NeighbourFacts;
  /** The nodes that are cordoned, or that an autoscaler is about to drain. */
  cordoned: string[];
  maintenance: string[];
  /** Whether every PG has all of its copies. */
  whole: boolean;
  /** The status that names a PG which will not get its copies back by itself, and says how to repair it. */
  stuck?: ReconcileStatus;
  /** The names of the pools that use these OSDs and have no copy to spare. */
  fragile: string[];
  /** The failure domain that Rook is letting drain. */
  rookDrain?: string;
  domainOf(osd: number): string;
}

export interface Asking {
  node: string;
  osds: CephOsd[];
  /**
   * Whether the node's drain has begun: the node is in maintenance, or an OSD in its failure domain is down or leaving,
   * as the first OSD to be evicted is.
   */
  begun: boolean;
  /** The reason why the node may not be drained now, apart from Ceph's own answer. */
  obstacle?: string;
}

/**
 * The Cluster Autoscaler and Karpenter set these taints in place of a cordon. Karpenter before 1.0 sets the last one.
 */
const removalTaints = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'karpenter.sh/disruption'];

export const isCordoned = ({ cordoned, taints }: Pick<Host, 'cordoned' | 'taints'>): boolean =>
  cordoned || taints.some(({ key }) => removalTaints.includes(key));

const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
const isDown = ({ up, fresh, destroyed }: CephOsd): boolean => !up && !fresh && !destroyed;

/**
 * Returns the OSDs that are in, but down or leaving, whichever tool runs them. An OSD that is also out is not listed:
 * Ceph has recovered its data or is doing so, and `whole` says which.
 */
export function missing({ map, leaving }: BudgetFacts): CephOsd[] {
  const going = new Set(leaving);
  return map.osds.filter((osd) => osd.in && (isDown(osd) || (osd.up && going.has(osd.id))));
}

function inTheWay(facts: BudgetFacts, isElsewhere: (osd: number) => boolean): string | undefined {
  const reservations = activeReservations([...facts.reservations, ...facts.neighbours.reservations], facts.map).filter(
    ({ id, owner }) => owner !== 'NodeDrain' || isElsewhere(id),
  );
  const away = missing(facts).filter(({ id }) => isElsewhere(id));
  if (reservations[0]?.node !== undefined) return `${reservations[0].node} is being drained`;
  if (reservations[0])
    return `${osdsAre(idsOf(reservations))} being stopped for ${describeOwner(reservations[0].owner)}`;
  if (away.length > 0) return `${someOf(away.map(({ id }) => osdNames([id])))} ${away.length > 1 ? 'are' : 'is'} down`;
  return facts.rookDrain === undefined ? undefined : `Rook is letting ${facts.rookDrain} drain`;
}

/** Returns the reason why no node drain may begin, if there is one. */
export function closedBecause(facts: BudgetFacts): string | undefined {
  if (facts.fragile.length > 0) return `the pool ${someOf(facts.fragile)} has no copy to spare`;
  return inTheWay(facts, () => true) ?? (facts.whole ? undefined : 'some PGs lack a copy');
}

/**
 * Returns the nodes that have OSDs and are cordoned or in maintenance. A cordon alone reserves nothing, since it can
 * last for months.
 */
export function askingNodes(facts: BudgetFacts): Asking[] {
  const { map, whole, maintenance } = facts;
  const gone = [...missing(facts), ...(whole ? [] : map.osds.filter(isDown))];
  return [...new Set([...maintenance, ...facts.cordoned])].flatMap((node) => {
    const osds = facts.osds.filter((own) => own.node === node && !own.osd.fresh).map(({ osd }) => osd);
    if (osds.length === 0) return [];
    const domains = new Set(osds.map(({ id }) => facts.domainOf(id)));
    const isNear = (id: number): boolean => domains.has(facts.domainOf(id));
    const begun = maintenance.includes(node) || gone.some(({ id }) => isNear(id));
    return [{ node, osds, begun, obstacle: inTheWay(facts, (id) => !isNear(id)) }];
  });
}

export type DrainStep =
  | { kind: 'leave'; reservations: DisruptionReservation[] }
  /** `cover` reserves OSDs that are already down or leaving, so that they get noout. */
  | { kind: 'cover'; node: string; osds: CephOsd[] }
  /**
   * `take` reserves running OSDs. `grant` allows the eviction of OSDs that were reserved while the budget still let a
   * drain begin. Each is done only if Ceph agrees.
   */
  | { kind: 'take' | 'grant'; node: string; osds: CephOsd[] };

/** Returns the steps that may be taken next for node drains, in order. The function is pure. */
export function drainSteps(facts: BudgetFacts): DrainStep[] {
  const { map, leaving, reservations, now } = facts;
  const begun = askingNodes(facts).filter((asking) => asking.begun);
  const isRunning = ({ id, up }: CephOsd): boolean => up && !leaving.includes(id);
  const spent = reservations.filter((reservation) => {
    if (reservation.owner !== 'NodeDrain') return false;
    const osd = map.osds.find(({ uuid }) => uuid === reservation.uuid);
    const asking = begun.find(({ osds }) => osd && osds.includes(osd));
    if (!osd) return true;
    if (isRunning(osd)) return !asking || asking.obstacle !== undefined;
    // A reservation stays while its node is still cordoned, so that noout is not given a second time.
    return !holdsNoout(reservation, now) && !facts.cordoned.includes(reservation.node ?? '') && !asking;
  });
  if (spent.length > 0) return [{ kind: 'leave', reservations: spent }];

  const reservationOf = ({ uuid }: CephOsd): DisruptionReservation | undefined =>
    reservations.find((reservation) => reservation.uuid === uuid);
  return begun.flatMap(({ node, osds, obstacle }): DrainStep[] => {
    const running = obstacle === undefined ? osds.filter(isRunning) : [];
    const steps = [
      { kind: 'cover', node, osds: osds.filter((osd) => !isRunning(osd) && osd.in && !reservationOf(osd)) },
      { kind: 'take', node, osds: running.filter((osd) => !reservationOf(osd)) },
      {
        kind: 'grant',
        node,
        osds: running.filter((osd) => reservationOf(osd)?.owner === 'NodeDrain' && !reservationOf(osd)?.granted),
      },
    ] as const;
    return steps.filter((step) => step.osds.length > 0);
  });
}

/**
 * Returns the OSDs whose pods may be evicted whichever failure domain has the turn. An OSD loses this exemption as soon
 * as its node is neither cordoned nor in maintenance.
 */
export function exempt(facts: BudgetFacts): number[] {
  const { now, map, osds, reservations, neighbours, cordoned, maintenance } = facts;
  const nodes = new Set([...cordoned, ...maintenance]);
  // Two OsdClusters keep separate records, so each can have granted a drain before it saw the other's.
  const rivals = activeReservations(neighbours.reservations, map);
  const isRivalled = ({ id }: DisruptionReservation): boolean =>
    rivals.some((rival) => facts.domainOf(rival.id) !== facts.domainOf(id));
  const granted = reservations.filter((reservation) => reservation.granted && !isRivalled(reservation));
  const mayGo = ({ uuid, noout }: CephOsd): boolean =>
    granted.some((reservation) => reservation.uuid === uuid && (noout || !holdsNoout(reservation, now)));
  return osds.filter(({ osd, node = '' }) => nodes.has(node) && (!osd.up || mayGo(osd))).map(({ osd }) => osd.id);
}
