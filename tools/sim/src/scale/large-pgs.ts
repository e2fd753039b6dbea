import { type Placement, placementAfter } from '@spirula/ceph';
import type { CephModel } from '../models/ceph.ts';
import { osdsOf, type PgReport } from '../models/cluster.ts';
import { without } from './encoded-map.ts';

export interface LargePool {
  pool: number;
  size: number;
  min_size: number;
  pg_num: number;
  /** Ceph's 3 stands for an erasure-coded pool. */
  type: number;
}

/** The most OSDs that a PG has. */
const width = 6;
const noShard = 2 ** 31 - 1;

/**
 * The PGs of a cluster of real size, in arrays, and placed by the real osdmaptool. A PG's state follows from the OSDs that
 * hold it and those that should. Unlike the fault search's model, it knows no writes, so an OSD that restarts misses none.
 */
export class LargePgs {
  readonly pools: LargePool[];
  readonly count: number;
  /** The moves of a change of placement end one after the other within this time. */
  moveMs = 2000;
  /** The map that the placement was made from. */
  encoded: Promise<Buffer>;
  readonly #model: CephModel;
  readonly #base: Buffer;
  readonly #firsts: number[];
  readonly #wanted: Int32Array;
  readonly #holders: Int32Array;
  /** When each PG that is moving will have arrived, by its index. */
  readonly #arrivals = new Map<number, number>();
  #placedFor?: string;
  #isPlacing = false;
  #reportedEpoch = 0;
  #down = new Set<number>();
  #troubled?: number[];
  #drawn = 0;

  constructor(model: CephModel, base: Buffer, pools: LargePool[]) {
    this.#model = model;
    this.#base = base;
    this.encoded = Promise.resolve(base);
    this.pools = pools;
    this.#firsts = pools.map((_, at) => pools.slice(0, at).reduce((sum, { pg_num }) => sum + pg_num, 0));
    this.count = pools.reduce((sum, { pg_num }) => sum + pg_num, 0);
    this.#wanted = new Int32Array(this.count * width).fill(-1);
    this.#holders = new Int32Array(this.count * width).fill(-1);
  }

  /** Whether the PGs are where the OSDs' weights put them, apart from the few that the balancer moves. */
  isSettled(balancing: number): boolean {
    return this.#placedFor === this.#absent().name && !this.#isPlacing && this.#arrivals.size <= balancing;
  }

