import { isDeepStrictEqual } from 'node:util';

type Json = Record<string, unknown>;

const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The JSON merge patch that turns one object into another, or undefined if they are the same. */
export function mergePatch(from: object, to: object): Json | undefined {
  // The round trip drops undefined values, which the server never sees.
  const patch = difference(JSON.parse(JSON.stringify(from)) as Json, JSON.parse(JSON.stringify(to)) as Json);
  return Object.keys(patch).length > 0 ? patch : undefined;
}

function difference(from: Json, to: Json): Json {
  const patch: Json = {};
  for (const key of new Set([...Object.keys(from), ...Object.keys(to)])) {
    const [before, after] = [from[key], to[key]];
    if (isDeepStrictEqual(before, after)) continue;
    patch[key] = isObject(before) && isObject(after) ? difference(before, after) : (after ?? null);
  }
  return patch;
}
