import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { accountOf, authorsWebhook, serviceGrants, serviceNamespace } from '@spirula/manifests';
import { run } from '@spirula/runtime/exec';
import { apiServerPort, gateway } from './addresses.ts';
import { cephClusterCrd, rookObjects } from './cluster-objects.ts';
import { ask } from './control.ts';
import { insideEnv } from './enter.ts';
import { certificateFile, kubeconfigFor, labNamespace } from './kubeconfig.ts';
import { repository, state } from './paths.ts';
import { hasRook } from './rook/manifests.ts';
import { loadAgentImage } from './spirula-images.ts';

export const serviceNames = Object.keys(serviceGrants);

export async function apply(...objects: object[]): Promise<void> {
  await run(['kubectl', 'apply', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }),
  });
}

/** Runs a checkout's services as processes, which start fast and are easy to kill, or replaces those that run. It must itself run inside the lab. */
export async function deploy(nodeFlags: string[] = [], checkout = repository): Promise<void> {
  const [agentImage] = await Promise.all([loadAgentImage(checkout), installResources(checkout)]);
  const certificate = await readFile(join(state, certificateFile));
  for (const service of serviceNames.filter((name) => existsSync(join(checkout, 'apps', name)))) {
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
      // The chart sets these three as well.
      UV_THREADPOOL_SIZE: '33',
      MALLOC_ARENA_MAX: '1',
      MALLOC_MMAP_THRESHOLD_: '32768',
      // The watcher has the API server's own address, and so can use its certificate.
      SPIRULA_WEBHOOK_CERT: join(state, certificateFile),
      SPIRULA_WEBHOOK_KEY: join(state, certificateFile.replace(/crt$/, 'key')),
    };
    await ask({
      do: 'start',
      name: service,
      argv: ['node', ...nodeFlags, join(checkout, `apps/${service}/src/main.ts`)],
      env,
    });
  }
  const clientConfig = { url: `https://${gateway}:8443/`, caBundle: certificate.toString('base64') };
  await apply({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'spirula-authors' },
    webhooks: [{ ...authorsWebhook, clientConfig }],
  });
}

async function installResources(checkout: string): Promise<void> {
  await installRookObjects();
  const manifests = ['crds', 'access'].flatMap((name) => ['-f', join(checkout, `infra/manifests/${name}.yaml`)]);
  await run(['kubectl', 'apply', '--server-side', ...manifests]);
  await run(['kubectl', 'wait', '--for=condition=Established', 'crd', '--all']);
}

/** What is there before Spirula is. In a lab that has Rook, Rook makes it. */
export async function installRookObjects(): Promise<void> {
  if (hasRook()) return;
  await apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: labNamespace } }, cephClusterCrd);
  await run(['kubectl', 'wait', '--for=condition=Established', 'crd', '--all']);
  const [fsid, key] = await Promise.all([run(['ceph', 'fsid']), run(['ceph', 'auth', 'get-key', 'client.admin'])]);
  await apply(...rookObjects(fsid.trim(), key));
}
