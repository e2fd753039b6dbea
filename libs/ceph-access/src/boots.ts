import type { Boot, Ceph, CephOsd } from '@spirula/ceph';

const keyOf = ({ uuid, upFrom }: CephOsd): string => `${uuid}/${upFrom}`;

/**
 * Caches the metadata that OSDs reported when they booted. Ceph's answer is large, and changes only when an OSD boots
 * again.
 */
export class BootCache {
  readonly #known = new WeakMap<Ceph, Map<number, { key: string; boot?: Boot }>>();

  async of(ceph: Ceph, osds: CephOsd[]): Promise<Boot[]> {
    const known = this.#known.get(ceph) ?? new Map<number, { key: string; boot?: Boot }>();
    this.#known.set(ceph, known);
    const missing = osds.filter((osd) => known.get(osd.id)?.key !== keyOf(osd));
    if (missing.length > 0) {
      const boots = new Map((await ceph.boots()).map((boot) => [boot.id, boot]));
      for (const osd of missing) known.set(osd.id, { key: keyOf(osd), boot: boots.get(osd.id) });
    }
    return osds.flatMap(({ id }) => known.get(id)?.boot ?? []);
  }
}
