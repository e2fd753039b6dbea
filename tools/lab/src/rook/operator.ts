import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { apiServerPort, gateway } from '../addresses.ts';
import { programImages } from '../build/rook.ts';
import { ask, describe } from '../control.ts';
import { certificateFile, labNamespace } from '../kubeconfig.ts';
import { state } from '../paths.ts';
import { applyOnServer, objectsIn, rookCopy, Workload } from './manifests.ts';

export const rookOperator = 'rook-ceph-operator';

/** The node for everything of Rook's and Ceph-CSI's that need not run on each node. */
export const controlNode = 'n4';
export const onControlNode = { 'kubernetes.io/hostname': controlNode };

/** Rook gives up on a Ceph command after 15 s by default, which is not enough in a guest. */
export const commandTimeoutSeconds = '60';

/** The operator's process reads its own image and account from a pod, which then only has to exist. */
export const idleCommand = ['sh', '-c', 'exec sleep infinity'];

/** The CRDs of Ceph-CSI's operator, which Rook writes to. That operator does not run in the lab. */
export async function installCsiResources(): Promise<void> {
  const objects = await objectsIn('rook', 'csi-operator');
  await applyOnServer(objects.filter(({ kind }) => kind === 'CustomResourceDefinition'));
}

/**
 * Installs Rook's operator from its own manifests. Rook starts Python for each Ceph command, which takes seconds in a
 * guest. So unless `asPod` is set, the operator runs as a process beside the control plane, as Spirula's services do.
 */
export async function installRookOperator({ asPod }: { asPod: boolean }): Promise<void> {
  await applyOnServer([...(await objectsIn('rook', 'crds')), ...(await objectsIn('rook', 'common'))]);
  const objects = await objectsIn('rook', 'operator', (text) =>
    text.replace(/(?<=ROOK_CEPH_COMMANDS_TIMEOUT_SECONDS: ")\d+/, commandTimeoutSeconds),
  );
  const deployment = Workload.parse(objects.find(({ kind }) => kind === 'Deployment'));
  const pod = deployment.spec.template.spec;
  const idle = asPod ? {} : { command: idleCommand };
  pod.containers = pod.containers.map((container) => ({ ...container, image: programImages.rook, ...idle }));
  pod.nodeSelector = onControlNode;
  await applyOnServer([...objects.filter(({ kind }) => kind === 'ConfigMap'), deployment]);
  await run(['kubectl', 'wait', '--for=condition=Established', 'crd', '--all']);
  await run(['kubectl', 'rollout', 'status', `deployment/${rookOperator}`, '--timeout=5m']);
  if (!asPod) await startAsProcess(deployment);
}

// The operator has these folders to itself, as in its pod.
const inOwnFolders = `mount -t tmpfs tmpfs /var/lib; mkdir /var/lib/rook
mount -t tmpfs tmpfs /etc/ceph
mount -t tmpfs tmpfs /run; mkdir -p /run/secrets/kubernetes.io; ln -s "$1" /run/secrets/kubernetes.io/serviceaccount
unset KUBECONFIG; shift; exec "$@"`;

export async function startAsProcess({ spec }: Workload): Promise<void> {
  const [container] = spec.template.spec.containers;
  const account = join(rookCopy, 'account');
  await mkdir(account, { recursive: true });
  await writeFile(
    join(account, 'token'),
    (await run(['kubectl', 'create', 'token', 'rook-ceph-system', '--duration=720h'])).trim(),
  );
  await writeFile(join(account, 'namespace'), labNamespace);
  await copyFile(join(state, certificateFile), join(account, 'ca.crt'));
  const env = {
    ...Object.fromEntries((container?.env ?? []).map(({ name, value = '' }) => [name, value])),
    ROOK_CEPH_COMMANDS_TIMEOUT_SECONDS: commandTimeoutSeconds,
    NODE_NAME: controlNode,
    POD_NAMESPACE: labNamespace,
    POD_NAME: await run([
      'kubectl',
      'get',
      'pods',
      `--selector=app=${rookOperator}`,
      '-o=jsonpath={.items[0].metadata.name}',
    ]),
    KUBERNETES_SERVICE_HOST: gateway,
    KUBERNETES_SERVICE_PORT: String(apiServerPort),
  };
  const command = [join(rookCopy, 'rook'), ...(container?.args ?? [])];
  await ask({
    do: 'start',
    name: rookOperator,
    argv: ['unshare', '-m', 'sh', '-ec', inOwnFolders, 'sh', account, ...command],
    env,
  });
}

/** Restarts the operator, which then reconciles its cluster. */
export async function restartRookOperator(): Promise<void> {
  if ((await describe()).processes.some(({ name }) => name === rookOperator)) {
    await ask({ do: 'stop', name: rookOperator });
    await ask({ do: 'resume', name: rookOperator });
  } else {
    await run(['kubectl', 'delete', 'pods', `--selector=app=${rookOperator}`]);
  }
}
