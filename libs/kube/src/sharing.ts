const isContainer = (value: unknown): value is Record<string, unknown> =>
  Array.isArray(value) ||
  (typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype);

/**
 * Returns `value`, with each part that equals the matching part of `other` replaced by a reference to that part. The
 * Deployments of a cluster's OSDs differ in only a few fields, so thousands of Deployments then take little memory.
 * Nobody may change either value afterwards.
 */
export function sharing<T>(value: T, other: unknown): T {
  if (value === other) return other as T;
  if (!isContainer(value) || !isContainer(other) || Array.isArray(value) !== Array.isArray(other)) return value;
  const [keys, otherKeys] = [Object.keys(value), Object.keys(other)];
  let same = keys.length === otherKeys.length;
  for (const [index, key] of keys.entries()) {
    const theirs = Object.hasOwn(other, key) ? other[key] : undefined;
    const part = sharing(value[key], theirs);
    if (part === theirs) (value as Record<string, unknown>)[key] = part;
    same &&= part === theirs && key === otherKeys[index];
  }
  return same ? (other as T) : value;
}

/** Returns a function that makes each value share its equal parts with the previous value. */
export function sharer(): <T>(value: T) => T {
  let last: unknown;
  return (value) => (last = sharing(value, last));
}
