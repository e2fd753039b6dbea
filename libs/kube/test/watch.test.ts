import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { isNotFound, Watches } from '../src/index.ts';
import { configFor } from './server.ts';

/** Watches a server on loopback to the end. */
async function watching(answer: (response: ServerResponse) => unknown): Promise<{ seen: unknown[]; end: unknown }> {
  const config = await configFor((_, response) => void answer(response));
  const seen: unknown[] = [];
  const { promise, resolve } = Promise.withResolvers<unknown>();
  await new Watches(config).watch('/api/v1/pods', {}, (_, object) => seen.push(object), resolve);
  return { seen, end: await promise };
}

const line = (object: string): string => `${JSON.stringify({ type: 'ADDED', object })}\n`;

test('an event is read whole, even if it is split inside a character', async () => {
  const bytes = Buffer.from(line('a') + line('é') + line('c'));
  const inside = bytes.indexOf('é') + 1;
  const result = await watching(async (response) => {
    response.write(bytes.subarray(0, inside));
    await sleep(20);
    response.end(bytes.subarray(inside));
  });
  expect(result).toEqual({ seen: ['a', 'é', 'c'], end: null });
});

test('an event that cannot be read ends the watch, so that no later one hides the gap', async () => {
  const result = await watching((response) => response.write(`${line('a')}{"type":\n${line('c')}`));
  expect(result).toEqual({ seen: ['a'], end: expect.any(SyntaxError) });
});

test('a refusal has its code, and a broken connection is an error', async () => {
  expect((await watching((response) => response.writeHead(404).end('{}'))).end).toSatisfy(isNotFound);
  const broken = await watching((response) => response.write(line('a'), () => response.destroy()));
  expect(broken.end).toBeInstanceOf(Error);
});
