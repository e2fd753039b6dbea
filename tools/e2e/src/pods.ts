import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serviceNamespace } from '@spirula/api';
import { parseRecord } from '@spirula/audit-log';
import { SpirulaEvent } from '@spirula/bus';
import { Pod, Secret } from '@spirula/kube';
import { runOnNode } from '@spirula/lab';
import { kube, kubectl, must } from './world.ts';

// Spirula as the chart runs it.

export const system = (...args: string[]): Promise<string> => kubectl('-n', serviceNamespace, ...args);

export async function servicePods(): Promise<Pod[]> {
  const pods = await kube.list(Pod, serviceNamespace, { 'spirula.dev/track': 'stable' });
  return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
}

export const serviceOf = ({ metadata }: Pod): string => must(metadata.labels['spirula.dev/service'], 'service label');

/** What a pod serves over HTTP. */
export const fetchFrom = (pod: string, port: number, path: string): Promise<string> =>
  kubectl('get', '--raw', `/api/v1/namespaces/${serviceNamespace}/pods/${pod}:${port}/proxy${path}`);

/** Kills a pod's process with SIGKILL. Deleting the pod would send SIGTERM first. */
export async function killPod(name: string): Promise<void> {
  const fields = 'jsonpath={.spec.nodeName} {.status.containerStatuses[0].containerID}';
  const [node = '', id = ''] = (await system('get', 'pod', name, '-o', fields)).split(' containerd://');
  await runOnNode(node, ['ctr', '-n', 'k8s.io', 'task', 'kill', '--signal', 'SIGKILL', id]);
}

/** The environment with which a tap reaches NATS through a forwarded port, as the manual describes. */
export async function forwardTap(): Promise<{ env: Record<string, string> } & Disposable> {
  const secret = async (name: string, key: string): Promise<string> =>
    must((await kube.get(Secret, serviceNamespace, name))?.data[key], name);
  const authority = join(await mkdtemp('/tmp/tap-'), 'ca.crt');
  await writeFile(authority, await secret('spirula-nats-tls', 'ca.crt'));
  const forward = spawn('kubectl', ['-n', serviceNamespace, 'port-forward', 'service/spirula-nats', ':4222']);
  const [said] = (await once(forward.stdout, 'data')) as [Buffer];
  const env = {
    SPIRULA_NATS_URL: `tls://localhost:${must(/:(\d+) ->/.exec(String(said))?.[1], 'forwarded port')}`,
    SPIRULA_NATS_USER: 'tap',
    SPIRULA_NATS_PASSWORD: await secret('spirula-nats-users', 'tap'),
    SPIRULA_NATS_CA: authority,
  };
  return { env, [Symbol.dispose]: () => void forward.kill() };
}

/** Copies a replica's audit log into a new folder. The checkpoint comes first, so that the log reaches it. */
export async function copyAuditLog(replica = 0): Promise<{ folder: string; events: SpirulaEvent[] }> {
  const folder = await mkdtemp('/tmp/audit-');
  let text = '';
  for (const file of ['public.pem', 'checkpoint.json', 'audit.jsonl']) {
    text = await system('exec', `spirula-audit-${replica}`, '--', 'cat', `/audit/${file}`);
    await writeFile(join(folder, file), text);
  }
  const events = text.split('\n').flatMap((line) => {
    const record = parseRecord(line);
    if (record?.type !== 'event') return [];
    const { data } = SpirulaEvent.safeParse(record.event);
    if (!data) throw new Error(`The log of spirula-audit-${replica} holds a message that is no event: ${line}`);
    return [data];
  });
  return { folder, events };
}
