import { Deployment, DisruptionBudget, Job, type Kube, observeJob, Pod, podsLeft } from '@spirula/kube';
import { expect, test } from 'vitest';
import { expectSoon } from './soon.ts';

interface Rig {
  kube: Kube;
  namespace: string;
  /** Of Ceph 20. */
  image: string;
  evict(pod: string): Promise<boolean>;
}

export function workloadContract({ kube, namespace, image, ...rig }: Rig): void {
  const labels = { app: 'contract' };
  const pods = (): Promise<Pod[]> => kube.list(Pod, namespace, labels);
  const running = async (): Promise<string[]> =>
    (await pods())
      .filter(
        ({ metadata, status }) =>
          !metadata.deletionTimestamp &&
          status.conditions.some(({ type, status: is }) => type === 'Ready' && is === 'True'),
      )
      .map(({ metadata }) => metadata.name);
  const deployment = async (): Promise<Deployment> => (await kube.get(Deployment, namespace, 'contract')) as Deployment;

  test('a closed budget refuses an eviction, an open one lets the pod be made again, and at zero none is left', async () => {
    const spec = {
      terminationGracePeriodSeconds: 1,
      containers: [{ name: 'main', image, command: ['sleep', 'infinity'] }],
    };
    const selector = { matchLabels: labels };
    const metadata = { name: 'contract', namespace };
    await kube.create(Deployment, {
      metadata,
      spec: { replicas: 1, strategy: { type: 'Recreate' }, selector, template: { metadata: { labels }, spec } },
    });
    await kube.create(DisruptionBudget, {
      metadata,
      spec: { selector, maxUnavailable: 0, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
    });
    await expectSoon(running).toHaveLength(1);
    const [first = ''] = await running();
    expect(await rig.evict(first)).toBe(false);

    const open = async (): Promise<unknown> =>
      kube.patch(DisruptionBudget, (await kube.get(DisruptionBudget, namespace, 'contract')) as DisruptionBudget, {
        spec: { maxUnavailable: 1 },
      });
    await expectSoon(open).toBeDefined();
    await expectSoon(() => rig.evict(first)).toBe(true);
    await expectSoon(running).toEqual([expect.not.stringContaining(first)]);

    await expectSoon(async () => kube.patch(Deployment, await deployment(), { spec: { replicas: 0 } })).toBeDefined();
    await expectSoon(async () => podsLeft(await deployment(), await pods())).toBe(0);
  }, 600_000);

  test("a Job ends with its pod's last words, and takes the pod with it", async () => {
    const containers = [{ name: 'main', image, command: ['sh', '-c', 'ceph-osd --version > /dev/termination-log'] }];
    await kube.create(Job, {
      metadata: { name: 'words', namespace },
      spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never', containers } } },
    });
    const look = (): ReturnType<typeof observeJob> => observeJob(kube, namespace, 'words');
    await expectSoon(look).toMatchObject({
      state: 'Ended',
      succeeded: true,
      message: expect.stringMatching(/^ceph version 20\./),
    });
    await expectSoon(async () => kube.remove(Job, (await look()).job as Job, 'Background')).toBeUndefined();
    await expectSoon(look).toEqual({ state: 'Absent' });
  }, 600_000);
}
