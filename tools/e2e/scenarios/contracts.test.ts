import { randomUUID } from 'node:crypto';
import { type Kind, OsdNode } from '@spirula/api';
import { Bus } from '@spirula/bus';
import { placementAfter } from '@spirula/ceph';
import { BareDeployment, ConfigMap, inform, Kube, Pod, Transport } from '@spirula/kube';
import { addPlainOsd, apply, ask, cephImage, diskLink, failDisk, pullDisk, serviceNames, until } from '@spirula/lab';
import { attempt } from '@spirula/runtime/exec';
import { busContract, cephContract, diskContract, kubeContract, workloadContract } from '@spirula/sim/contracts';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Client } from '../src/client.ts';
import { makeForeignOsd, plug, shell } from '../src/disks.ts';
import { emptyTheBus } from '../src/kills.ts';
import { ceph, cephCli, kube, must, namespace } from '../src/world.ts';

async function withoutControllers(work: () => Promise<void>): Promise<void> {
  await ask({ do: 'stop', name: 'kube-controller-manager' });
  await work().finally(() => ask({ do: 'resume', name: 'kube-controller-manager' }));
}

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
