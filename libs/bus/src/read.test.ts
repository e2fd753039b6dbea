import { type Consumer, NatsError } from 'nats';
import { expect, test } from 'vitest';
import { read } from './read.ts';

const unheardOf = new NatsError('no responders', '503');

/** Reads a stream of two messages. Each argument lists the sequence numbers and errors that one consumer gives. */
async function readFrom(...consumers: (number | Error)[][]): Promise<object> {
  const seen = { messages: [] as number[], opened: 0, deleted: 0 };
  const open = (): Promise<Consumer> => {
    const script = consumers[seen.opened++] ?? [];
    const messages = {
      stop() {},
      *[Symbol.iterator]() {
        for (const seq of script) {
          if (seq instanceof Error) throw seq;
          yield { seq, info: { pending: 2 - seq } };
        }
      },
    };
    return Promise.resolve({
      info: () => Promise.resolve({ num_pending: 2 }),
      consume: () => Promise.resolve(messages),
      delete: () => Promise.resolve(++seen.deleted > 0),
    } as unknown as Consumer);
  };
  try {
    for await (const { seq } of read(open, { follow: false })) seen.messages.push(seq);
    return seen;
  } catch (error) {
    return { ...seen, error };
  }
}

test('a first pull that nobody answers is made again, and no consumer is left', async () => {
  expect(await readFrom([unheardOf], [1, 2])).toEqual({ messages: [1, 2], opened: 2, deleted: 2 });
});

test('a reading that has begun is not repeated', async () => {
  expect(await readFrom([1, unheardOf], [1, 2])).toEqual({ messages: [1], opened: 1, deleted: 1, error: unheardOf });
});

test('a stream that stays away is an error', async () => {
  const consumers = Array.from({ length: 9 }, () => [unheardOf]);
  expect(await readFrom(...consumers)).toEqual({ messages: [], opened: 5, deleted: 5, error: unheardOf });
});
