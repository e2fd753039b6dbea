import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { serviceNamespace } from '@spirula/api';
import { kind, Kube, Secret } from '@spirula/kube';
import { z } from 'zod';
import { requireKubectl } from './kubectl.ts';
import type { GlobalOptions } from './session.ts';

export interface Forward {
  url: string;
  login: { user: string; pass: string; ca: string };
}

const restartMs = 2000;

const SecretVolume = z.object({ name: z.string(), secret: z.object({ secretName: z.string() }).optional() });
const Variable = z.object({
  name: z.string(),
  valueFrom: z.object({ secretKeyRef: z.object({ name: z.string(), key: z.string() }).optional() }).optional(),
});
const NatsPod = kind('v1', 'Pod', {
  spec: z.object({
    volumes: z.array(SecretVolume),
    containers: z.array(z.object({ env: z.array(Variable).default([]) })),
  }),
});

/** Reads the password of the user `tap` and the certificate authority, from the Secrets that the chart's NATS uses. */
async function tapLogin(kube: Kube): Promise<Forward['login']> {
  const [pod] = await kube.list(NatsPod, serviceNamespace, { 'app.kubernetes.io/name': 'spirula-nats' });
  if (!pod) throw new Error(`The namespace ${serviceNamespace} has no NATS of Spirula's chart`);
  const variables = pod.spec.containers.flatMap(({ env }) => env);
  const read = async (name = '', key: string): Promise<string> => {
    const value = (await kube.get(Secret, serviceNamespace, name))?.data[key];
    if (value === undefined) throw new Error(`The Secret ${name} has no ${key}`);
    return value;
  };
  const users = variables.find(({ valueFrom }) => valueFrom?.secretKeyRef?.key === 'tap')?.valueFrom?.secretKeyRef
    ?.name;
  const tls = pod.spec.volumes.find(({ name }) => name === 'tls')?.secret?.secretName;
  return { user: 'tap', pass: await read(users, 'tap'), ca: await read(tls, 'ca.crt') };
}

/** Reaches the chart's NATS with the user's kubeconfig alone, through a forwarded port that lasts as long as this process. */
export async function forwardNats(options: GlobalOptions): Promise<Forward> {
  const kube = Kube.fromEnvironment(options);
  const login = await tapLogin(kube);
  await requireKubectl();
  const flags = Object.entries({
    kubeconfig: options.kubeconfig,
    context: kube.config.context,
    namespace: serviceNamespace,
  }).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  const start = (port: string): ChildProcessWithoutNullStreams =>
    spawn('kubectl', [...flags, 'port-forward', '--address=127.0.0.1', 'service/spirula-nats', `${port}:4222`]);

  let child = start('');
  const stop = (): boolean => child.kill();
  process.on('exit', stop);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.once(signal, () => {
      stop();
      process.kill(process.pid, signal);
    });
  const complaint = text(child.stderr);
  const said = await Promise.race([once(child.stdout, 'data').then(String), complaint]);
  const port = /127\.0\.0\.1:(\d+) ->/.exec(said)?.[1];
  if (port === undefined) throw new Error(`kubectl could not forward a port: ${said.trim()}`);

  // kubectl ends when its pod does. The NATS client finds the same port again by itself.
  const keep = (): void => {
    child.unref();
    for (const stream of [child.stdout, child.stderr]) (stream.resume() as Socket).unref();
    child.stdin.destroy();
    child.once('exit', () => {
      setTimeout(() => {
        child = start(port);
        keep();
      }, restartMs).unref();
    });
  };
  keep();
  return { url: `tls://127.0.0.1:${port}`, login };
}
