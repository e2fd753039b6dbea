import type { CephModel } from './ceph.ts';
import { osdsOf, place } from './cluster.ts';

/** Moves copies between OSDs that are in, with pg-upmap-items entries, as Ceph's balancer does. */
export class Balancer {
  readonly #ceph: CephModel;
  readonly #made = new Map<string, [from: number, to: number][]>();
  #next = 0;

  constructor(ceph: CephModel) {
    this.#ceph = ceph;
  }

  /** Begins to move one PG, whose backfill then stands still for `ms`. It does nothing while it is switched off. */
  move(ms: number): void {
    const { state } = this.#ceph;
    const index = this.#next++ % state.pgs.length;
    const pg = state.pgs[index];
    if (!pg || !state.balancer || state.pins.has(pg.id) || pg.report.state !== 'active+clean') return;
    if (!this.#undo(pg.id)) {
      const { up } = place(state, index);
      const usable = osdsOf(state).filter((osd) => osd.up && osd.in && osd.weight > 0.001 && !osd.reweight);
      const pairs = usable
        .filter(({ id }) => up.includes(id))
        .flatMap((source) => {
          const hosts = up.filter((id) => id !== source.id).map((id) => state.osds[id]?.host);
          return usable.filter(({ id, host }) => !up.includes(id) && !hosts.includes(host)).map((one) => [source, one]);
        });
      const [from, to] = pairs[0] ?? [];
      if (!from || !to || state.redirects.has(pg.id)) return;
      this.#made.set(pg.id, [[from.id, to.id]]);
      state.redirects.set(pg.id, [[from.id, to.id]]);
    }
    pg.heldUntil = Date.now() + ms;
    this.#ceph.changed();
  }

  /** Removes the entries that it has made, so that a run ends as it would have without them. */
  undoAll(): void {
    for (const pgid of this.#made.keys()) this.#undo(pgid);
    this.#ceph.changed();
  }

  #undo(pgid: string): boolean {
    const { redirects } = this.#ceph.state;
    const isOwn = this.#made.has(pgid) && String(redirects.get(pgid)) === String(this.#made.get(pgid));
    this.#made.delete(pgid);
    return isOwn && redirects.delete(pgid);
  }
}
