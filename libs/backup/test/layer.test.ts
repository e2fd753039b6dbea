import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { withoutNames } from '../src/layer.ts';

const banner = Buffer.from('rbd diff v1\n');
const named = (tag: string, name: string): Buffer =>
  Buffer.concat([Buffer.from(tag), Buffer.from([name.length, 0, 0, 0]), Buffer.from(name)]);

test('only the names are taken out, wherever the stream is cut', async () => {
  const cases = fc.record({
    from: fc.constantFrom(undefined, 'one'),
    bytes: fc.integer({ min: 0, max: 9000 }),
    chunk: fc.integer({ min: 5, max: 5000 }),
  });
  await fc.assert(
    fc.asyncProperty(cases, async ({ from, bytes, chunk }) => {
      const body = Buffer.from(`s${'ft'.repeat(bytes)}e`);
      const layer = Buffer.concat([banner, ...(from ? [named('f', from)] : []), named('t', 'two'), body]);
      const chunks = Array.from({ length: Math.ceil(layer.length / chunk) }, (_, index) =>
        layer.subarray(index * chunk, (index + 1) * chunk),
      );
      const check = vi.fn();
      expect((await buffer(withoutNames(Readable.from(chunks), check))).equals(Buffer.concat([banner, body]))).toBe(
        true,
      );
      expect(check.mock.calls).toEqual([[{ from, to: 'two' }]]);
    }),
  );
});

test.each([[[]], [[Buffer.alloc(10_000)]]])('a stand-in is never taken for a layer', async (chunks) => {
  await expect(buffer(withoutNames(Readable.from(chunks), () => {}))).rejects.toThrow('not an RBD export');
});
