import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { services } from '@spirula/bus';
import { current } from './clock.ts';
import type { Running } from './running.ts';
import { agent } from './seams/devices.ts';
import { mains } from './seams/process.ts';

export interface Product {
  services: typeof mains;
  /** The agent's prepare Job. */
  prepare(): Promise<void>;
}

/** Loads a checkout's services, and leads their connections to the models. The seams must be in place. */
export async function loadProduct(checkout: string): Promise<Product> {
  const load = <T>(path: string): Promise<T> => import(pathToFileURL(join(checkout, path)).href) as Promise<T>;
  const running = (): Running => current.clock.actor as Running;
  Object.assign(process.env, { SPIRULA_NATS_URL: 'simulated', SPIRULA_AGENT_IMAGE: 'spirula:simulated' });
  Object.assign((await load<{ Kube: object }>('libs/kube/src/index.ts')).Kube, {
    fromEnvironment: () => running().kube(),
  });
  Object.assign((await load<{ Bus: object }>('libs/bus/src/index.ts')).Bus, { connect: async () => running().bus() });
  Object.assign((await load<{ Rados: object }>('libs/ceph/src/index.ts')).Rados, {
    connect: async () => running().rados(),
  });
  for (const name of ['watcher', ...services]) await load(`apps/${name}/src/main.ts`);
  Object.assign(agent, await load<typeof agent>('apps/agent/src/prepare/free.ts'));
  const { main } = await load<{ main(this: void): Promise<void> }>('apps/agent/src/prepare/on-node.ts');
  return { services: new Map(mains), prepare: main };
}
