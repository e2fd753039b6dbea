import type { Key, Outcome, Service } from '@spirula/bus';
import { pause } from '@spirula/runtime';
import { expect, test } from 'vitest';
import { expectSoon } from './soon.ts';

interface Rig {
  hint(service: Service, key: Key): Promise<void>;
  /** Starts a worker, and returns what kills it without a word to the bus. */
  work(service: Service, handle: (key: Key) => Promise<Outcome>): Promise<() => unknown>;
  lease(name: string, holder: string): Promise<boolean>;
}

const key = (name: string): Key => ({ kind: 'node', namespace: 'a', name });

export function busContract(rig: Rig): void {
  test.concurrent('hints wait for a worker, and those of one key become one', async () => {
    for (const name of ['x', 'y', 'x', 'x']) await rig.hint('provisioner', key(name));
    const seen: string[] = [];
    await rig.work('provisioner', async ({ name }) => (seen.push(name), 'done'));
    await expectSoon(() => seen.toSorted()).toEqual(['x', 'y']);
    await pause(1000);
    expect(seen).toHaveLength(2);
  });

  test.concurrent('a key comes again when its time is up, or sooner with a new hint', async () => {
    const outcomes: Outcome[] = [{ againInMs: 100 }, { againInMs: 3_600_000 }, 'done'];
    await rig.work('remover', async () => outcomes.shift() ?? 'done');
    await rig.hint('remover', key('x'));
    await expectSoon(() => outcomes).toHaveLength(1);
    await pause(500);
    expect(outcomes).toHaveLength(1);
    await rig.hint('remover', key('x'));
    await expectSoon(() => outcomes).toHaveLength(0);
  });

  test.concurrent('two workers never have one key at once, and a hint during a pass brings another', async () => {
    const log: string[] = [];
    const handle = async (): Promise<Outcome> => {
      if (log.push('begin') === 1) await rig.hint('crypt-close', key('x'));
      await pause(600);
      log.push('end');
      return 'done';
    };
    await Promise.all([rig.work('crypt-close', handle), rig.work('crypt-close', handle)]);
    await rig.hint('crypt-close', key('x'));
    await expectSoon(() => log).toEqual(['begin', 'end', 'begin', 'end']);
  });

  test.concurrent("a dead worker's key goes to another", async () => {
    const seen: string[] = [];
    const kill = await rig.work('rescheduler', () => new Promise(() => seen.push('first')));
    await rig.hint('rescheduler', key('x'));
    await expectSoon(() => seen).toEqual(['first']);
    await kill();
    await rig.work('rescheduler', async () => (seen.push('second'), 'done'));
    await expectSoon(() => seen).toEqual(['first', 'second']);
  });

  test.concurrent('a lease has one holder, until it is not renewed', async () => {
    expect([await rig.lease('leader', 'a'), await rig.lease('leader', 'b'), await rig.lease('leader', 'a')]).toEqual([
      true,
      false,
      true,
    ]);
    await expectSoon(() => rig.lease('leader', 'b')).toBe(true);
  });
}
