import {
  type Cluster,
  minSize,
  noUuid,
  type Osd,
  osdsOf,
  type Pg,
  pgId,
  type PgReport,
  place,
  size,
} from './cluster.ts';
import type { Time } from './time.ts';

const autoOutMs = 600_000;

/** What happens in Ceph without a command: OSDs boot and fall, PGs peer and recover under writes, and report late. */
export class CephModel {
  readonly state: Cluster;
  /** A new copy joins the acting set at once, as in a recovery from the log, so the old one looks unneeded too early. */
  joinsEarly = false;
  /** The manager hears nothing new until then. */
  deafUntil = 0;
  /** Called before an OSD loses its keys for good. */
  onDestroy: (osd: Osd) => void = () => {};
  /** Counts every change, so that a reply can be kept until the next. */
  version = 0;
  /** The first epoch that had each uuid, for those that this run has made. */
  readonly createdIn = new Map<string, number>();
  readonly #time: Time;
  readonly #running = new Set<string>();
  /** Where each uuid was last found. */
  readonly #ids = new Map<string, number>();
  #placed?: { epoch: number; ups: number[][] };
  #due = false;

  constructor(time: Time, state: Cluster) {
    this.#time = time;
    this.state = state;
    for (const osd of osdsOf(state)) if (osd.up) this.#running.add(osd.uuid);
  }

  withUuid(uuid: string): Osd | undefined {
    const guess = this.state.osds[this.#ids.get(uuid) ?? -1];
    const found = guess?.uuid === uuid ? guess : this.state.osds.find((osd) => osd?.uuid === uuid);
    if (found) this.#ids.set(uuid, found.id);
    return found;
  }

  /** Returns the OSDs that hold a copy of the PG which could be read now. */
  copiesOf({ holders }: Pg): Osd[] {
    return holders.flatMap((uuid) => (this.#running.has(uuid) && this.withUuid(uuid)) || []);
  }

  get isClean(): boolean {
    return this.state.pgs.every(({ report }) => report.state === 'active+clean' && report.epoch === this.state.epoch);
  }

  createPool(pgs: number): void {
    this.state.pgs = Array.from({ length: pgs }, (_, index) => {
      const { up } = place(this.state, index);
      const holders = up.flatMap((id) => this.state.osds[id]?.uuid ?? []);
      return {
        id: pgId(index),
        holders,
        filling: {},
        report: { state: 'unknown', up: [], acting: [], complete: [], epoch: 0 },
      };
    });
    this.changed();
  }

  /** "osd new", as ceph-volume sends it. */
  create(uuid: string, keptId?: number): Osd {
    const { osds, keys } = this.state;
    const kept = keptId === undefined ? undefined : osds[keptId];
    if (keptId !== undefined && !kept?.destroyed)
      throw new Error(`The osd ID ${keptId} is already in use or does not exist`);
    const id = keptId ?? (osds.includes(undefined) ? osds.indexOf(undefined) : osds.length);
    const osd = {
      weight: 0,
      noout: false,
      upFrom: 0,
      downAt: 0,
      ...kept,
      id,
      uuid,
      up: false,
      in: kept?.in ?? true,
      autoOut: false,
      fresh: true,
      destroyed: false,
    };
    osds[id] = osd;
    this.#ids.set(uuid, id);
    keys.add(`osd.${id}`);
    this.createdIn.set(uuid, this.state.epoch + 1);
    this.changed();
    return osd;
  }

  /** False if Ceph does not know it. */
  start(uuid: string, location: { host: string; rack?: string }, boot: Osd['boot']): boolean {
    const osd = this.withUuid(uuid);
    if (!osd) return false;
    this.#running.add(uuid);
    if (osd.host === undefined) osd.weight = 1;
    this.state.hosts.set(location.host, location.rack);
    Object.assign(osd, location, {
      boot,
      up: true,
      upFrom: this.state.epoch + 1,
      in: osd.in || osd.fresh || osd.autoOut,
      reweight: osd.fresh ? undefined : osd.reweight,
      fresh: false,
      autoOut: false,
    });
    this.changed();
    return true;
  }

  /** An OSD that is told to stop says so. One that dies is missed by its peers. */
  stop(uuid: string, how: 'cleanly' | 'dead'): void {
    this.#running.delete(uuid);
    this.#time.soon(10, how === 'cleanly' ? 300 : 1500, () => {
      const osd = this.withUuid(uuid);
      if (osd && !this.#running.has(uuid)) this.markDown(osd);
    });
  }

  markDown(osd: Osd): void {
    if (!osd.up) return;
    const { uuid } = osd;
    const downAt = this.state.epoch + 1;
    Object.assign(osd, { up: false, downAt, downSince: Date.now() });
    this.changed();
    this.#time.soon(500, 1500, () => {
      if (!osd.up && this.#running.has(uuid)) this.start(uuid, { host: osd.host ?? '', rack: osd.rack }, osd.boot);
    });
    const markOut = (): void => {
      if (osd.up || osd.downAt !== downAt || !osd.in || this.withUuid(uuid) !== osd) return;
      if (osd.noout) return this.#time.soon(10_000, 10_000, markOut);
      Object.assign(osd, { in: false, autoOut: true });
      this.changed();
    };
    this.#time.soon(autoOutMs, autoOutMs, markOut);
  }

  destroy(osd: Osd): void {
    if (osd.destroyed) return;
    this.onDestroy(osd);
    this.lose(osd.uuid);
    this.state.keys.delete(`osd.${osd.id}`);
    Object.assign(osd, { uuid: noUuid, destroyed: true, fresh: false });
  }

  /** Takes every copy away from the OSD with this uuid. */
  lose(uuid: string): void {
    for (const pg of this.state.pgs) pg.holders = pg.holders.filter((holder) => holder !== uuid);
  }

  /** A new epoch. */
  changed(): void {
    this.state.epoch++;
    this.version++;
    // The monitors drop an upmap that names an OSD which is out, that breaks the rule, or that changes nothing.
    const { osds, pins, redirects, domain } = this.state;
    const isOut = (osd: number): boolean => !osds[osd]?.in || !osds[osd].weight;
    const rawOf = (pgid: string): number[] => place(this.state, Number.parseInt(pgid.slice(2), 16)).raw;
    for (const [id, pin] of pins)
      if (
        pin.some(isOut) ||
        (this.state.dropsOddPins && /[13579bdf]$/.test(id)) ||
        new Set(pin.map((osd) => osds[osd]?.[domain])).size < size ||
        String(pin) === String(rawOf(id))
      )
        pins.delete(id);
    for (const [id, pairs] of redirects) {
      const left = pairs.filter(([from, to]) => rawOf(id).includes(from) && !isOut(to));
      if (left.length > 0) redirects.set(id, left);
      else redirects.delete(id);
    }
    this.#wake();
  }

  #wake(): void {
    if (this.#due || this.state.pgs.length === 0) return;
    this.#due = true;
    this.#time.soon(200, 900, () => {
      this.#due = false;
      const { state } = this;
      if (this.#placed?.epoch !== state.epoch)
        this.#placed = { epoch: state.epoch, ups: state.pgs.map((_, index) => place(state, index).up) };
      const deaf = Date.now() < this.deafUntil;
      const byUuid = new Map(osdsOf(state).map((osd) => [osd.uuid, osd]));
      for (const [index, pg] of state.pgs.entries()) {
        const report = this.#advance(pg, this.#placed.ups[index] ?? [], byUuid);
        if (!deaf) pg.report = report;
      }
      this.version++;
      const isBusy = ({ filling, heldUntil = 0 }: Pg): boolean =>
        Object.keys(filling).length > 0 || Date.now() < heldUntil;
      if (deaf || state.pgs.some(isBusy)) this.#wake();
    });
  }

