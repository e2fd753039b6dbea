import { randomUUID } from 'node:crypto';
import { OsdNode } from '@spirula/api';
import { Bus } from '@spirula/bus';
import { placementAfter } from '@spirula/ceph';
import { ConfigMap, Kube } from '@spirula/kube';
import { addPlainOsd, apply, ask, cephImage, diskLink, failDisk, pullDisk, serviceNames, until } from '@spirula/lab';
import { attempt } from '@spirula/runtime/exec';
import { busContract, cephContract, diskContract, kubeContract, workloadContract } from '@spirula/sim/contracts';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Client } from '../src/client.ts';
import { makeForeignOsd, plug, shell } from '../src/disks.ts';
import { emptyTheBus } from '../src/kills.ts';
import { ceph, cephCli, kube, must, namespace } from '../src/world.ts';

describe('the API server', () => {
  kubeContract(kube, namespace);

  test('a long list has every change that was made before it was asked for', async () => {
    const labels = { list: 'long' };
    const make = (name: string): Promise<ConfigMap> =>
      kube.create(ConfigMap, { metadata: { name, namespace, labels } });
    const made = [];
    for (let index = 0; index < 510; index++) made.push(await make(`long-${index}`));
    expect(await kube.list(ConfigMap, namespace, labels)).toEqual(
      made.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
    );
    const [changed, deleted, unlabelled, untouched] = await kube.list(ConfigMap, namespace, labels);
    await kube.patch(ConfigMap, must(changed, 'one'), { data: { a: 'b' } });
    await kube.remove(ConfigMap, must(deleted, 'one'), 'Background');
    await kube.patch(ConfigMap, must(unlabelled, 'one'), { metadata: { labels: { list: null } } });
    await make('long-new');
    const again = await kube.list(ConfigMap, namespace, labels);
    expect(again).toEqual(await Kube.fromEnvironment().list(ConfigMap, namespace, labels));
    expect(again).toHaveLength(509);
    // It was not read whole.
    expect(again[1]).toBe(untouched);
  });
});

describe('controllers and kubelets', () => {
  workloadContract({
    kube,
    namespace,
    image: cephImage,
    async evict(name) {
      const input = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } });
      return (
        (
          await attempt(
            ['kubectl', 'create', '--raw', `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, '-f', '-'],
            { input },
          )
        ).code === 0
      );
    },
  });
});

describe('disks', () => {
  const spec = { ceph: { rookCluster: 'rook-ceph' }, storage: { nodes: [{ name: 'n1' }] } };
  beforeAll(() =>
    apply({ apiVersion: 'spirula.dev/v1alpha1', kind: 'OsdCluster', metadata: { name: 'main', namespace }, spec }),
  );
  diskContract({
    inventory: async () => (await kube.get(OsdNode, namespace, 'main.n1'))?.status.inventory ?? [],
    plug: (serial) => plug('n1', {}, serial),
    async label(serial) {
      await makeForeignOsd('n1', diskLink(serial), 0, randomUUID(), randomUUID());
      await shell('n1', 'udevadm trigger --settle "$1"', diskLink(serial));
    },
    fail: failDisk,
    pull: pullDisk,
  });
});

describe('NATS', () => {
  const connect = (): Promise<Bus> => Bus.connect(process.env.SPIRULA_NATS_URL ?? '', 'contract', { patient: true });
  const stop = new AbortController();
  let bus: Bus;
  beforeAll(async () => {
    for (const name of serviceNames) await ask({ do: 'stop', name });
    await emptyTheBus();
    bus = await connect();
    await until('JetStream', () => bus.ensure());
  });
  afterAll(() => stop.abort());
  busContract({
    hint: (service, key) => bus.hint(service, key),
    lease: (name, holder) => bus.lease(name, holder),
    async work(service, handle) {
      const own = await connect();
      void own.work({
        service,
        track: 'stable',
        handle,
        isOutage: () => false,
        onParked() {},
        log: pino({ enabled: false }),
        signal: stop.signal,
      });
      return () => own.close();
    },
  });
});

describe('Ceph', () => {
  cephContract({
    ceph,
    placementAfter,
    add: addPlainOsd,
    stop: (name) => ask({ do: 'stop', name }),
    async createPool() {
      await cephCli('balancer', 'off');
      await cephCli('osd', 'pool', 'create', 'data', '8', '--autoscale-mode=off');
      await (await Client.open('data')).write(80);
    },
    reserve: async (uuid, keptId) =>
      Number(await cephCli('osd', 'new', uuid, ...(keptId === undefined ? [] : [String(keptId)]))),
  });
});
