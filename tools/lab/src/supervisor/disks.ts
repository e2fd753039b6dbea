import { existsSync } from 'node:fs';
import { mkdir, stat, truncate, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { inside, share, shortHash } from '../paths.ts';
import type { Description } from '../protocol.ts';
import { rootMount } from '../enter.ts';
import type { Nodes } from './nodes.ts';
import { inRoot } from './processes.ts';

/** A disk's backing file, below the shared folder. */
export const diskFile = (serial: string): string => `disks/${serial}/data`;

// The guest's SCSI target shows a file as a disk. Each script gets the backstore's folder as $1 and the port's as $2.
const scripts = {
  plug: `mkdir -p "$1" "$2/lun/lun_0"
    echo "fd_dev_name=$4,fd_dev_size=$5,fd_buffered_io=1" > "$1/control"
    echo "$3" > "$1/wwn/vpd_unit_serial"
    echo 1 > "$1/enable"
    echo naa.5001405000000001 > "$2/nexus"
    ln -s "$1" "$2/lun/lun_0/disk"`,
  fail: 'echo offline > "/sys/class/scsi_device/$(cat "$2/address"):0/device/state"',
  pull: 'rm "$2/lun/lun_0/disk"; rmdir "$2/lun/lun_0" "$2" "${2%/*}" "$1"',
};

/** Hot-pluggable SCSI disks, by serial. */
export class Disks {
  readonly #plugged = new Map<string, string>();
  readonly #nodes: Nodes;

  constructor(nodes: Nodes) {
    this.#nodes = nodes;
  }

  list(): Description['disks'] {
    return [...this.#plugged].map(([serial, node]) => ({ serial, node }));
  }

  async plug(node: string, serial: string, sizeGiB: number, faulty: boolean): Promise<void> {
    const twin = [...this.#plugged.keys()].find((other) => wwnDigits(other) === wwnDigits(serial));
    if (twin) throw new Error(`${serial} would get the WWN of ${twin}: a WWN is made of a serial's hex digits alone.`);
    if (!existsSync(join(share, diskFile(serial)))) await create(serial, sizeGiB, faulty);
    await this.#attach(node, serial);
    this.#plugged.set(serial, node);
  }

  async pull(serial: string): Promise<void> {
    await this.#script('pull', this.#nodeOf(serial), serial);
    this.#plugged.delete(serial);
  }

  async fail(serial: string): Promise<void> {
    await this.#script('fail', this.#nodeOf(serial), serial);
  }

  /** Gives a rebooted node its disks back, in reverse order so that their /dev names change. */
  async reattach(node: string): Promise<void> {
    for (const disk of this.list().toReversed()) {
      if (disk.node === node) await this.#attach(node, disk.serial);
    }
  }

  async #attach(node: string, serial: string): Promise<void> {
    const { size } = await stat(join(rootMount, inside.state, 'share', diskFile(serial)));
    await this.#script('plug', node, serial, `/share/${diskFile(serial)}`, String(size));
  }

  async #script(action: keyof typeof scripts, node: string, serial: string, ...more: string[]): Promise<void> {
    const target = '/sys/kernel/config/target';
    const store = `${target}/core/fileio_0/${serial}`;
    const port = `${target}/loopback/naa.5001405${shortHash(serial).slice(0, 9)}/tpgt_1`;
    await this.#nodes.run(node, ['sh', '-ec', scripts[action], 'sh', store, port, serial, ...more]);
  }

  #nodeOf(serial: string): string {
    const node = this.#plugged.get(serial);
    if (!node) throw new Error(`No disk ${serial} is plugged in. "npm run lab -- disk list" shows those that are.`);
    return node;
  }
}

const wwnDigits = (serial: string): string => serial.toLowerCase().replaceAll(/[^0-9a-f]/g, '');

async function create(serial: string, sizeGiB: number, faulty: boolean): Promise<void> {
  const file = join(inside.state, 'share', diskFile(serial));
  await mkdir(dirname(join(rootMount, file)));
  // A sparse file on a tiny file system can be read whole, but soon cannot be written.
  if (faulty) await inRoot('mount', '-t', 'tmpfs', '-o', 'size=1M', 'tmpfs', dirname(file));
  await writeFile(join(rootMount, file), '');
  await truncate(join(rootMount, file), sizeGiB * 2 ** 30);
}
