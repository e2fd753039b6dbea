import { annotations } from '@spirula/api';
import { cluster, metadata } from '@spirula/api/fixtures';
import type { Context } from '@spirula/controller';
import { DisruptionBudget, Kube, KubeError, Pod } from '@spirula/kube';
import { expect, test, vi } from 'vitest';
import { Failsafe } from '../src/budget/failsafe.ts';
import { evictableUnder, putBudget } from '../src/budget/manifest.ts';

vi.mock('@spirula/runtime', async (original) => ({
  ...(await original<object>()),
  pause: () => new Promise<void>((resolve) => setImmediate(resolve)),
}));

const key = { kind: 'budget', namespace: 'ns', name: 'main' } as const;
const pod = Pod.schema.parse({ metadata: metadata('osd-0'), spec: {}, status: {} });

interface Written {
  metadata: { labels?: object };
  spec?: { maxUnavailable: number; selector: { matchExpressions: object[] } };
  status?: { budget?: { message: string } };
}

/** An API server with a budget that leaves one pod out. It keeps the last body that was written to each kind. */
async function withPermission(): Promise<{ kube: Kube; written: Map<string, Written> }> {
  const written = new Map<string, Written>();
  const send = async (method: string, path: string, body?: object): Promise<unknown> => {
    const plural = /namespaces\/ns\/(\w+)/.exec(path)?.[1] ?? '';
    if (method !== 'GET') written.set(plural, body as Written);
    if (plural === 'osdclusters') return cluster();
    if (plural === 'pods') return pod;
    const last = written.get(plural);
    if (!last) throw new KubeError(404, 'Not found');
    return { ...last, metadata: { ...metadata('budget'), ...last.metadata } };
  };
  const kube = new Kube({} as Kube['config'], { send });
  await putBudget(kube, cluster(), undefined, { pods: [pod], reservations: [] });
  return { kube, written };
}

function armed(kube: Kube, signal: AbortSignal, hint: () => Promise<void>): Failsafe {
  const failsafe = new Failsafe({ kube, signal, bus: { hint } } as unknown as Context);
  failsafe.arm(key);
  return failsafe;
}

test('the budget allows no disruption, and leaves out a pod by its uid, so that its successor is covered', async () => {
  const { written } = await withPermission();
  expect(written.get('pods')?.metadata.labels).toEqual({ 'spirula.dev/evictable': 'uid-osd-0' });
  expect(written.get('poddisruptionbudgets')?.spec).toMatchObject({
    maxUnavailable: 0,
    selector: { matchExpressions: [{ key: 'spirula.dev/evictable', operator: 'NotIn', values: ['uid-osd-0'] }] },
  });
});

test('while an OSD is being stopped, scaling its Deployment to zero leaves no eviction to spare', async () => {
  const { kube, written } = await withPermission();
  const reservations = [{ id: 1, uuid: 'u1', upFrom: 5, owner: { operation: 'replace-1' }, since: 'then' }];
  await putBudget(kube, cluster(), undefined, { pods: [], reservations });
  expect(written.get('poddisruptionbudgets')?.spec).toMatchObject({ minAvailable: 1_000_000 });
  expect(written.get('poddisruptionbudgets')?.spec).not.toHaveProperty('maxUnavailable');
});

test('an open budget of an earlier release is read, and closed', async () => {
  const { kube, written } = await withPermission();
  const earlier = DisruptionBudget.schema.parse({
    metadata: metadata('budget', { annotations: { [annotations.guards]: 'a', [annotations.digest]: 'b' } }),
    spec: { maxUnavailable: 1 },
  });
  expect(evictableUnder(earlier)).toBeUndefined();
  expect(await putBudget(kube, cluster(), earlier, { pods: [], reservations: [] })).toBe(true);
  expect(written.get('poddisruptionbudgets')?.spec).toMatchObject({
    maxUnavailable: 0,
    selector: { matchExpressions: [] },
  });
});

test('a permission stands while the bus answers, and is taken back when it does not', async () => {
  const { kube, written } = await withPermission();
  const leftOut = (): object[] | undefined => written.get('poddisruptionbudgets')?.spec?.selector.matchExpressions;
  const stop = new AbortController();
  const hint = vi.fn<() => Promise<void>>().mockResolvedValue();
  armed(kube, stop.signal, hint);
  await expect.poll(() => hint.mock.calls.length).toBeGreaterThan(2);
  expect(leftOut()).toHaveLength(1);
  hint.mockRejectedValue(new Error('TIMEOUT'));
  await expect.poll(() => written.get('osdclusters')?.status?.budget?.message).toContain('cannot reach NATS');
  stop.abort();
  expect(leftOut()).toEqual([]);
});

test('a permission is taken back when the process stops', async () => {
  const { kube, written } = await withPermission();
  await armed(kube, AbortSignal.abort(), () => Promise.resolve()).stop();
  expect(written.get('poddisruptionbudgets')?.spec?.selector.matchExpressions).toEqual([]);
});
