import type { Ceph, CephOsd } from '@spirula/ceph';

/** An OSD flaps if it has gone down this often within this time. */
export const flapping = { falls: 3, withinMs: 300_000 };

/** When OSDs went down. Each OSD map names the fall before, so any replica can read the history from Ceph. */
export class Falls {
  readonly #before = new Map<string, CephOsd | undefined>();

  async flappers(ceph: Pick<Ceph, 'oldMap'>, osds: CephOsd[], now: number): Promise<number[]> {
    const isRecent = (osd: CephOsd | undefined): osd is CephOsd => (osd?.downSince ?? 0) > now - flapping.withinMs;
    if (this.#before.size > 100_000) this.#before.clear();
    const ids = [];
    for (const osd of osds) {
      let count = 0;
      for (let state: CephOsd | undefined = osd; isRecent(state) && ++count < flapping.falls;)
        state = await this.#earlier(ceph, state);
      if (count >= flapping.falls) ids.push(osd.id);
    }
    return ids;
  }

  async #earlier(ceph: Pick<Ceph, 'oldMap'>, { uuid, downAt }: CephOsd): Promise<CephOsd | undefined> {
    const key = `${uuid}/${downAt}`;
    if (!this.#before.has(key)) {
      const map = downAt > 1 ? await ceph.oldMap(downAt - 1) : undefined;
      this.#before.set(
        key,
        map?.osds.find((osd) => osd.uuid === uuid),
      );
    }
    return this.#before.get(key);
  }
}
