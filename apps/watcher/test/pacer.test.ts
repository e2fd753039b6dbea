import type { Key } from '@spirula/bus';
import { expect, test } from 'vitest';
import { Pacer } from '../src/pacer.ts';
import type { Hint } from '../src/routes.ts';

const hint = (kind: Key['kind'], name: string): Hint => ['provisioner', { kind, namespace: 'ns', name }];

function pacing(): { pacer: Pacer; sent: string[] } {
  const sent: string[] = [];
  return { pacer: new Pacer((hints) => sent.push(...hints.map(([, { name }]) => name))), sent };
}

test('a resync reaches every node, and a change to one node or an operation overtakes it', async () => {
  const { pacer, sent } = pacing();
  const names = Array.from({ length: 14 }, (_, index) => `n${index}`);
  pacer.add(names.map((name) => hint('node', name)));
  pacer.add([hint('node', 'changed'), hint('operation', 'urgent')]);
  expect(sent.slice(-2)).toEqual(['changed', 'urgent']);
  expect(sent).not.toContain('n13');
  await expect.poll(() => sent.filter((name) => name.startsWith('n')), { timeout: 30_000 }).toEqual(names);
});

test('a routine resync reaches every node, and one that somebody waits for overtakes it', async () => {
  const { pacer, sent } = pacing();
  const [routine = [], urgent = []] = ['r', 'u'].map((mark) => Array.from({ length: 12 }, (_, at) => mark + at));
  pacer.add(
    routine.map((name) => hint('node', name)),
    true,
  );
  pacer.add(urgent.map((name) => hint('node', name)));
  await expect.poll(() => sent.toSorted(), { timeout: 30_000 }).toEqual([...routine, ...urgent].toSorted());
  expect(sent.indexOf('u0')).toBeLessThan(sent.indexOf('r11'));
});

test("a flood of one cluster's hints ends with a last one, and does not hold up another cluster's", async () => {
  const { pacer, sent } = pacing();
  for (let count = 0; count < 1000; count++) pacer.add([hint('cluster', 'busy')]);
  pacer.add([hint('cluster', 'quiet')]);
  expect(sent).toEqual(['busy', 'busy', 'quiet']);
  await expect.poll(() => sent, { timeout: 30_000 }).toEqual(['busy', 'busy', 'quiet', 'busy']);
});
