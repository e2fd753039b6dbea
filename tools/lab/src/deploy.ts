import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { accountOf, serviceGrants, serviceNamespace } from '@spirula/manifests';
import { run } from '@spirula/runtime/exec';
import { build } from 'esbuild';
import { z } from 'zod';
import { apiServerPort, gateway } from './addresses.ts';
import { Layer, packLayer, writeArchive } from './build/oci.ts';
import { ask, describe, runOnNode } from './control.ts';
import { insideEnv } from './enter.ts';
import { certificateFile, kubeconfigFor, labNamespace } from './kubeconfig.ts';
import { inside, repository, share, state } from './paths.ts';
import { cephClusterCrd, rookObjects } from './rook.ts';

export const serviceNames = Object.keys(serviceGrants);

export async function apply(...objects: object[]): Promise<void> {
  await run(['kubectl', 'apply', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }),
  });
}

/** Installs the checkout's Spirula, or replaces the one that runs. It must itself run inside the lab. */
export async function deploy(): Promise<void> {
  const [agentImage] = await Promise.all([loadAgentImage(), installResources()]);
  const certificate = await readFile(join(state, certificateFile));
  for (const service of serviceNames) {
    const token = await run([
      'kubectl',
      'create',
      'token',
      accountOf(service),
      '-n',
      serviceNamespace,
      '--duration=720h',
    ]);
    const kubeconfig = join(state, `kube/${service}.json`);
    await writeFile(kubeconfig, kubeconfigFor(`${gateway}:${apiServerPort}`, certificate, token.trim()));
    const env = {
      KUBECONFIG: kubeconfig,
      SPIRULA_NATS_URL: insideEnv.SPIRULA_NATS_URL,
      SPIRULA_AGENT_IMAGE: agentImage,
    };
    await ask({ do: 'start', name: service, argv: ['node', `apps/${service}/src/main.ts`], env });
  }
}

async function installResources(): Promise<void> {
  await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: labNamespace } }, cephClusterCrd);
  const manifests = ['crds', 'access'].flatMap((name) => ['-f', join(repository, `infra/manifests/${name}.yaml`)]);
  await run(['kubectl', 'apply', '--server-side', ...manifests]);
  await run(['kubectl', 'wait', '--for=condition=Established', 'crd', '--all']);
  const [fsid, key] = await Promise.all([run(['ceph', 'fsid']), run(['ceph', 'auth', 'get-key', 'client.admin'])]);
  await apply(...rookObjects(fsid.trim(), key));
}

/** Returns the image's name. */
async function loadAgentImage(): Promise<string> {
  const scratch = await mkdtemp('/tmp/agent-');
  await build({
    entryPoints: [join(repository, 'apps/agent/src/main.ts')],
    outdir: join(scratch, 'layer/opt/spirula/agent'),
    outExtension: { '.js': '.mjs' },
    bundle: true,
    // Only some verbs need the Kubernetes client, and an OSD's start should not pay for it.
    splitting: true,
    minify: true,
    platform: 'node',
    format: 'esm',
    target: 'node24',
    banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  });
  return loadImage('spirula', scratch, Infinity);
}

/** An image like the Ceph image, but for one file. Returns its name. */
export async function loadCephImageWith(path: string, script: string): Promise<string> {
  const scratch = await mkdtemp('/tmp/image-');
  await mkdir(dirname(join(scratch, 'layer', path)), { recursive: true });
  await writeFile(join(scratch, 'layer', path), script, { mode: 0o755 });
  return loadImage('ceph', scratch, 1);
}

/** Puts the folder `layer` of `scratch` on top of so many of the layers that the nodes have: Ceph's, then Node's. */
async function loadImage(name: string, scratch: string, baseLayers: number): Promise<string> {
  const layer = await packLayer(join(scratch, 'layer'), join(scratch, 'layer.tar'));
  const base = z.array(Layer).parse(JSON.parse(await readFile(join(inside.parts, 'layers.json'), 'utf8')));
  const image = `lab.local/${name}:${layer.digest.slice(-12)}`;
  await writeArchive({ [image]: [...base.slice(0, baseLayers), layer] }, join(share, `${name}.tar`));
  await rm(scratch, { recursive: true });
  const { nodes } = await describe();
  const load = ['ctr', '-n', 'k8s.io', 'images', 'import', '--local', `/share/${name}.tar`] as const;
  await Promise.all(nodes.map((node) => runOnNode(node, load)));
  return image;
}
