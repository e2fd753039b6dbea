import { copyFile, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { guestInit, umlCommand } from '../guest/boot.ts';
import { type Image, type Layer, packLayer, writeArchive } from './oci.ts';
import { contained, part } from './part.ts';

export const cephImage = 'lab.local/ceph:1';
/** Only in a lab that begins on Reef. */
export const reefImage = 'lab.local/ceph:reef';

/**
 * Builds base.img, which every guest boots from through a copy-on-write file, with the container images loaded.
 * layers.json describes the layers that Spirula's image is put on top of.
 */
export function guestDisk(root: string, ceph: Image, others: Record<string, Image> = {}): Promise<string> {
  return part('guest', "the guests' disk, with its images", [root, ceph, others], async (folder) => {
    const share = join(folder, 'share');
    await mkdir(share);
    await packImages(folder, root, ceph, others);
    await copyFile(guestInit, join(share, 'init.sh'));

    const inRoot = (argv: string[]): Promise<string> =>
      run([...contained, 'sh', '-ec', mountsForBuild, 'sh', root, folder, ...argv], {
        env: { TMPDIR: '/dev/shm', HOME: '/dev/shm' },
        timeoutMs: 900_000,
      });
    await inRoot(['mke2fs', '-q', '-t', 'ext4', '-d', '/mnt', '/lab/base.img', '8G']);
    const log = await inRoot(umlCommand(0, ['mem=2G', 'ubd0=/lab/base.img']));
    const loaded = await readFile(join(share, 'loaded'), 'utf8').catch(() => '');
    if (!loaded.includes(cephImage)) throw new Error(`The guest did not load its images:\n${log.slice(-2000)}`);
    await rm(share, { recursive: true });
  });
}

// /mnt is the bare tree, without the mounts that follow, for mke2fs to copy.
const mountsForBuild = `root=$1 folder=$2; shift 2
mount --bind "$root" "$root/mnt"
mount --bind "$folder" "$root/lab"
mount -t proc proc "$root/proc"
mount -t tmpfs -o size=4G shm "$root/dev/shm"
exec chroot "$root" "$@"`;

async function packImages(folder: string, root: string, ceph: Image, others: Record<string, Image>): Promise<void> {
  const scratch = join(folder, 'layers');
  const oneFileLayer = async (name: string, source: string, directory: string): Promise<Layer> => {
    await mkdir(join(scratch, name, directory), { recursive: true });
    await copyFile(join(root, source), join(scratch, name, directory, name));
    return packLayer(join(scratch, name), join(scratch, `${name}.tar`));
  };
  const pause = await oneFileLayer('sleep', 'usr/bin/busybox', 'bin');
  const base = [...ceph.layers, await oneFileLayer('node', 'usr/local/bin/node', 'opt/spirula')];
  await writeArchive(
    {
      'lab.local/pause:1': { layers: [pause] },
      [cephImage]: ceph,
      'lab.local/spirula-base:1': { layers: base },
      ...others,
    },
    join(folder, 'share/images.tar'),
  );
  await writeFile(join(folder, 'layers.json'), JSON.stringify(base.map(({ digest, size }) => ({ digest, size }))));
  await rm(scratch, { recursive: true });
}
