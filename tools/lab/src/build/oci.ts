import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, mkdtemp, readFile, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { run } from '@spirula/runtime/exec';
import { z } from 'zod';

export const Layer = z.object({ digest: z.string(), size: z.number(), file: z.string().optional() });
/** A layer without a file is one that the importing runtime already has. */
export type Layer = z.infer<typeof Layer>;

export interface Image {
  layers: Layer[];
  /** Variables, each as NAME=value. */
  env?: string[];
  /** The program that the image runs. Without one, it sleeps. */
  entrypoint?: string;
}

export async function layerOf(file: string): Promise<Layer> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return { digest: `sha256:${hash.digest('hex')}`, size: (await stat(file)).size, file };
}

/** Packs a folder so that equal contents give an equal digest. */
export async function packLayer(folder: string, file: string): Promise<Layer> {
  await run(['tar', '-C', folder, '--sort=name', '--mtime=@0', '--owner=0', '--group=0', '-cf', file, '.']);
  return layerOf(file);
}

export const blobPath = (layout: string, digest: string): string => join(layout, 'blobs', digest.replace(':', '/'));

/** The layers of an image that buildah has pushed to "dir:FOLDER". */
export async function layersIn(folder: string): Promise<Layer[]> {
  const manifest: unknown = JSON.parse(await readFile(join(folder, 'manifest.json'), 'utf8'));
  const { layers } = z.object({ layers: z.array(Layer) }).parse(manifest);
  return layers.map((layer) => ({ ...layer, file: join(folder, layer.digest.replace('sha256:', '')) }));
}

/** Writes images, by name, as one OCI archive that `ctr images import` reads. */
export async function writeArchive(images: Record<string, Image>, archive: string): Promise<void> {
  const layout = await mkdtemp(`${archive}.`);
  await mkdir(join(layout, 'blobs/sha256'), { recursive: true });
  const addJson = async (kind: string, value: object): Promise<object> => {
    const text = JSON.stringify(value);
    const digest = `sha256:${createHash('sha256').update(text).digest('hex')}`;
    await writeFile(blobPath(layout, digest), text);
    return { mediaType: mediaType(`${kind}.v1+json`), digest, size: text.length };
  };

  const files = new Map(
    Object.values(images).flatMap(({ layers }) => layers.map(({ digest, file }) => [digest, file])),
  );
  for (const [digest, file] of files) if (file) await symlink(file, blobPath(layout, digest));
  const manifests = [];
  for (const [name, { layers, env = [], entrypoint }] of Object.entries(images)) {
    const config = await addJson('config', {
      architecture: 'amd64',
      os: 'linux',
      config: {
        Env: ['PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin', ...env],
        ...(entrypoint === undefined ? { Cmd: ['/bin/sleep', 'infinity'] } : { Entrypoint: [entrypoint] }),
      },
      rootfs: { type: 'layers', diff_ids: layers.map((layer) => layer.digest) },
      // buildah caches no step on top of an image that has no history.
      history: layers.map(() => ({ created: '1970-01-01T00:00:00Z', created_by: 'lab' })),
    });
    const manifest = await addJson('manifest', {
      schemaVersion: 2,
      mediaType: mediaType('manifest.v1+json'),
      config,
      layers: layers.map(({ digest, size }) => ({ mediaType: mediaType('layer.v1.tar'), digest, size })),
    });
    manifests.push({ ...manifest, annotations: { 'io.containerd.image.name': name } });
  }
  await writeFile(join(layout, 'index.json'), JSON.stringify({ schemaVersion: 2, manifests }));
  await writeFile(join(layout, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
  await run(['tar', '-C', layout, '--dereference', '-cf', archive, 'oci-layout', 'index.json', 'blobs']);
  await rm(layout, { recursive: true });
}

const mediaType = (suffix: string): string => `application/vnd.oci.image.${suffix}`;
