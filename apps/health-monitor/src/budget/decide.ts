import { osdNames, osdsAre, someOf, type Standing } from '@spirula/api';
import type { CephOsd, OsdMap } from '@spirula/ceph';
import type { Host } from '@spirula/disks';
import { draining, holdsNoout, type Place, standingPlaces } from '@spirula/service';
import type { OwnOsd } from '../workloads.ts';

/** What the other OsdClusters on the same Ceph cluster are doing. */
export interface NeighbourFacts {
  places: Place[];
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
  places: Place[];
  neighbours: NeighbourFacts;
  /** The nodes that are cordoned, or that an autoscaler is about to drain. */
  cordoned: string[];
  maintenance: string[];
  /** No PG lacks a copy. */
  whole: boolean;
  /** A PG that will not get its copies back by itself, and the repair. */
  stuck?: Standing;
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
  const places = standingPlaces([...facts.places, ...facts.neighbours.places], facts.map).filter(
    ({ id, reason }) => reason !== draining || isElsewhere(id),
  );
  const away = missing(facts).filter(({ id }) => isElsewhere(id));
  if (places[0]?.node !== undefined) return `${places[0].node} is being drained`;
  if (places[0]) return `${osdsAre(idsOf(places))} being stopped for ${places[0].reason}`;
  if (away.length > 0) return `${someOf(away.map(({ id }) => osdNames([id])))} ${away.length > 1 ? 'are' : 'is'} down`;
  return facts.rookDrain === undefined ? undefined : `Rook is letting ${facts.rookDrain} drain`;
}

/** Why no drain may begin, if there is a reason. */
export function closedBecause(facts: BudgetFacts): string | undefined {
  if (facts.fragile.length > 0) return `the pool ${someOf(facts.fragile)} has no copy to spare`;
  return inTheWay(facts, () => true) ?? (facts.whole ? undefined : 'some PGs lack a copy');
}

/** The nodes with OSDs that are cordoned or in maintenance. A cordon alone takes no place: it can last for months. */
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
  | { kind: 'leave'; places: Place[] }
  /** For OSDs that are down or leaving already, so that they get noout. */
  | { kind: 'cover'; node: string; osds: CephOsd[] }
  /** Each is taken if Ceph agrees. `grant` is for places that were taken while a drain could begin. */
  | { kind: 'take' | 'grant'; node: string; osds: CephOsd[] };

/** What may be done next about drains, in order. Pure. */
export function drainSteps(facts: BudgetFacts): DrainStep[] {
  const { map, leaving, places, now } = facts;
  const begun = askingNodes(facts).filter((asking) => asking.begun);
  const isRunning = ({ id, up }: CephOsd): boolean => up && !leaving.includes(id);
  const spent = places.filter((place) => {
    if (place.reason !== draining) return false;
    const osd = map.osds.find(({ uuid }) => uuid === place.uuid);
    const asking = begun.find(({ osds }) => osd && osds.includes(osd));
    if (!osd) return true;
    if (isRunning(osd)) return !asking || asking.obstacle !== undefined;
    // While its node is still cordoned the place stays, so that noout is not given a second time.
    return !holdsNoout(place, now) && !facts.cordoned.includes(place.node ?? '') && !asking;
  });
  if (spent.length > 0) return [{ kind: 'leave', places: spent }];

  const placeOf = ({ uuid }: CephOsd): Place | undefined => places.find((place) => place.uuid === uuid);
  return begun.flatMap(({ node, osds, obstacle }): DrainStep[] => {
    const running = obstacle === undefined ? osds.filter(isRunning) : [];
    const steps = [
      { kind: 'cover', node, osds: osds.filter((osd) => !isRunning(osd) && osd.in && !placeOf(osd)) },
      { kind: 'take', node, osds: running.filter((osd) => !placeOf(osd)) },
      {
        kind: 'grant',
        node,
        osds: running.filter((osd) => placeOf(osd)?.reason === draining && !placeOf(osd)?.granted),
      },
    ] as const;
    return steps.filter((step) => step.osds.length > 0);
  });
}

/** The OSDs whose pods can be evicted whoever has the turn. The end of a cordon ends that at once. */
export function exempt(facts: BudgetFacts): number[] {
  const { now, map, osds, places, neighbours, cordoned, maintenance } = facts;
  const nodes = new Set([...cordoned, ...maintenance]);
  // Two OsdClusters keep separate records, so each can have granted a drain before it saw the other's.
  const rivals = standingPlaces(neighbours.places, map);
  const isRivalled = ({ id }: Place): boolean =>
    rivals.some((rival) => facts.domainOf(rival.id) !== facts.domainOf(id));
  const granted = places.filter((place) => place.granted && !isRivalled(place));
  const mayGo = ({ uuid, noout }: CephOsd): boolean =>
    granted.some((place) => place.uuid === uuid && (noout || !holdsNoout(place, now)));
  return osds.filter(({ osd, node = '' }) => nodes.has(node) && (!osd.up || mayGo(osd))).map(({ osd }) => osd.id);
}
