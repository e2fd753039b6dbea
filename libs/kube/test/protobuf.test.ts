import { expect, test } from 'vitest';
import { z } from 'zod';
import { messages } from '../src/messages.ts';
import { decodeReply, type Message } from '../src/protobuf.ts';
import { envelope, field } from './wire.ts';

// That the numbers are Kubernetes' own is tested against its API server, in the scenario `contracts`.

type JsonSchema = z.core.JSONSchema.JSONSchema;

function pathsOfSchema({ properties, prefixItems, items }: JsonSchema): string[] {
  const item = (prefixItems?.[0] ?? items) as JsonSchema | undefined;
  if (item) return pathsOfSchema(item);
  return Object.entries(properties ?? {}).flatMap(([name, inner]) => [
    name,
    ...pathsOfSchema(inner as JsonSchema).map((path) => `${name}.${path}`),
  ]);
}

function pathsOfMessage(message: Message): string[] {
  return (Object.values(message) as NonNullable<Message[number]>[]).flatMap(([name, type]) => [
    name,
    ...(typeof type === 'object' ? pathsOfMessage(type).map((path) => `${name}.${path}`) : []),
  ]);
}

test.each([...messages])('every field in the schema of kind %# has its number', (kind, message) => {
  const wanted = pathsOfSchema(z.toJSONSchema(kind.schema, { io: 'input' }));
  expect(wanted).toContain('status.conditions.message');
  expect(pathsOfMessage(message).toSorted()).toEqual(wanted.toSorted());
});

const sample: Message = {
  1: ['name', 'text'],
  2: ['labels', 'map'],
  3: ['at', 'time'],
  4: ['parts', { 1: ['code', 'number'] }, 'repeated'],
};

test('an object comes out as its JSON would, without the fields that are not wanted', () => {
  const bytes = envelope(
    'Sample',
    field(1, ''),
    field(2, field(1, 'empty'), field(2, '')),
    field(2, field(1, 'marked'), field(2, '\uFEFFé')),
    field(3, field(1, 1_798_761_600)),
    field(9, 'unwanted'),
    field(4, field(1, -1), field(2, 7)),
    field(4, field(1, 0)),
  );
  expect(decodeReply(bytes, sample)).toStrictEqual({
    labels: { empty: '', marked: '\uFEFFé' },
    at: '2027-01-01T00:00:00Z',
    parts: [{ code: -1 }, { code: 0 }],
  });
});

test('a list that is cut short anywhere is an error, and never a shorter list', () => {
  const bytes = envelope('SampleList', field(1, field(2, '7')), field(2, field(1, 'a')), field(2, field(1, 'b')));
  expect(decodeReply(bytes, sample)).toEqual({
    metadata: { resourceVersion: '7' },
    items: [{ name: 'a' }, { name: 'b' }],
  });
  for (let length = 0; length < bytes.length; length++)
    expect(() => decodeReply(bytes.subarray(0, length), sample), `${length} bytes`).toThrow(/Kubernetes sent|varint/);
});
