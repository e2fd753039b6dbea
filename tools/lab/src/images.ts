import { copyFile, mkdir, mkdtemp, readFile, rm, truncate, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';
import { cephImage } from './build/guest-disk.ts';
import { blobPath, Layer, packLayer, writeArchive } from './build/oci.ts';
import { describe, runOnNode } from './control.ts';
import { inside, share } from './paths.ts';

// The functions in this file give images to every node, since the lab has no registry.

/** The layers that the guests' disk comes with, by the name of their image. */
async function presentLayers(): Promise<Record<string, Layer[]>> {
  const text = await readFile(join(inside.parts, 'layers.json'), 'utf8');
  return z.record(z.string(), z.array(Layer)).parse(JSON.parse(text));
}

async function importOnNodes(archive: string): Promise<void> {
  const load = ['ctr', '-n', 'k8s.io', 'images', 'import', '--local', `/share/${basename(archive)}`] as const;
  await Promise.all((await describe()).nodes.map((node) => runOnNode(node, load)));
  await rm(archive);
}

/** Loads images from buildah's storage. `ids` has the id of each, by the name that it is to have. */
export async function loadBuiltImages(ids: Record<string, string>): Promise<void> {
  const layout = await mkdtemp('/tmp/layout-');
  await mkdir(join(layout, 'blobs/sha256'), { recursive: true });
  // buildah does not write a layer whose file is there, so a sparse file stands for each one that the nodes have.
  const present = Object.values(await presentLayers()).flat();
  for (const { digest, size } of present) {
    await writeFile(blobPath(layout, digest), '');
    await truncate(blobPath(layout, digest), size);
  }
  for (const [name, id] of Object.entries(ids))
    await run(['buildah', 'push', '--quiet', '--compression-level=1', id, `oci:${layout}:${name}`]);
  for (const { digest } of present) await rm(blobPath(layout, digest), { force: true });
  const archive = join(share, `${basename(layout)}.tar`);
  await run(['tar', '-C', layout, '-cf', archive, 'oci-layout', 'index.json', 'blobs']);
  await rm(layout, { recursive: true });
  await importOnNodes(archive);
}

export function loadNatsImage(): Promise<string> {
  return loadOnCeph('nats', async (root) => {
    await mkdir(join(root, 'usr/sbin'), { recursive: true });
    await copyFile('/usr/sbin/nats-server', join(root, 'usr/sbin/nats-server'));
  });
}

/** Like the Ceph image, but for one file. */
export function loadCephImageWith(path: string, script: string): Promise<string> {
  return loadOnCeph('ceph', async (root) => {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), script, { mode: 0o755 });
  });
}

/** Loads the Ceph image with one more layer, and returns its name. */
async function loadOnCeph(name: string, fill: (root: string) => Promise<void>): Promise<string> {
  const scratch = await mkdtemp('/tmp/image-');
  await fill(join(scratch, 'layer'));
  const layer = await packLayer(join(scratch, 'layer'), join(scratch, 'layer.tar'));
  const image = `lab.local/${name}:${layer.digest.slice(-12)}`;
  const archive = join(share, `${basename(scratch)}.tar`);
  await writeArchive({ [image]: { layers: [...((await presentLayers())[cephImage] ?? []), layer] } }, archive);
  await rm(scratch, { recursive: true });
  await importOnNodes(archive);
  return image;
}
