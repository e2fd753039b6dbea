import { reconciling, type ReconcileStatus, stalled } from '@spirula/api';
import type { TrialWait, Verdict } from '@spirula/preflight';
import { describe, expect, test, vi } from 'vitest';
import { Setbacks } from '../src/setbacks.ts';
import { startableWave, widestWave } from '../src/waves.ts';

describe('the width of a wave', () => {
  const no = reconciling('NotOkToStop', '', '');
  const forbidding =
    (isBad: (ids: number[]) => boolean) =>
    async (ids: number[]): Promise<ReconcileStatus | undefined> =>
      isBad(ids) ? no : undefined;
  const domains = [
    [1, 2, 3],
    [4, 5],
  ];

  test('is a whole failure domain, up to the cap', async () => {
    expect(
      await widestWave(
        domains,
        9,
        false,
        forbidding(() => false),
      ),
    ).toEqual([1, 2, 3]);
    expect(
      await widestWave(
        domains,
        2,
        false,
        forbidding(() => false),
      ),
    ).toEqual([1, 2]);
    expect(
      await widestWave(
        domains,
        9,
        false,
        forbidding((ids) => ids.includes(2)),
      ),
    ).toEqual([4, 5]);
  });

  test('narrows only once recovery is over', async () => {
    const awkward = forbidding((ids) => ids.includes(2) || ids.includes(4));
    expect(await widestWave(domains, 9, true, awkward)).toMatchObject({ reason: 'Recovering' });
    expect(await widestWave(domains, 9, false, awkward)).toEqual([1, 3]);
    expect(
      await widestWave(
        domains,
        9,
        false,
        forbidding(() => true),
      ),
    ).toBe(no);
  });

  test.each([1000, 100])(
    'leaves out the one blocked OSD of 1,000 after few questions, at a cap of %i',
    async (most) => {
      const ids = Array.from({ length: 1000 }, (_, id) => id);
      const blocker = vi.fn(forbidding((wave) => wave.includes(37)));
      expect(await widestWave([ids], most, false, blocker)).toEqual(ids.filter((id) => id !== 37).slice(0, most));
      expect(blocker.mock.calls.length).toBeLessThan(25);
    },
  );
});

describe('the choice of a wave', () => {
  const refused: TrialWait = { reconcileStatus: stalled('Unschedulable', '', '') };
  const pulling: TrialWait = { reconcileStatus: reconciling('CheckingNode', '', ''), brief: true };

  /** Each failure domain has two OSDs. Returns a pass, which gives its wave or its reason, and the checks so far. */
  function cluster(
    domains: number,
    waitOf: (id: number) => TrialWait | undefined,
    usedJobs = false,
  ): [() => Promise<unknown>, number[][]] {
    const osds = Array.from({ length: domains * 2 }, (_, id) => ({ id, uuid: String(id) }));
    const checked: number[][] = [];
    const check = {
      setbacks: new Setbacks(),
      async of(ids: number[]): Promise<Verdict> {
        checked.push(ids);
        const waits: Verdict['waits'] = new Map();
        for (const id of ids) {
          const wait = waitOf(id);
          if (wait) waits.set(id, wait);
        }
        return { waits, usedJobs };
      },
    };
    const pass = async (): Promise<unknown> => {
      const wave = await startableWave(
        osds,
        (id) => id >> 1,
        async ([first = []]) => first,
        check,
      );
      return Array.isArray(wave) ? wave.map(({ id }) => id) : wave.reason;
    };
    return [pass, checked];
  }

  test('a healthy cluster has only that wave checked, and the next too if images are pulled', async () => {
    for (const usedJobs of [false, true]) {
      const [pass, checked] = cluster(1000, () => undefined, usedJobs);
      expect(await pass()).toEqual([0, 1]);
      expect(checked.flat()).toEqual(usedJobs ? [0, 1, 2, 3] : [0, 1]);
    }
  });

  test('a refused OSD is left out, and one that is being tried is waited for by its domain alone', async () => {
    expect(await cluster(3, (id) => (id === 0 ? refused : undefined))[0]()).toEqual([1]);
    expect(await cluster(3, (id) => (id === 0 ? pulling : undefined))[0]()).toEqual([2, 3]);
  });

  test('a few nodes pull at once', async () => {
    const [pass, checked] = cluster(1000, () => pulling);
    expect([await pass(), await pass()]).toEqual(['CheckingNode', 'CheckingNode']);
    expect(new Set(checked.flat()).size).toBe(8);
  });

  test('the one good node behind many bad ones gets its turn, and each is checked once until then', async () => {
    const [pass, checked] = cluster(10, (id) => (id < 18 ? refused : undefined));
    expect([await pass(), await pass(), await pass()]).toEqual(['CheckingNode', 'CheckingNode', [18, 19]]);
    expect(checked).toHaveLength(10);
  });
});