  /** Follows the model's OSDs, and lets the PGs whose time has come arrive. It is called whenever the monitors commit. */
  advance(): void {
    const { name, out, weightless } = this.#absent();
    if (name !== this.#placedFor && !this.#isPlacing) {
      [this.#placedFor, this.#isPlacing] = [name, true];
      this.encoded = without(this.#base, out, weightless);
      void this.encoded.then(async (map) => this.#place(await placementAfter(map, {}, false)));
    }
    const arrived = [...this.#arrivals].filter(([, at]) => at <= Date.now());
    for (const [index] of arrived) {
      this.#holders.set(this.#wanted.subarray(index * width, (index + 1) * width), index * width);
      this.#arrivals.delete(index);
    }
    // As in Ceph, a PG that arrives loses its pg_temp entry, which makes an epoch.
    if (arrived.length > 0) this.#model.changed();
    this.#down = new Set(osdsOf(this.#model.state).flatMap(({ id, up }) => (up ? [] : id)));
    this.#troubled = undefined;
    if (!this.#isPlacing) this.#reportedEpoch = this.#model.state.epoch;
  }

  /** Sets some PGs moving for a time, each from another OSD of the same host, as after a round of the balancer. */
  balance(pgs: number, ms: number): void {
    const { osds, balancer } = this.#model.state;
    if (!balancer || this.#isPlacing) return;
    const usable = osdsOf({ osds }).filter((osd) => osd.up && osd.in && osd.weight > 0.001 && !osd.reweight);
    const byHost = Map.groupBy(usable, ({ host }) => host);
    for (let left = pgs; left > 0; left--) {
      const index = (++this.#drawn * 7919) % this.count;
      const first = this.#holders[index * width] ?? -1;
      const from = byHost.get(osds[first]?.host)?.find(({ id }) => id !== first);
      if (!from || this.#arrivals.has(index)) continue;
      this.#holders[index * width] = from.id;
      this.#arrivals.set(index, Date.now() + ms);
    }
    this.#model.changed();
  }

  get moving(): number[] {
    return [...this.#arrivals.keys()];
  }

  /** The PGs that are not clean. */
  get troubled(): number[] {
    if (this.#troubled) return this.#troubled;
    const found = new Set(this.#arrivals.keys());
    const isDown = new Uint8Array(this.#model.state.osds.length);
    for (const osd of this.#down) isDown[osd] = 1;
    if (this.#down.size > 0)
      for (let slot = 0; slot < this.#holders.length; slot++)
        if (isDown[this.#holders[slot] ?? -1] === 1) found.add(Math.floor(slot / width));
    return (this.#troubled = [...found]);
  }

  /** The PGs that an OSD holds. */
  heldBy(osd: number): number[] {
    const found: number[] = [];
    for (let slot = this.#holders.indexOf(osd); slot >= 0; slot = this.#holders.indexOf(osd, slot + 1))
      found.push(Math.floor(slot / width));
    return found;
  }

  indexOf(pgid: string): number {
    const [pool, index = ''] = pgid.split('.');
    return (this.#firsts[this.pools.findIndex((one) => one.pool === Number(pool))] ?? 0) + Number.parseInt(index, 16);
  }

  reportOf(index: number): { id: string; report: PgReport } {
    const at = this.#firsts.findLastIndex((first) => first <= index);
    const { pool = 0, size = 0, min_size = 0, type = 0 } = this.pools[at] ?? {};
    const present = (all: Int32Array): number[] => {
      const osds: number[] = [];
      for (let slot = index * width; slot < index * width + size; slot++) {
        const osd = all[slot] ?? -1;
        if (osd >= 0 && !this.#down.has(osd)) osds.push(osd);
        else if (type === 3) osds.push(noShard);
      }
      return osds;
    };
    const [up, acting] = [present(this.#wanted), present(this.#holders)];
    const complete = acting.filter((osd) => osd !== noShard);
    const short = complete.length < size ? '+undersized+degraded' : '';
    const rest = short + (this.#arrivals.has(index) ? '+remapped+backfilling' : '');
    const state = (complete.length < min_size ? 'peered' : 'active') + (rest || '+clean');
    const id = `${pool}.${(index - (this.#firsts[at] ?? 0)).toString(16)}`;
    return { id, report: { state, up, acting, complete, epoch: this.#reportedEpoch } };
  }

  /** An OSD that is parked or not booted yet gets no PGs, like one that is out. */
  #absent(): { name: string; out: number[]; weightless: number[] } {
    const { osds } = this.#model.state;
    const weightless = [...osds.keys()].filter((id) => (osds[id]?.weight ?? 0) < 0.001);
    const out = osdsOf({ osds }).flatMap((osd) => (osd.weight >= 0.001 && (!osd.in || osd.reweight) ? osd.id : []));
    return { name: `${out.join()}/${weightless.join()}`, out, weightless };
  }

  #place(placement: Placement): void {
    const isFirst = this.#holders[0] === -1;
    const changed: number[] = [];
    let index = 0;
    for (const [, { up }] of placement) {
      if (up.some((osd, slot) => osd !== this.#wanted[index * width + slot])) {
        this.#wanted.set(up, index * width);
        changed.push(index);
      }
      index++;
    }
    if (isFirst) this.#holders.set(this.#wanted);
    const isHome = (one: number): boolean =>
      this.#wanted
        .subarray(one * width, (one + 1) * width)
        .every((osd, slot) => osd === this.#holders[one * width + slot]);
    for (const [order, one] of isFirst ? [] : changed.entries())
      this.#arrivals.set(one, isHome(one) ? 0 : Date.now() + (this.moveMs * (order + 1)) / changed.length);
    this.#isPlacing = false;
    this.#model.changed();
  }
}
