type Json = Record<string, unknown>;

const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Returns the JSON merge patch that turns `from` into `to`, or undefined if the two objects are the same. */
export function mergePatch(from: object, to: object): Json | undefined {
  let patch: Json | undefined;
  for (const key in { ...from, ...to }) {
    const [before, after] = [(from as Json)[key], (to as Json)[key]];
    if (isSame(before, after)) continue;
    (patch ??= {})[key] = isObject(before) && isObject(after) ? mergePatch(before, after) : (after ?? null);
  }
  return patch;
}

/** Compares two values as JSON, in which a key whose value is undefined counts as absent. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => isSame(item, b[index]));
  if (!isObject(a) || !isObject(b)) return false;
  for (const key in a) if (!isSame(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}
