import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { currentSurface, releasedFile } from '../src/current.ts';
import { breaksOf, type Schema, type Surface, surfaceOf, withoutUpgradeStep } from '../src/surface.ts';

const released = JSON.parse(readFileSync(releasedFile, 'utf8')) as Surface;
const current = currentSurface();

test('whatever was released keeps working', () => {
  expect(breaksOf(released, current)).toEqual([]);
});

test('what is new has been recorded with "npm run promise"', () => {
  expect(current).toEqual(released);
});

const field = (schema: Schema, required = false): Schema => ({
  properties: { a: schema },
  required: required ? ['a'] : [],
});

test.each<[string, Schema, Schema, boolean]>([
  ['a field goes', field({}), {}, true],
  ['a field comes', {}, field({}), false],
  ['a required field comes', {}, field({}, true), true],
  ['one comes inside a new field', {}, field(field({}, true)), false],
  ['a field becomes required', field({}), field({}, true), true],
  ['a field becomes optional', field({}, true), field({}), false],
  ['a type changes', field({ type: 'string' }), field({ type: 'integer' }), true],
  ['a choice goes', field({ enum: [1, 2] }), field({ enum: [1] }), true],
  ['a choice comes', field({ enum: [1] }), field({ enum: [1, 2] }), false],
  ['a limit comes', field({}), field({ maxLength: 5 }), true],
  ['a limit tightens', field({ minimum: 0 }), field({ minimum: 1 }), true],
  ['a limit loosens', field({ maximum: 1 }), field({ maximum: 2 }), false],
  ['a default changes', field({ default: 1 }), field({ default: 2 }), true],
  ['a rule comes', {}, { 'x-kubernetes-validations': [{ rule: 'false' }] }, true],
  ['unknown fields are dropped', { 'x-kubernetes-preserve-unknown-fields': true }, {}, true],
])('%s', (_, was, is, breaks) => {
  expect(breaksOf(surfaceOf('values', was), surfaceOf('values', is)).length > 0).toBe(breaks);
});

test('a message keeps the fields that it always had', () => {
  expect(breaksOf(surfaceOf('message x', field({}, true)), surfaceOf('message x', field({})))).toHaveLength(1);
});

test('a break is let through by its own upgrade step, and by nothing else', () => {
  const breaks = ['values/a is gone', 'values/a/b is gone', 'values/ab is gone', 'values/c: default was 1, and is 2'];
  const changelog =
    '### Upgrading from 1\n\nSet d. <!-- Breaks: values/a -->\n\n### Disks\n\n<!-- Breaks: values/c -->\n';
  expect(withoutUpgradeStep(breaks, changelog)).toEqual(breaks.slice(2));
});
