import { copyFile, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { baseArguments, buildahBuild, dockerfile } from '@spirula/image';
import { run } from '@spirula/runtime/exec';
import { guestInit, umlCommand } from '../guest/boot.ts';
import { type Image, layersIn, packLayer, writeArchive } from './oci.ts';
import { contained, part } from './part.ts';

export const cephImage = 'lab.local/ceph:1';
/** This image exists only in a lab that begins on Reef. */
export const reefImage = 'lab.local/ceph:reef';
/** What the lab gives the Dockerfile in place of the official images. */
export const bases = { CEPH_IMAGE: cephImage, NODE_IMAGE: 'lab.local/node:1' };

/** Runs a command in the lab's Debian system, in which the part that is being built is /lab. */
type InRoot = (...argv: string[]) => Promise<string>;

/**
 * Builds base.img, which every guest boots from through a copy-on-write file, with the container images loaded.
 * `containers` is buildah's storage with the bases, and layers.json describes the layers that the guests have.
 */
export async function guestDisk(
  root: string,
  { ceph, node }: Record<'ceph' | 'node', Image>,
  others: Record<string, Image> = {},
): Promise<string> {
  const recipe = [root, ceph, node, others, await readFile(dockerfile, 'utf8')];
  return part('guest', "the guests' disk, with its images", recipe, async (folder) => {
    const inRoot: InRoot = (...argv) =>
      run([...contained, 'sh', '-ec', mountsForBuild, 'sh', root, folder, ...argv], {
        env: { TMPDIR: '/dev/shm', HOME: '/dev/shm' },
        timeoutMs: 900_000,
      });
    const [share, scratch] = [join(folder, 'share'), join(folder, 'scratch')];
    await mkdir(share);
    await mkdir(join(scratch, 'pause/bin'), { recursive: true });
    await copyFile(join(root, 'usr/bin/busybox'), join(scratch, 'pause/bin/sleep'));
    const images = {
      'lab.local/pause:1': { layers: [await packLayer(join(scratch, 'pause'), join(scratch, 'pause.tar'))] },
      [bases.CEPH_IMAGE]: ceph,
      [bases.NODE_IMAGE]: node,
      'lab.local/ceph-with-node:1': await storeBases(inRoot, scratch, { ceph, node }),
      ...others,
    };
    await writeArchive(images, join(share, 'images.tar'));
    const layers = Object.entries(images).map(([name, image]) => [
      name,
      image.layers.map(({ digest, size }) => ({ digest, size })),
    ]);
    await writeFile(join(folder, 'layers.json'), JSON.stringify(Object.fromEntries(layers)));
    await copyFile(guestInit, join(share, 'init.sh'));

    await inRoot('mke2fs', '-q', '-t', 'ext4', '-d', '/mnt', '/lab/base.img', '8G');
    const log = await inRoot(...umlCommand(0, ['mem=2G', 'ubd0=/lab/base.img']));
    const loaded = await readFile(join(share, 'loaded'), 'utf8').catch(() => '');
    if (!loaded.includes(cephImage)) throw new Error(`The guest did not load its images:\n${log.slice(-2000)}`);
    for (const used of [share, scratch]) await rm(used, { recursive: true });
  });
}

// /mnt is the bare tree, without the mounts that follow, for mke2fs to copy. buildah needs / to be a mount.
const mountsForBuild = `root=$1 folder=$2; shift 2
mount --bind "$root" "$root"
mount --bind "$root" "$root/mnt"
mount --bind "$folder" "$root/lab"
mount -t proc proc "$root/proc"
for path in dev/shm run var/tmp var/lib/containers; do mount -t tmpfs -o size=4G tmpfs "$root/$path"; done
exec chroot "$root" "$@"`;

/**
 * Puts the bases into buildah's storage, and returns the Dockerfile's stage that has Ceph and Node. The guests get that
 * stage in advance, so that a lab has to send them only the small layers on top of it.
 */
async function storeBases(
  inRoot: InRoot,
  scratch: string,
  { ceph, node }: Record<'ceph' | 'node', Image>,
): Promise<Image> {
  const storage = ['--root=/lab/containers', '--storage-driver=overlay'];
  const buildah: InRoot = async (...args) => (await inRoot('buildah', ...storage, ...args)).trim();
  for (const [name, image] of Object.entries({ [bases.CEPH_IMAGE]: ceph, [bases.NODE_IMAGE]: node })) {
    await writeArchive({ [name]: image }, join(scratch, 'base.tar'));
    await buildah('tag', await buildah('pull', '--quiet', 'oci-archive:/lab/scratch/base.tar'), name);
  }
  await copyFile(dockerfile, join(scratch, 'pause/Dockerfile'));
  const [, ...build] = buildahBuild;
  const id = await buildah(...build, '--target=ceph-with-node', ...baseArguments(bases), '/lab/scratch/pause');
  await buildah('push', '--quiet', '--disable-compression', id, 'dir:/lab/scratch/pushed');
  return { layers: await layersIn(join(scratch, 'pushed')) };
}
