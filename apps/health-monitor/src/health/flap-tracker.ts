import { type Ceph, type CephOsd, lookUp } from '@spirula/ceph';

/** An OSD flaps if it has gone down this often within this time. */
export const flapping = { times: 3, withinMs: 300_000 };

/** The most old maps that are worth reading for OSDs that have gone down and come back between two passes. */
const mostOldMaps = 2;

/**
 * Counts how often OSDs went down. Each OSD map names the epoch in which an OSD last went down, so any replica can read
 * the history from Ceph's older maps. Those are large, so what the last pass has seen is used first.
 */
export class FlapTracker {
  readonly #before = new Map<string, CephOsd | undefined>();
  readonly #seen = new Map<string, CephOsd>();

  async flappers(ceph: Pick<Ceph, 'oldMap'>, osds: CephOsd[], now: number): Promise<number[]> {
    const isRecent = (osd: CephOsd | undefined): osd is CephOsd => (osd?.downSince ?? 0) > now - flapping.withinMs;
    if (this.#before.size > 100_000) this.#before.clear();
    this.#learnFromLastPass(osds);
    const ids = [];
    for (const osd of osds) {
      let count = 0;
      for (let state: CephOsd | undefined = osd; isRecent(state) && ++count < flapping.times;)
        state = await this.#earlier(ceph, state, osds);
      if (count >= flapping.times) ids.push(osd.id);
    }
    return ids;
  }

  /**
   * An OSD that is down and has not booted since the last pass has gone down just once. One that is back may have done so
   * more often. If many are, as in a wave of restarts, each is counted once, and one that flaps is found a pass later.
   */
  #learnFromLastPass(osds: CephOsd[]): void {
    const fallen = osds.flatMap((osd) => {
      const last = this.#seen.get(osd.uuid);
      return last && last.downAt < osd.downAt ? { osd, last, isCertain: last.upFrom === osd.upFrom } : [];
    });
    const epochs = new Set(fallen.flatMap(({ osd, isCertain }) => (isCertain ? [] : osd.downAt)));
    for (const { osd, last, isCertain } of fallen)
      if (isCertain || epochs.size > mostOldMaps) this.#before.set(`${osd.uuid}/${osd.downAt}`, last);
    if (this.#seen.size > 100_000) this.#seen.clear();
    for (const osd of osds) this.#seen.set(osd.uuid, osd);
  }

  /**
   * Returns the OSD as it was just before it last went down. A rack's OSDs go down in one epoch, so the map before that
   * epoch is fetched once for all of them.
   */
  async #earlier(ceph: Pick<Ceph, 'oldMap'>, osd: CephOsd, all: CephOsd[]): Promise<CephOsd | undefined> {
    const { downAt } = osd;
    if (!this.#before.has(`${osd.uuid}/${downAt}`)) {
      const map = downAt > 1 ? await ceph.oldMap(downAt - 1) : undefined;
      for (const { uuid } of [osd, ...all.filter((other) => other.downAt === downAt)])
        this.#before.set(`${uuid}/${downAt}`, map && lookUp(map).byUuid.get(uuid));
    }
    return this.#before.get(`${osd.uuid}/${downAt}`);
  }
}
