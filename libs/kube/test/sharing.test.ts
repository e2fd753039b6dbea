import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { sharing } from '../src/sharing.ts';

test('equal parts become one object, and the others stay apart', () => {
  const other = { name: 'a', volumes: [{ path: '/dev' }], env: [{ id: 1 }, { fixed: true }] };
  const shared = sharing({ name: 'b', volumes: [{ path: '/dev' }], env: [{ id: 2 }, { fixed: true }] }, other);
  expect(shared.volumes).toBe(other.volumes);
  expect(shared.env[1]).toBe(other.env[1]);
  expect(shared.env[0]).toEqual({ id: 2 });
});

test('neither value is changed in any way that JSON shows', async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 0, 'a'),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom('0', 'a', 'b', '__proto__'), tie('value'), { maxKeys: 2, noNullPrototype: true }),
    ),
  }));
  await fc.assert(
    fc.asyncProperty(value, value, async (one, other) => {
      const before = JSON.stringify([one, other]);
      expect(JSON.stringify([sharing(one, other), other])).toBe(before);
    }),
    { numRuns: 2000 },
  );
});
