import type { Context } from '@spirula/controller';
import { expect, onTestFinished, test, vi } from 'vitest';
import { HintLeader } from '../src/hint-leader.ts';
import type { World } from '../src/routes.ts';

test('a watcher that reaches NATS but not the API server gives up the lead, and takes it again later', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const stop = new AbortController();
  const list = vi.fn().mockRejectedValue(new Error('no route to host'));
  const done = (): Promise<boolean> => Promise.resolve(true);
  const leader = new HintLeader({
    kube: { list },
    bus: { ensure: done, lease: done, resign: done, canaries: { reclaim: done } },
    log: { info: vi.fn(), warn: vi.fn() },
    track: 'stable',
    router: {},
    signal: stop.signal,
  } as unknown as Context);
  const keeping = leader.keep(new Proxy({} as World, { get: () => () => [] }));
  const expectLeading = async (active: boolean): Promise<void> => {
    await vi.waitUntil(() => leader.active === active, 20_000);
    expect(leader.active).toBe(active);
  };
  await expectLeading(true);
  vi.setSystemTime(Date.now() + 61_000);
  await expectLeading(false);
  list.mockResolvedValue([]);
  vi.setSystemTime(Date.now() + 16_000);
  await expectLeading(true);
  stop.abort();
  await keeping;
});
