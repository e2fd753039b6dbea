import { randomUUID } from 'node:crypto';
import type { ShadowCase } from '@spirula/bus';
import { expect, test } from 'vitest';
import type { Rules } from '../src/pass.ts';
import { compare } from '../src/shadow/compare.ts';
import { Shadowing } from '../src/shadow/share.ts';

interface Facts {
  now: Date;
  sizes: Map<string, number>;
  newUuid: () => string;
  container?: { name: string; env: string[] };
}
const facts: Facts = { now: new Date(0), sizes: new Map(Object.entries({ a: 1, b: 9 })), newUuid: randomUUID };

const ruleWith = (least: number): Rules<[Facts], object> => ({
  name: 'take',
  decide: ({ now, sizes, newUuid }) => ({
    year: now.getUTCFullYear(),
    take: [...sizes].filter(([, size]) => size >= least).map(([disk]) => ({ disk, uuid: newUuid() })),
  }),
});

const shared = (rules: Rules<[Facts], object>, given: Facts): Promise<ShadowCase> =>
  new Promise((resolve, reject) => {
    new Shadowing('uid', resolve, reject).decide({ kind: 'node', namespace: 'a', name: 'b' }, rules, [given]);
  });

test("the same rule agrees, because it gets stable's maps, dates and random values", async () => {
  expect(compare([{ rules: ruleWith(0) }], await shared(ruleWith(0), facts))).toBeUndefined();
});

test('a changed rule differs, and both steps are shown', async () => {
  expect(compare([{ rules: ruleWith(5) }], await shared(ruleWith(0), facts))).toEqual({
    stable: expect.stringContaining('"disk":"a"'),
    shadow: expect.not.stringContaining('"disk":"a"'),
    failed: false,
  });
});

test('a rule that the shadow lacks is a difference', async () => {
  expect(compare([], await shared(ruleWith(0), facts))).toMatchObject({
    shadow: 'It has no rule "take"',
    failed: true,
  });
});

test("the environment of other people's containers does not reach the bus", async () => {
  const container = { name: 'database', env: ['hunter2'] };
  const sent = await shared({ ...ruleWith(0), foreign: true }, { ...facts, container });
  expect(sent.facts).toContain('database');
  expect(sent.facts).not.toContain('hunter2');
});
