import { OsdNode, OsdOperation } from '@spirula/api';
import {
  ConfigMap,
  isConflict,
  isNotFound,
  isRejection,
  type Kube,
  ownerReference,
  pinnedPods,
  Pod,
  podsOfJob,
  retryOnConflict,
  Secret,
} from '@spirula/kube';
import { expect, test } from 'vitest';
import { expectSoon } from './soon.ts';

export function kubeContract(kube: Kube, namespace: string): void {
  const create = (name: string, metadata: object = {}): Promise<ConfigMap> =>
    kube.create(ConfigMap, { metadata: { name, namespace, ...metadata }, data: { a: '1' } });
  const read = (name: string): Promise<ConfigMap | undefined> => kube.get(ConfigMap, namespace, name);

  test('a write from an old version is refused, and one that changes nothing makes no new version', async () => {
    const first = await create('versions');
    await expect(create('versions')).rejects.toSatisfy(isConflict);
    expect(await kube.patch(ConfigMap, first, { data: { a: '1' } })).toEqual(first);
    const second = await kube.patch(ConfigMap, first, { data: { a: null, b: '2' } });
    expect(second.data).toEqual({ b: '2' });
    await expect(kube.patch(ConfigMap, first, { data: { c: '3' } })).rejects.toSatisfy(isConflict);
    await expect(kube.remove(ConfigMap, first, 'Background')).rejects.toSatisfy(isConflict);
    await kube.remove(ConfigMap, second, 'Background');
    await expect(kube.patch(ConfigMap, second, { data: {} })).rejects.toSatisfy(isNotFound);
    expect((await create('versions')).metadata.uid).not.toBe(first.metadata.uid);
  });

  test('only the spec moves the generation, and only its own path writes the status', async () => {
    const made = await kube.create(OsdNode, {
      metadata: { name: 'parts', namespace },
      spec: { cluster: 'none', node: 'a' },
      status: { clusterGeneration: 1 },
    });
    const reported = await kube.setStatus(OsdNode, made, { clusterGeneration: 2 });
    const changed = await kube.patch(OsdNode, reported, { spec: { node: 'b' }, status: { clusterGeneration: 3 } });
    expect(
      [made, reported, changed].map(({ metadata, status }) => [metadata.generation, status.clusterGeneration]),
    ).toEqual([
      [1, undefined],
      [1, 2],
      [2, 2],
    ]);
    expect(made.metadata.creationTimestamp).toMatch(/:\d\dZ$/);
  });

  test("an operation's status that lacks a required field is refused", async () => {
    const spec = { cluster: 'none', action: 'Replace', target: { osds: [0] } };
    await kube.create(OsdOperation, { metadata: { name: 'invalid', namespace }, spec });
    const write = async (): Promise<unknown> => {
      const operation = (await kube.get(OsdOperation, namespace, 'invalid')) as OsdOperation;
      return kube.setStatus(OsdOperation, operation, {
        progress: { bytesLeft: 1 } as OsdOperation['status']['progress'],
      });
    };
    await expect(retryOnConflict(write)).rejects.toSatisfy(isRejection);
  });

  test('a finalizer holds a deleted object, and what it owns goes after it', async () => {
    const owner = await create('owner', { finalizers: ['example.com/hold'] });
    await create('owned', { ownerReferences: [ownerReference(ConfigMap, owner)] });
    await kube.remove(ConfigMap, owner, 'Background');
    const held = await read('owner');
    expect([held?.metadata.deletionTimestamp, await read('owned')]).toEqual([expect.any(String), expect.anything()]);
    await kube.patch(ConfigMap, held ?? owner, { metadata: { finalizers: [] } });
    expect(await read('owner')).toBeUndefined();
    await expectSoon(() => read('owned')).toBeUndefined();
  });

  test('in the foreground, the owner goes last', async () => {
    const owner = await create('last');
    await create('first', { ownerReferences: [{ ...ownerReference(ConfigMap, owner), blockOwnerDeletion: true }] });
    await kube.remove(ConfigMap, owner);
    await expectSoon(() => read('last')).toBeUndefined();
    await expectSoon(() => read('first')).toBeUndefined();
  });

  test("a node's pods are found with the unscheduled ones, and a Job's also where it was not expected", async () => {
    const containers = [{ name: 'main', image: 'none' }];
    const make = (name: string, job: string, nodeName?: string): Promise<Pod> =>
      kube.create(Pod, {
        metadata: { name, namespace, labels: { pinned: 'yes', 'batch.kubernetes.io/job-name': job } },
        spec: { containers, nodeName, schedulerName: 'none' },
      });
    const names = (pods: Pod[]): string[] => pods.map(({ metadata }) => metadata.name);
    await Promise.all([make('waits', 'one'), make('is-here', 'one', 'here'), make('is-there', 'two', 'there')]);
    expect(names(await pinnedPods(kube, namespace, 'here', { pinned: 'yes' }))).toEqual(['waits', 'is-here']);
    expect(names(await podsOfJob(kube, namespace, 'one', 'here'))).toEqual(['waits', 'is-here']);
    expect(names(await podsOfJob(kube, namespace, 'two', 'here'))).toEqual(['is-there']);
    for (const pod of await kube.list(Pod, namespace, { pinned: 'yes' })) await kube.remove(Pod, pod, 'Background', 0);
  });

  test('lists are by label and in order, Secrets are encoded, and a failed test or a dry run stores nothing', async () => {
    const [late, early] = [
      await create('list-b', { labels: { list: 'x' } }),
      await create('list-a', { labels: { list: 'x' } }),
    ];
    expect(await kube.list(ConfigMap, namespace, { list: 'x' })).toEqual([early, late]);
    const other = await create('list-c', { labels: { list: 'y', also: '1' } });
    expect(await kube.list(ConfigMap, namespace, { list: ['y', 'z'], also: '1' })).toEqual([other]);
    expect(await kube.listFew(ConfigMap, namespace, { list: ['x', 'y'] }, { also: '1' })).toEqual([other]);
    expect((await kube.create(Secret, { metadata: { name: 'text', namespace }, stringData: { a: 'é' } })).data).toEqual(
      { a: 'é' },
    );
    await expect(kube.patchJson(ConfigMap, late, [{ op: 'test', path: '/data/a', value: '2' }])).rejects.toSatisfy(
      isRejection,
    );
    expect(
      (await kube.patchJson(ConfigMap, late, [{ op: 'add', path: '/data/a', value: '2' }], { dryRun: true })).data,
    ).toEqual({ a: '2' });
    expect(await read('list-b')).toEqual(late);
  });
}
