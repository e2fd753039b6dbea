// The state of a Ceph cluster with one replicated pool, as plain data, and where it places PGs.

export interface Osd {
  id: number;
  uuid: string;
  up: boolean;
  in: boolean;
  /** Ceph marked it out by itself, and marks it in again when it boots. */
  autoOut: boolean;
  fresh: boolean;
  destroyed: boolean;
  noout: boolean;
  upFrom: number;
  downAt: number;
  downSince?: number;
  /** The OSD's host in CRUSH, which it gets when it first boots. */
  host?: string;
  rack?: string;
  weight: number;
  /** The OSD's override weight, unless that is 1. */
  reweight?: number;
  boot?: { version: string; hostname: string; pod: string; namespace: string; container?: string };
}

export interface PgReport {
  state: string;
  up: number[];
  acting: number[];
  complete: number[];
  epoch: number;
}

export interface Pg {
  id: string;
  /** The truth: the uuids of the OSDs that have every acknowledged write. */
  holders: string[];
  /** When each copy that is being made will be whole. */
  filling: Record<string, number>;
  /** When each OSD last held the PG, by uuid. */
  lastHeld?: Record<string, number>;
  /** No copy of it is made until then. */
  heldUntil?: number;
  /** What the manager last heard. */
  report: PgReport;
}

export interface Cluster {
  fsid: string;
  epoch: number;
  /** By id. */
  osds: (Osd | undefined)[];
  /** With the rack of each. */
  hosts: Map<string, string | undefined>;
  pgs: Pg[];
  pins: Map<string, number[]>;
  /** The pg-upmap-items entries. */
  redirects: Map<string, [from: number, to: number][]>;
  /** The host and its OSD are drawn separately, as in CRUSH, so that a new disk brings PGs to its neighbours too. */
  shuffles?: boolean;
  /** Whether the pin of every PG with an odd number is dropped, as under a rule that Spirula cannot foresee. */
  dropsOddPins?: boolean;
  flags: Set<string>;
  blocklist: Map<string, number>;
  keys: Set<string>;
  balancer: boolean;
  domain: 'host' | 'rack';
}

export const [size, minSize] = [3, 2];
export const noUuid = '00000000-0000-0000-0000-000000000000';

export const osdsOf = ({ osds }: Pick<Cluster, 'osds'>): Osd[] => osds.filter((osd) => osd !== undefined);

function straw(pg: number, osd: number): number {
  let mixed = Math.imul(pg + 1, 0x9e3779b1) ^ Math.imul(osd + 1, 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0x297a2d39);
  return (mixed ^ (mixed >>> 16)) >>> 0;
}

export type Placed = Pick<Osd, 'id' | 'up' | 'in' | 'weight' | 'reweight' | 'host' | 'rack'>;

/** Like CRUSH, it moves only the PGs of an OSD that goes. `raw` has those that are down too. */
export function place(
  {
    osds,
    pins,
    redirects,
    domain,
    shuffles,
  }: Pick<Cluster, 'pins' | 'redirects' | 'domain' | 'shuffles'> & { osds: (Placed | undefined)[] },
  index: number,
): { raw: number[]; up: number[] } {
  const isUsable = (osd?: Placed): osd is Placed => osd?.host !== undefined && osd.in && osd.weight > 0;
  const best = new Map<string | undefined, { id: number; length: number }>();
  // As in CRUSH, the work for one PG hardly grows with the cluster: in a large one, it draws from a share of the OSDs.
  const stride = Math.ceil(osds.length / 256) || 1;
  for (let id = index % stride; id < osds.length; id += stride) {
    const osd = osds[id];
    // An OSD with next to no weight wins no draw, but upmaps can name it.
    if (!isUsable(osd) || osd.weight * (osd.reweight ?? 1) < 0.001) continue;
    const length = straw(index, osd.id);
    const rival = best.get(osd[domain]);
    const wins = !rival || (shuffles ? straw(~index, osd.id) > straw(~index, rival.id) : length > rival.length);
    best.set(osd[domain], { id: wins ? osd.id : rival.id, length: Math.max(length, rival?.length ?? 0) });
  }
  const raw = [...best.values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, size)
    .map(({ id }) => id);
  const pin = pins.get(pgId(index));
  const up = [...(pin?.every((id) => isUsable(osds[id])) ? pin : raw)];
  for (const [from, to] of redirects.get(pgId(index)) ?? [])
    if (up.includes(from) && !up.includes(to) && isUsable(osds[to])) up[up.indexOf(from)] = to;
  return { raw, up: up.filter((id) => osds[id]?.up) };
}

export const pgId = (index: number): string => `1.${index.toString(16)}`;

export function newCluster(fsid: string, domain: Cluster['domain'] = 'host'): Cluster {
  return {
    fsid,
    epoch: 1,
    osds: [],
    hosts: new Map(),
    pgs: [],
    pins: new Map(),
    redirects: new Map(),
    flags: new Set(),
    blocklist: new Map(),
    keys: new Set(),
    balancer: true,
    domain,
  };
}
