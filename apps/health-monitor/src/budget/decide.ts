import { osdNames, osdsAre, someOf, type ReconcileStatus } from '@spirula/api';
import type { CephOsd, OsdMap } from '@spirula/ceph';
import type { Host } from '@spirula/disks';
import { activeReservations, describeOwner, type DisruptionReservation, holdsNoout } from '@spirula/disruptions';
import type { OwnOsd } from '../workloads.ts';

/** What the other OsdClusters on the same Ceph cluster are doing. */
export interface NeighbourFacts {
  reservations: DisruptionReservation[];
  /** Their OSDs that run on cordoned nodes, and so wait for a turn too. */
  cordoned: number[];
  /** Their OSDs whose pods their budgets leave out. */
  evictable: number[];
}

export interface BudgetFacts {
  now: number;
  map: OsdMap;
  osds: Pick<OwnOsd, 'osd' | 'node' | 'pods'>[];
  /** The OSDs whose pods are on their way out. */
  leaving: number[];
  reservations: DisruptionReservation[];
  neighbours: NeighbourFacts;
  /** The nodes that are cordoned, or that an autoscaler is about to drain. */
  cordoned: string[];
  maintenance: string[];
  /** No PG lacks a copy. */
  whole: boolean;
  /** A PG that will not get its copies back by itself, and the repair. */
  stuck?: ReconcileStatus;
  /** Pools on these OSDs that have no copy to spare. */
  fragile: string[];
  /** The failure domain that Rook is letting drain. */
  rookDrain?: string;
  domainOf(osd: number): string;
}

export interface Asking {
  node: string;
  osds: CephOsd[];
  /** It is in maintenance, or an OSD in its failure domain has gone, as the first does when a drain begins. */
  begun: boolean;
  /** What is in its way, apart from Ceph's own answer. */
  obstacle?: string;
}

/** The Cluster Autoscaler and Karpenter set these in place of a cordon. Karpenter before 1.0 sets the last. */
const removalTaints = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'karpenter.sh/disruption'];

export const isCordoned = ({ cordoned, taints }: Pick<Host, 'cordoned' | 'taints'>): boolean =>
  cordoned || taints.some(({ key }) => removalTaints.includes(key));

const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
const isDown = ({ up, fresh, destroyed }: CephOsd): boolean => !up && !fresh && !destroyed;

/** Whoever runs them. One that is also out has been recovered from, or is being, which `whole` tells. */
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

/** Why no drain may begin, if there is a reason. */
export function closedBecause(facts: BudgetFacts): string | undefined {
  if (facts.fragile.length > 0) return `the pool ${someOf(facts.fragile)} has no copy to spare`;
  return inTheWay(facts, () => true) ?? (facts.whole ? undefined : 'some PGs lack a copy');
}

/** The nodes with OSDs that are cordoned or in maintenance. A cordon alone reserves nothing, since it can last for months. */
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
  /** For OSDs that are down or leaving already, so that they get noout. */
  | { kind: 'cover'; node: string; osds: CephOsd[] }
  /** Each step is taken only if Ceph agrees. `grant` is for reservations that were made while a drain could begin. */
  | { kind: 'take' | 'grant'; node: string; osds: CephOsd[] };

/** What may be done next about drains, in order. Pure. */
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

/** The OSDs whose pods can be evicted whoever has the turn. The end of a cordon ends that at once. */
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
