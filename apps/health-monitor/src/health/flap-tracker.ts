import { type Ceph, type CephOsd, lookUp } from '@spirula/ceph';

/** An OSD flaps if it has gone down this often within this time. */
export const flapping = { times: 3, withinMs: 300_000 };

/**
 * Counts how often OSDs went down. Each OSD map names the epoch in which an OSD last went down, so any replica can read
 * the history from Ceph's older maps.
 */
export class FlapTracker {
  readonly #before = new Map<string, CephOsd | undefined>();

  async flappers(ceph: Pick<Ceph, 'oldMap'>, osds: CephOsd[], now: number): Promise<number[]> {
    const isRecent = (osd: CephOsd | undefined): osd is CephOsd => (osd?.downSince ?? 0) > now - flapping.withinMs;
    if (this.#before.size > 100_000) this.#before.clear();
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
