import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { run } from '../src/exec.ts';
import { messageOf, readEnv } from '../src/index.ts';

test('arguments reach a program as text', async () => {
  expect(await run(['printf', '%s', '$(id); `id` "x"'])).toBe('$(id); `id` "x"');
});

test('a failure carries the exit code and what the program said', async () => {
  await expect(run(['sh', '-c', 'echo no disk >&2; exit 3'])).rejects.toThrow('sh exited with 3: no disk');
  await expect(run(['sleep', '60'], { timeoutMs: 20 })).rejects.toThrow('exited with 128');
});

test('a bad environment names each variable', () => {
  const shape = { URL: z.string(), PORT: z.coerce.number() };
  expect(() => readEnv(shape, { PORT: 'many' })).toThrow(/URL must be set; PORT: /);
});

test('a message includes its causes', () => {
  expect(messageOf(new Error('fetch failed', { cause: new Error('ECONNREFUSED') }))).toBe('fetch failed: ECONNREFUSED');
});

test('an error of zod, and one for several addresses, is told in one line', () => {
  const { error } = z.object({ status: z.object({ allowed: z.boolean() }) }).safeParse({ status: {} });
  expect(messageOf(error)).toMatch(/^The data is not as expected at status\.allowed \(.*boolean.*\)$/);
  const cause = new AggregateError([new Error('refused at one'), new Error('refused at two')]);
  expect(messageOf(new Error('No answer', { cause }))).toBe('No answer: refused at one, refused at two');
});

test("a program gets this process's environment, but not its settings for glibc's allocator", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['MALLOC_ARENA_MAX', 'MALLOC_MMAP_THRESHOLD_', 'MALLOC_OTHER']) vi.stubEnv(name, '32768');
  expect((await run(['env'])).match(/^MALLOC_\w+/gm)).toEqual(['MALLOC_OTHER']);
});
