import { lookUp } from './lookup.ts';
import type { CephOsd, OsdMap } from './replies.ts';

/** The monitors keep at least this many OSD maps, unless mon_min_osdmap_epochs is lowered. */
const keptEpochs = 500;

/** Reads the OSD map of an earlier epoch. The result is undefined once the monitors have trimmed that epoch. */
type ReadOldMap = (epoch: number) => Promise<OsdMap | undefined>;

/**
 * Finds the OSDs that have never booted, but whose id an earlier OSD has booted with. Ceph clears the state `new` when
 * it marks an OSD in, so under noin that state outlasts the first boot. An OSD that takes a destroyed OSD's id also
 * inherits its `up_from`. Only an older map distinguishes the two cases, by the uuid that the id had when it was last
 * up.
 */
export class FirstBoots {
  /** Caches whether each OSD has booted, so that older maps are read once for an OSD and not in every epoch. */
  #booted = new Map<string, boolean>();

  async resolve(map: OsdMap, readOldMap: ReadOldMap): Promise<OsdMap> {
    const unsure = map.osds.filter(({ isNew, fresh, up, destroyed }) => isNew && !fresh && !up && !destroyed);
    const oldMaps = new Map<number, OsdMap | undefined>();
    const read: ReadOldMap = async (epoch) => {
      if (!oldMaps.has(epoch)) oldMaps.set(epoch, await readOldMap(epoch));
      return oldMaps.get(epoch);
    };
    const booted = new Map<string, boolean>();
    for (const osd of unsure)
      booted.set(keyOf(osd), this.#booted.get(keyOf(osd)) ?? (await hasBooted(osd, map.epoch, read)));
    this.#booted = booted;
    if (unsure.length === 0) return map;
    return { ...map, osds: map.osds.map((osd) => (booted.get(keyOf(osd)) === false ? { ...osd, fresh: true } : osd)) };
  }
}

const keyOf = ({ uuid, upFrom }: CephOsd): string => `${uuid}@${upFrom}`;

/**
 * Whether an OSD has booted. If no map is left from before the OSD took its id, the OSD counts as booted, so that an
 * OSD that may hold data is never taken for empty.
 */
async function hasBooted({ id, uuid, upFrom, downAt }: CephOsd, epoch: number, read: ReadOldMap): Promise<boolean> {
  const lastUp = Math.max(upFrom, downAt - 1);
  const oldest = epoch - keptEpochs + 1;
  const then = (await read(lastUp)) ?? (oldest > lastUp ? await read(oldest) : undefined);
  return !then || lookUp(then).byId.get(id)?.uuid === uuid;
}
