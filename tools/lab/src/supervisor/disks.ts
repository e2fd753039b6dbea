import { existsSync } from 'node:fs';
import { mkdir, stat, truncate, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inside, share, shortHash } from '../paths.ts';
import type { Description, Request } from '../protocol.ts';
import { rootMount } from '../enter.ts';
import type { Nodes } from './nodes.ts';
import { inRoot } from './processes.ts';

/** A disk's backing file, below the shared folder. */
export const diskFile = (serial: string): string => `disks/${serial}/data`;

// The guest's SCSI target shows a file as a disk. Each script gets the backstore's folder as $1, and a port's as $2.
const scripts = {
  store: `mkdir -p "$1"
    echo "fd_dev_name=$4,fd_dev_size=$5,fd_buffered_io=1" > "$1/control"
    echo "$3" > "$1/wwn/vpd_unit_serial"
    echo 1 > "$1/enable"`,
  plug: 'mkdir -p "$2/lun/lun_0"; echo naa.5001405000000001 > "$2/nexus"; ln -s "$1" "$2/lun/lun_0/disk"',
  fail: 'echo offline > "/sys/class/scsi_device/$(cat "$2/address"):0/device/state"',
  pull: 'rm "$2/lun/lun_0/disk"; rmdir "$2/lun/lun_0" "$2" "${2%/*}"',
  drop: 'rmdir "$1"',
};

type Plug = Extract<Request, { do: 'plug' }>;

/** Hot-pluggable SCSI disks, by serial. */
export class Disks {
  readonly #plugged = new Map<string, Plug>();
  readonly #nodes: Nodes;

  constructor(nodes: Nodes) {
    this.#nodes = nodes;
  }

  list(): Description['disks'] {
    return [...this.#plugged.values()].map(({ serial, node }) => ({ serial, node }));
  }

  async plug(disk: Plug): Promise<void> {
    const { serial } = disk;
    const twin = [...this.#plugged.keys()].find((other) => wwnDigits(other) === wwnDigits(serial));
    if (twin === serial) throw new Error(`${serial} is already plugged in.`);
    if (twin) throw new Error(`${serial} would get the WWN of ${twin}: a WWN is made of a serial's hex digits alone.`);
    if (!existsSync(join(share, diskFile(serial), '..'))) await create(disk);
    await this.#attach(disk);
    this.#plugged.set(serial, disk);
  }

  async pull(serial: string): Promise<void> {
    const disk = this.#find(serial);
    await this.#onEachPath('pull', disk);
    await this.#script('drop', disk, 0);
    this.#plugged.delete(serial);
  }

  async fail(serial: string): Promise<void> {
    await this.#onEachPath('fail', this.#find(serial));
  }

  /** Gives a rebooted node its disks back, in reverse order so that their /dev names change. */
  async reattach(node: string): Promise<void> {
    for (const disk of [...this.#plugged.values()].toReversed().filter((one) => one.node === node)) {
      await this.#attach(disk);
      this.#plugged.delete(disk.serial);
      this.#plugged.set(disk.serial, disk);
    }
  }

  async #attach(disk: Plug): Promise<void> {
    const file = diskFile(disk.serial);
    const { size } = await stat(join(rootMount, inside.state, 'share', file));
    await this.#script('store', disk, 0, `/share/${file}`, String(size));
    await this.#onEachPath('plug', disk);
  }

  async #onEachPath(action: keyof typeof scripts, disk: Plug): Promise<void> {
    for (let path = 0; path < disk.paths; path++) await this.#script(action, disk, path);
  }

  async #script(action: keyof typeof scripts, { node, serial }: Plug, path: number, ...more: string[]): Promise<void> {
    const target = '/sys/kernel/config/target';
    const store = `${target}/core/fileio_0/${serial}`;
    const port = `${target}/loopback/naa.5001405${shortHash(serial).slice(0, 8)}${path}/tpgt_1`;
    await this.#nodes.run(node, ['sh', '-ec', scripts[action], 'sh', store, port, serial, ...more]);
  }

  #find(serial: string): Plug {
    const disk = this.#plugged.get(serial);
    if (!disk) throw new Error(`No disk ${serial} is plugged in. "npm run lab -- disk list" shows those that are.`);
    return disk;
  }
}

const wwnDigits = (serial: string): string => serial.toLowerCase().replaceAll(/[^0-9a-f]/g, '');

async function create({ serial, sizeGiB, faulty }: Plug): Promise<void> {
  const file = join(inside.state, 'share', diskFile(serial));
  await mkdir(dirname(join(rootMount, file)));
  // A sparse file on a tiny file system can be read whole, but soon cannot be written.
  if (faulty) await inRoot('mount', '-t', 'tmpfs', '-o', 'size=32K', 'tmpfs', dirname(file));
  await writeFile(join(rootMount, file), '');
  await truncate(join(rootMount, file), sizeGiB * 2 ** 30);
}
