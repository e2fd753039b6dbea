/** Replies of a real Ceph, by the question's name. The model's replies get every field that these have. */
export type Shapes = Record<string, unknown>;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The text of the fields that a real object has and the model's lacks, by the names of the model's fields. */
const rests = new WeakMap<object, Map<string, string>>();

/** Writes a value of the model as JSON, adding the fields that only its real counterpart has. */
export function inShapeOf(real: unknown, value: unknown): string {
  if (Array.isArray(value) && Array.isArray(real) && isObject(real[0])) {
    // The nodes of the CRUSH tree have other fields for each type.
    const alike = (one: unknown): unknown =>
      real.find((other) => isObject(one) && isObject(other) && other.type === one.type) ?? real[0];
    return `[${value.map((one) => inShapeOf(alike(one), one)).join()}]`;
  }
  if (!isObject(value) || !isObject(real)) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  const known = rests.get(real) ?? new Map<string, string>();
  rests.set(real, known);
  const name = keys.join();
  const others = (): object => Object.fromEntries(Object.entries(real).filter(([key]) => !keys.includes(key)));
  const rest = known.get(name) ?? JSON.stringify(others()).slice(1, -1);
  known.set(name, rest);
  const own = keys.map((key) => `"${key}":${inShapeOf(real[key], value[key])}`);
  return `{${[...own, ...(rest === '' ? [] : [rest])].join()}}`;
}
