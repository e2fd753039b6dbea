import { expect, test } from 'vitest';
import { entriesFor, onStream } from '../src/entries.ts';

const position = { stream: 'first', seq: 4 };

test('the next message is an event, and one that the log has is nothing', () => {
  expect(entriesFor(position, 5, '{"id":"a"}')).toEqual([
    { type: 'event', stream: 'first', seq: 5, event: { id: 'a' } },
  ]);
  expect(entriesFor(position, 4, '{"id":"a"}')).toEqual([]);
});

test('messages that the stream dropped are counted in a gap', () => {
  expect(entriesFor(position, 8, '{}')).toMatchObject([
    { type: 'gap', seq: 7, missing: 3 },
    { type: 'event', seq: 8 },
  ]);
});

test('a message that is not JSON is kept as text', () => {
  expect(entriesFor(position, 5, '{oops')).toMatchObject([{ event: '{oops' }]);
});

test('only a new stream under an old log leaves a gap', () => {
  expect(onStream(position, 'second')).toMatchObject([{ type: 'gap', stream: 'second', seq: 0 }]);
  expect(onStream(position, 'first')).toEqual([]);
  expect(onStream(undefined, 'first')).toEqual([]);
});
