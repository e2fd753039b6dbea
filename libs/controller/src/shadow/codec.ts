import { Crush } from '@spirula/ceph/crush';
import { pattern } from '@spirula/storage-spec';
import { parse, stringify } from 'devalue';
import { type Call, Recording } from './recording.ts';

const isPlain = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

const reducers = {
  Crush: (value: unknown): unknown => value instanceof Crush && value.source,
  Pattern: (value: unknown): unknown => isPlain(value) && typeof value.test === 'function' && [value.source],
  Recording: (value: unknown): unknown => value instanceof Recording && value.calls,
};

const revivers = {
  Crush: (source: ConstructorParameters<typeof Crush>): Crush => new Crush(...source),
  Pattern: ([source]: [string]): unknown => pattern.parse(source),
  Recording: (calls: Call[]): unknown => Recording.replay(calls),
};

/** The fields in which objects that are not Spirula's may keep secrets. */
const hidden = new Set(['env', 'args', 'command', 'kubectl.kubernetes.io/last-applied-configuration']);

function censor(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(censor);
  if (value instanceof Map) return new Map(value.entries().map(([key, item]) => [key, censor(item)]));
  if (!isPlain(value)) return value;
  const shown = Object.entries(value).filter(([name]) => !hidden.has(name));
  return Object.fromEntries(shown.map(([name, field]) => [name, censor(field)]));
}

/**
 * Encodes a value for a shadow. Unlike JSON, the encoding keeps maps, sets, dates and undefined, so that the shadow
 * gets the very same facts.
 */
export const encode = (value: unknown, foreign = false): string => stringify(foreign ? censor(value) : value, reducers);
export const decode = (text: string): unknown => parse(text, revivers);
