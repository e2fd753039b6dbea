import { copyFile, mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Bases, buildImage, bundleApp, type BundleOptions, stageOf } from '@spirula/image';
import { run } from '@spirula/runtime/exec';
import type { Plugin } from 'esbuild';
import pMap from 'p-map';
import { bases } from './build/guest-disk.ts';
import { packLayer, writeArchive } from './build/oci.ts';
import { loadBuiltImages } from './images.ts';
import { repository, state } from './paths.ts';

// buildah makes Spirula's images from the Dockerfile that users get. Each is tagged with its id, so an image keeps its
// name for as long as its contents stay the same.

const nameOf = (app: string, id: string): string => `lab.local/spirula/${app}:${id.slice(0, 12)}`;

/** By the path of a source file: a text in it, and what takes its place. */
export type Edits = Record<string, [string, string]>;

function editing(edits: Edits): Plugin {
  return {
    name: 'edits',
    setup(build): void {
      build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
        const [from, to] = edits[path.slice(repository.length + 1)] ?? [];
        if (from === undefined || to === undefined) return undefined;
        const source = await readFile(path, 'utf8');
        if (!source.includes(from)) throw new Error(`${path} no longer has "${from}"`);
        return { contents: source.replace(from, to), loader: 'ts' };
      });
    },
  };
}

/** Returns the id of an app's image. */
async function buildApp(app: string, options: BundleOptions, more: Bases = {}): Promise<string> {
  const home = await mkdtemp('/tmp/bundle-');
  await bundleApp(app, home, options);
  const id = await buildImage(stageOf(app), home, { ...bases, ...more });
  await rm(home, { recursive: true });
  return id;
}

async function load(app: string, id: string): Promise<string> {
  await loadBuiltImages({ [nameOf(app, id)]: id });
  return nameOf(app, id);
}

/** Gives every node the images of these apps, and returns their names by app. With edits, they stand for another release. */
export async function loadAppImages(apps: string[], edits: Edits = {}): Promise<Record<string, string>> {
  const built = await pMap(
    apps,
    async (app) => {
      const id = await buildApp(app, { plugins: [editing(edits)] });
      return { app, id, name: nameOf(app, id) };
    },
    { concurrency: 2 },
  );
  await loadBuiltImages(Object.fromEntries(built.map(({ name, id }) => [name, id])));
  return Object.fromEntries(built.map(({ app, name }) => [app, name]));
}

export async function loadAppImage(app: string, edits: Edits = {}): Promise<string> {
  return load(app, await buildApp(app, { plugins: [editing(edits)] }));
}

/** This is all that services need if they run as processes. */
export async function loadAgentImage(checkout: string): Promise<string> {
  return load('agent', await buildApp('agent', { checkout }));
}

/** One image for every service, from a folder that infra/image/src/tree.ts of some checkout has built. */
export async function loadImageOf(tree: string): Promise<string> {
  return load('all', await buildImage('on-ceph', tree, bases));
}

/** The image of the backup Job. It needs a lab that has the backup tools. */
export async function loadBackupImage(): Promise<string> {
  const scratch = await mkdtemp('/tmp/restic-');
  await mkdir(join(scratch, 'layer/usr/bin'), { recursive: true });
  await copyFile(join(state, 'bin/restic'), join(scratch, 'layer/usr/bin/restic'));
  const layers = [await packLayer(join(scratch, 'layer'), join(scratch, 'layer.tar'))];
  await writeArchive({ 'lab.local/restic:1': { layers } }, join(scratch, 'image.tar'));
  const restic = await run(['buildah', 'pull', '--quiet', `oci-archive:${join(scratch, 'image.tar')}`]);
  await rm(scratch, { recursive: true });
  return load('cli', await buildApp('cli', {}, { RESTIC_IMAGE: restic.trim() }));
}