  #advance(pg: Pg, up: number[], byUuid: Map<string, Osd>): PgReport {
    const { osds, flags, epoch } = this.state;
    const present = (): Osd[] => pg.holders.flatMap((uuid) => (byUuid.get(uuid)?.up && byUuid.get(uuid)) || []);
    if (present().length === 0) return { ...pg.report, state: 'stale+down' };
    // Clients go on writing, which leaves behind every copy that is away.
    if (present().length >= minSize) pg.holders = present().map(({ uuid }) => uuid);

    pg.lastHeld = { ...pg.lastHeld, ...Object.fromEntries(pg.holders.map((uuid) => [uuid, Date.now()])) };
    const held = (flags.has('norebalance') || Date.now() < (pg.heldUntil ?? 0)) && present().length >= size;
    const wanted = held
      ? []
      : up
          .flatMap((id) => osds[id]?.uuid ?? [])
          .filter((uuid) => !pg.holders.includes(uuid) && this.#running.has(uuid));
    pg.filling = Object.fromEntries(wanted.map((uuid) => [uuid, pg.filling[uuid] ?? Date.now() + 600]));
    for (const uuid of wanted.filter((one) => (pg.filling[one] ?? 0) <= Date.now())) {
      pg.holders.push(uuid);
      delete pg.filling[uuid];
    }
    const whole = present().map(({ id }) => id);
    const lacking = up.some((id) => !whole.includes(id));
    const early = this.joinsEarly && lacking && !held && up.length >= size;
    const acting = early ? up : [...new Set([...up.filter((id) => whole.includes(id)), ...whole])].slice(0, size);
    if (!lacking)
      pg.holders = pg.holders.filter((uuid) => whole.length < minSize || acting.includes(byUuid.get(uuid)?.id ?? -1));

    const parts = [
      whole.length >= minSize ? 'active' : 'peered',
      !lacking && acting.length >= size && 'clean',
      acting.length < size && 'undersized',
      (early || acting.length < size) && 'degraded',
      acting.some((id) => !up.includes(id)) || (lacking && !early) ? 'remapped' : '',
      lacking && (early ? 'recovering' : held ? 'backfill_wait' : 'backfilling'),
    ];
    return {
      state: parts.filter(Boolean).join('+'),
      up,
      acting,
      complete: whole.filter((id) => acting.includes(id)),
      epoch,
    };
  }
}
