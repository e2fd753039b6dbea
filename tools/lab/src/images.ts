import { copyFile, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { bundleAgent, bundleCommand, bundleServices } from '@spirula/image';
import type { Plugin } from 'esbuild';
import { z } from 'zod';
import { Layer, packLayer, writeArchive } from './build/oci.ts';
import { describe, runOnNode } from './control.ts';
import { inside, repository, share, state } from './paths.ts';

// Each of these gives every node an image, and returns its name.

const home = 'opt/spirula';

/** Enough for services that run as processes. */
export const loadAgentImage = (checkout = repository): Promise<string> =>
  loadImage('spirula', 2, (root) => bundleAgent(join(root, home), checkout));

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

/** The services' part of infra/image/Dockerfile's file tree. With edits, it stands for another release. */
export function loadSpirulaImage(edits: Edits = {}): Promise<string> {
  return loadImage('spirula', 2, async (root) => {
    await bundleAgent(join(root, home));
    await bundleServices(join(root, home), [editing(edits)]);
  });
}

/** The part of that tree which the backup Job uses. It needs a lab that has the backup tools. */
export function loadBackupImage(): Promise<string> {
  return loadImage('backup', 2, async (root) => {
    await bundleCommand(join(root, home));
    await mkdir(join(root, 'usr/bin'), { recursive: true });
    await copyFile(join(state, 'bin/restic'), join(root, 'usr/bin/restic'));
  });
}

export function loadNatsImage(): Promise<string> {
  return loadImage('nats', 1, async (root) => {
    await mkdir(join(root, 'usr/sbin'), { recursive: true });
    await copyFile('/usr/sbin/nats-server', join(root, 'usr/sbin/nats-server'));
  });
}

/** Like the Ceph image, but for one file. */
export function loadCephImageWith(path: string, script: string): Promise<string> {
  return loadImage('ceph', 1, async (root) => {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), script, { mode: 0o755 });
  });
}

/** Puts a new layer on top of so many of those that the nodes have: Ceph's, then Node's. */
async function loadImage(name: string, baseLayers: number, fill: (root: string) => Promise<void>): Promise<string> {
  const scratch = await mkdtemp('/tmp/image-');
  await fill(join(scratch, 'layer'));
  const layer = await packLayer(join(scratch, 'layer'), join(scratch, 'layer.tar'));
  const base = z.array(Layer).parse(JSON.parse(await readFile(join(inside.parts, 'layers.json'), 'utf8')));
  const image = `lab.local/${name}:${layer.digest.slice(-12)}`;
  await writeArchive({ [image]: { layers: [...base.slice(0, baseLayers), layer] } }, join(share, `${name}.tar`));
  await rm(scratch, { recursive: true });
  const { nodes } = await describe();
  const load = ['ctr', '-n', 'k8s.io', 'images', 'import', '--local', `/share/${name}.tar`] as const;
  await Promise.all(nodes.map((node) => runOnNode(node, load)));
  return image;
}
