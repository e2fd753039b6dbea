import type { Finding } from '@spirula/api';
import { distance } from 'fastest-levenshtein';
import { z } from 'zod';

/** The problems found in a spec. An error stops provisioning for the part that it is about. A warning stops nothing. */
export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

export type Fields = Record<string, z.ZodType>;
export type Values<F extends Fields> = { [Key in keyof F]?: z.output<F[Key]> };

/** The warning for each key that is known but has no effect here. An empty text means that there is no warning. */
export type Notes = Record<string, string>;

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** YAML's `key:` and Helm's `key: ""` both mean that a key is not set. */
export const isUnset = (value: unknown): boolean => value === undefined || value === null || value === '';

const isOff = (value: unknown): boolean =>
  [false, 'false', 0].includes(value as never) ||
  (typeof value === 'object' && Object.values(value ?? {}).every(isUnset));

/**
 * Reads one map of a spec. Each field is read separately, so that every mistake is reported and none hides another. A
 * key that is not a field gets a warning with its text from `notes`, or else with the nearest known key.
 */
export function readMap<F extends Fields>(
  raw: unknown,
  path: string,
  fields: F,
  found: Findings,
  notes: Notes = {},
): Values<F> {
  if (isUnset(raw)) return {};
  if (!isMap(raw)) {
    found.errors.push({ path, message: `Expected keys and values, found ${shown(raw)}. Check the indentation.` });
    return {};
  }
  const values: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(raw)) {
    const at = `${path}.${key}`;
    const field = Object.hasOwn(fields, key) ? fields[key] : undefined;
    const note = Object.hasOwn(notes, key) ? notes[key] : undefined;
    if (field) {
      if (!isUnset(value)) values[key] = readValue(value, at, field, found);
    } else if (/^exclu/i.test(key) && !isUnset(value)) {
      // Ignoring this key would have Spirula write to a disk that someone meant to protect.
      const message = 'Write this as excludeDevices, beside the selectors of storage or of a node.';
      found.errors.push({ path: at, message });
    } else if (note === undefined) {
      found.warnings.push({ path: at, message: unknownKey(key, [...Object.keys(fields), ...Object.keys(notes)]) });
    } else if (note !== '' && !isUnset(value) && !isOff(value)) {
      found.warnings.push({ path: at, message: note });
    }
  }
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Values<F>;
}

export function readValue<T>(raw: unknown, path: string, schema: z.ZodType<T>, found: Findings): T | undefined {
  if (typeof raw === 'string' && /\$\{\w+(:?[-=][^}]*)?\}|\{\{[^{}]+\}\}/.test(raw)) {
    found.warnings.push({ path, message: `${raw} holds a variable that nothing has filled in. Substitute it first.` });
  }
  const parsed = schema.safeParse(withoutNulls(raw, schema), { reportInput: true });
  if (parsed.success) return parsed.data;
  for (const issue of parsed.error.issues) {
    const inner = issue.path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('');
    const detail = issue.code === 'custom' || issue.input === undefined ? '' : `, found ${shown(issue.input)}`;
    found.errors.push({ path: path + inner, message: `${issue.message}${detail}.` });
  }
  return undefined;
}

/**
 * Reads a value that Rook ignores when it is wrong, so a mistake is only a warning. `instead` says what happens then.
 */
export function readOrWarn<T>(
  raw: unknown,
  path: string,
  schema: z.ZodType<T>,
  found: Findings,
  instead: string,
): T | undefined {
  if (raw === undefined) return undefined;
  const errors: Finding[] = [];
  const value = readValue(raw, path, schema, { errors, warnings: [] });
  for (const { message } of errors) found.warnings.push({ path, message: `${message} ${instead}` });
  return value;
}

/** The schema for a part that is read later by `readMap` or `readList`, which need to see its null keys. */
export const later = z.unknown();

function withoutNulls(value: unknown, schema?: z.ZodType): unknown {
  if (schema === later) return value;
  if (Array.isArray(value)) return value.filter((item) => item !== null).map((item) => withoutNulls(item));
  if (!isMap(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, item]) => (item === null ? [] : [[key, withoutNulls(item)]])),
  );
}

export function readList<T>(
  raw: unknown,
  path: string,
  found: Findings,
  read: (item: unknown, path: string) => T | undefined,
): T[] {
  if (isUnset(raw)) return [];
  if (!Array.isArray(raw)) {
    found.errors.push({ path, message: `Expected a list, found ${shown(raw)}. Start each entry with "- ".` });
    return [];
  }
  return raw.flatMap((item: unknown, index) => (item === null ? [] : (read(item, `${path}[${index}]`) ?? [])));
}

/** Returns the known word of which `word` is probably a misspelling. */
export function nearestOf(word: string, known: string[]): string | undefined {
  const gap = (other: string): number => distance(word.toLowerCase(), other.toLowerCase());
  const [nearest] = known.toSorted((a, b) => gap(a) - gap(b));
  return nearest !== undefined && gap(nearest) <= Math.max(2, word.length / 3) ? nearest : undefined;
}

function unknownKey(key: string, known: string[]): string {
  const nearest = nearestOf(key, known);
  return `Unknown key, ignored. ${nearest === undefined ? 'Remove it.' : `Did you mean ${nearest}?`}`;
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  return isMap(value) ? 'keys and values' : JSON.stringify(value).slice(0, 60);
}
