import { expect, test } from 'vitest';
import { z } from 'zod';
import { Ceph, CephError, drainOf, haveRejoined } from '../src/index.ts';
import { parseReply } from '../src/replies.ts';
import { osdMap, type PgChange, pgDump } from './fixtures.ts';

const answering = (answer: object | Error): Ceph =>
  new Ceph({
    send: () => (answer instanceof Error ? Promise.reject(answer) : Promise.resolve(JSON.stringify(answer))),
  });

test.each<[string, PgChange, string | undefined]>([
  ['clean elsewhere', {}, undefined],
  ['being scrubbed', { state: 'active+clean+scrubbing+deep' }, undefined],
  ['being moved between other OSDs', { state: 'active+remapped+backfilling', up: [0, 1, 4] }, undefined],
  ['degraded although it has left the OSD', { state: 'active+recovery_wait+degraded' }, 'moving'],
  ['last heard of from a dead primary', { state: 'stale+active+clean' }, 'moving'],
  ['inconsistent', { state: 'active+clean+inconsistent' }, 'moving'],
  ['unknown', { state: 'unknown', up: [], acting: [] }, 'moving'],
  ['not yet told of the out', { up: [1, 2, 3], acting: [1, 2, 3] }, 'moving'],
  ['with nowhere to go', { state: 'active+clean+remapped', up: [1, 2], acting: [1, 2, 3] }, 'stranded'],
])('a PG that is %s', (_, change, heading) => {
  const drain = drainOf(pgDump(change).pg_stats, [3]);
  expect(Object.entries(drain).find(([, pgs]) => pgs.length > 0)?.[0]).toBe(heading);
});

test('safe-to-destroy is a yes only if it lists the OSD, and no answer is not a no', async () => {
  expect(await answering({ safe_to_destroy: [3], active: [] }).safeToDestroy(3)).toBe('Safe');
  expect(await answering({ safe_to_destroy: [], active: [3] }).safeToDestroy(3)).toBe('Named');
  expect(await answering({ safe_to_destroy: [3], active: [4] }).safeToDestroy(3, 4)).toBe('Named');
  expect(await answering(new CephError('ask', -11)).safeToDestroy(3)).toBe('Unsure');
  await expect(answering(new CephError('ask', -13)).safeToDestroy(3)).rejects.toThrow('EACCES');
});

test('ok-to-stop is a yes only if it says so', async () => {
  expect(await answering({ ok_to_stop: true }).okToStop([3])).toBe(true);
  expect(await answering(new CephError('ask', -16)).okToStop([3])).toBe(false);
  await expect(answering(new CephError('ask', 110)).okToStop([3])).rejects.toThrow('ETIMEDOUT');
  await expect(new Ceph({ send: () => Promise.resolve('') }).okToStop([3])).rejects.toThrow('JSON');
});

test('the empty PG list of a manager that is starting is no answer', async () => {
  await expect(answering({ pg_ready: false }).pgs.select(osdMap())).rejects.toThrow('no complete PG statistics');
});

async function sentBy(act: (ceph: Ceph) => Promise<void>): Promise<string> {
  let sent = '';
  await act(new Ceph({ send: (_, command) => Promise.resolve((sent = JSON.stringify(command))) }));
  return sent;
}

test('a destroy or a purge carries no force flag unless it is asked for', async () => {
  expect(await sentBy((ceph) => ceph.destroy(3))).toBe('{"prefix":"osd destroy","id":3}');
  expect(await sentBy((ceph) => ceph.purge(3))).toBe('{"prefix":"osd purge","id":3}');
  expect(await sentBy((ceph) => ceph.destroy(3, true))).toContain('"force":true');
});

test('a whole number has a decimal point where Ceph wants a float', async () => {
  expect(await sentBy((ceph) => ceph.setCrushWeight(3, 0))).toMatch(/"weight":0\.0+\}/);
  expect(await sentBy((ceph) => ceph.setPrimaryAffinity(3, 1))).toMatch(/"weight":1\.0+\}/);
  expect(await sentBy((ceph) => ceph.setCrushWeight(3, 387 / 2 ** 16))).toContain('"weight":0.0059051513671875');
});

test("Ceph's nan and inf are read, and the same words in text are kept", () => {
  expect(parseReply(z.unknown(), '{"a":-nan,"b":inf,"c":"say \\"nan\\" inf"}')).toEqual({
    a: null,
    b: null,
    c: 'say "nan" inf',
  });
});

test('beside more undersized PGs than can be listed, an OSD has rejoined once it is back in its own', () => {
  const unlisted = [{ state: 'active+undersized+degraded', count: 6000 }];
  const after = (acting: number[]): boolean =>
    haveRejoined({ ...pgDump({ acting }), unlisted }, [{ id: 3, upFrom: 11 }]);
  expect([after([0, 1, 3]), after([0, 1, 2])]).toEqual([true, false]);
});
