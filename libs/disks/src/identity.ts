import { basename } from 'node:path';
import type { Device } from '@spirula/api';

/**
 * The parts of a disk's id. Two devices have the same id only if they are the same disk.
 *
 * Most disks have a WWN or serial of their own, and that is the whole id. A disk that has neither, or shares them with
 * another disk, can be distinguished only for as long as it stays attached, so its id includes its attachment. After a
 * reboot such an id matches nothing, and only the OSD's label can say which disk the id meant.
 */
interface Identity {
  /** The WWN, serial or partition uuid that the device reports, or else "path:" and its by-path link or name. */
  base: string;
  /** The by-path link of a disk that shares its base with another. */
  port?: string;
  attachment?: string;
}

/** What lsblk and udev say of a device that bears on its identity. */
export interface Evidence extends Pick<Device, 'name' | 'path' | 'type' | 'links' | 'sizeBytes' | 'transport'> {
  parents: Evidence[];
  wwn?: string;
  serial?: string;
  model?: string;
  partuuid?: string;
  /** When udev first saw the device, in microseconds since the boot. */
  initialized?: string;
}

const byPath = 'path:';

function format({ base, port, attachment }: Identity): string {
  return [base, port && `port=${port}`, attachment && `attachment=${attachment}`].filter(Boolean).join(',');
}

function parse(id: string): Identity {
  const [, base = id, port, attachment] = /^(.*?)(?:,port=([^,]+))?(?:,attachment=([^,]+))?$/s.exec(id) ?? [];
  return { base, port, attachment };
}

/**
 * Whether an id comes from the hardware. A disk with neither WWN nor serial is known only by where it is plugged in,
 * and so will its successor be.
 */
export function namesHardware(id: string): boolean {
  return !id.startsWith(byPath);
}

/**
 * Whether a disk that replaces this one gets another id. A logical volume's successor can have the same name, and so
 * the same id.
 */
export function endsWithDisk(id: string): boolean {
  return namesHardware(id) || parse(id).attachment !== undefined;
}

/**
 * Whether a device may be the disk that had this id before a reboot, or before a disk with the same WWN and serial came
 * or went.
 */
export function mayHaveHad(device: Device, id: string): boolean {
  const [then, now] = [parse(id), parse(device.id)];
  if (then.base === now.base) return !then.port || !now.port || then.port === now.port;
  // An id that holds only a kernel name, such as bcache1, may mean any device of that driver that has no serial and no
  // by-path link.
  const driver = /^path:([a-z]{2})[^-]*$/.exec(then.base)?.[1];
  const isNameless = device.serial === undefined && portOf(device) === undefined;
  return driver !== undefined && isNameless && basename(device.path).startsWith(driver);
}

/**
 * Returns a function that gives each device its id. `knownIds` are the ids that have been given before. A disk that
 * once shared its WWN and serial with another keeps its longer id after the other has gone, because the two could
 * otherwise be swapped unnoticed.
 */
export function identify(all: Evidence[], knownIds: string[]): (device: Evidence) => string {
  const children = Map.groupBy(
    all.flatMap((child) => child.parents.map((parent) => ({ parent, child }))),
    ({ parent }) => parent,
  );
  const claimants = Map.groupBy(all, claimOf);
  const wasShared = knownIds.map(parse).flatMap(({ base, attachment }) => (attachment ? [`${base}/`] : []));

  /**
   * Returns a key that is the same for all paths to one disk, and differs for two disks that report the same identity.
   */
  const bodyOf = (device: Evidence): string => {
    const disk = bottomOf(device);
    const map = children.get(disk)?.find(({ child }) => child.type === 'mpath')?.child;
    return mayHaveSeveralPaths(disk) ? `${claimOf(disk)}` : (map ?? disk).name;
  };

  const claimed = (device: Evidence, base: string): Identity => {
    const rivals = claimants.get(base) ?? [];
    const paths = rivals.filter((rival) => bodyOf(rival) === bodyOf(device));
    if (paths.length === rivals.length && !wasShared.some((known) => known.startsWith(`${base}/`))) return { base };
    const disk = bottomOf(paths[0] ?? device);
    return { base, port: portOf(disk), attachment: attachmentOf(disk) };
  };

  /**
   * Finds a bcache device's backing device. The other parent is the cache, which is smaller or also serves other
   * devices.
   */
  const backingOf = ({ parents }: Evidence): Evidence | undefined =>
    parents
      .filter((parent) => children.get(parent)?.length === 1)
      .toSorted((a, b) => (b.sizeBytes ?? 0) - (a.sizeBytes ?? 0))[0];

  const identityOf = (device: Evidence): Identity => {
    const { type, path, parents } = device;
    const within = (parent: Evidence, part: string): Identity => {
      const outer = identityOf(parent);
      return { ...outer, base: `${outer.base}/${part}` };
    };
    const [parent] = parents;
    if (type === 'mpath' && parent && claimOf(parent) !== undefined) return identityOf(parent);
    const claim = claimOf(device);
    if (claim !== undefined) return claimed(device, claim);
    if (type === 'part' && parent) return within(parent, `part${/\d+$/.exec(path)?.[0] ?? device.name}`);
    const backing = type === 'disk' ? backingOf(device) : undefined;
    if (backing) return within(backing, device.name.replace(/\d+$/, ''));
    // The kernel numbers md arrays in the order in which it assembles them, and each has a uuid of its own.
    const array = device.links.map((link) => /\/md-uuid-([\da-f:]+)$/.exec(link)?.[1]).find(Boolean);
    if (array !== undefined) return { base: `md:${array}` };
    // The name of a logical volume or another mapping is stable, because someone chose it and not the kernel.
    if (type !== 'disk' && type !== 'mpath') return { base: byPath + basename(path) };
    return {
      base: byPath + (portOf(device) ?? basename(path)),
      attachment: device.initialized && attachmentOf(device),
    };
  };
  return (device) => format(identityOf(device));
}

/**
 * Returns the identity that a device reports. It has both the WWN and the serial, because cheap disks repeat one or the
 * other.
 */
function claimOf({ type, partuuid, wwn, serial, model, parents }: Evidence): string | undefined {
  if (type === 'part') return partuuid && `partuuid:${partuuid}`;
  if (parents.length > 0) return undefined;
  if (wwn) return `wwn:${wwn}/${serial ?? ''}`;
  return serial && `serial:${model ?? ''}/${serial}`;
}

/** A disk on USB or SATA has one port, so a second device with its WWN is a second disk. */
function mayHaveSeveralPaths({ wwn = '', transport = '' }: Evidence): boolean {
  return /[1-9a-f]/.test(wwn.replace(/^(0x|eui\.)/, '')) && !['usb', 'sata', 'ata'].includes(transport);
}

const bottomOf = (device: Evidence): Evidence => (device.parents[0] ? bottomOf(device.parents[0]) : device);

function portOf({ links }: Pick<Device, 'links'>): string | undefined {
  const link = links.find((one) => one.includes('/by-path/'));
  return link && basename(link);
}

const attachmentOf = ({ name, initialized }: Evidence): string => (initialized ? `${name}.${initialized}` : name);
