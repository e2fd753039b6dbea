import { type Field, Steering } from '@spirula/api';
import type { PatchOperation } from '@spirula/kube';
import { dig, isMap } from '@spirula/storage-spec';
import { z } from 'zod';
import type { AnyObject } from '../kinds.ts';
import { isSame } from './steering.ts';

// This file reads and writes the node affinity and tolerations that an object keeps at a path.

const entriesPath = ['spec', 'install', 'spec', 'deployments'];
const Entries = z.array(z.looseObject({ name: z.string() })).default([]);

export const entriesOf = (csv: AnyObject): z.infer<typeof Entries> => Entries.parse(dig(csv, ...entriesPath));

export const isSameField = (a: Field, b: Field): boolean => a.uid === b.uid && a.entry === b.entry && a.path === b.path;

export function pathsOf({ path, style }: Pick<Field, 'path' | 'style'>): Record<keyof Steering, string[]> {
  const keys = path.split('.');
  return {
    nodeAffinity: [...keys, ...(style === 'Pod' ? ['affinity'] : []), 'nodeAffinity'],
    tolerations: [...keys, 'tolerations'],
  };
}

function rootOf(object: AnyObject, { entry }: Field): { root: unknown; at: string[] } {
  if (entry === undefined) return { root: object, at: [] };
  const entries = entriesOf(object);
  const index = entries.findIndex(({ name }) => name === entry);
  return { root: entries[index], at: [...entriesPath, String(index)] };
}

/**
 * Reads a field's node affinity and tolerations. Returns undefined if the object is gone, has been recreated under the
 * same name, or is a ClusterServiceVersion that no longer has the field's entry.
 */
export function readField(object: AnyObject | undefined, field: Field): Steering | undefined {
  const root = object?.metadata.uid === field.uid ? rootOf(object, field).root : undefined;
  if (root === undefined) return undefined;
  const { nodeAffinity, tolerations } = pathsOf(field);
  return Steering.parse({
    nodeAffinity: dig(root, ...nodeAffinity) ?? undefined,
    tolerations: dig(root, ...tolerations) ?? undefined,
  });
}

/** Counts how many of the maps on the path to the node affinity exist. */
export function depthOf(object: AnyObject, field: Field): number {
  const { root } = rootOf(object, field);
  const parents = pathsOf(field).nodeAffinity.slice(0, -1);
  return parents.filter((_, index) => isMap(dig(root, ...parents.slice(0, index + 1)))).length;
}

export interface Write {
  field: Field;
  value: Steering;
  /** Maps below this depth are removed once they are empty, since to KubeVirt an empty placement differs from none. */
  depth: number;
}

function withValue(parent: unknown, [key = '', ...rest]: string[], value: unknown, depth: number): object {
  const { [key]: inner, ...others } = isMap(parent) ? parent : {};
  if (rest.length === 0) return value === undefined ? others : { ...others, [key]: value };
  const changed = withValue(inner, rest, value, depth - 1);
  return Object.keys(changed).length === 0 && (depth <= 0 || !inner) ? others : { ...others, [key]: changed };
}

const pointer = (keys: string[]): string =>
  keys.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

function difference(from: unknown, to: unknown, at: string[]): PatchOperation[] {
  if (from === to) return [];
  if (to === undefined) return [{ op: 'remove', path: pointer(at) }];
  if (!isMap(from) || !isMap(to) || at.at(-1) === 'nodeAffinity') return [{ op: 'add', path: pointer(at), value: to }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => difference(from[key], to[key], [...at, key]));
}

/** Builds one JSON patch for all the writes to one object, so that the object's pods roll once. */
export function patchFor(object: AnyObject, writes: Write[]): PatchOperation[] {
  return [...Map.groupBy(writes, ({ field }) => field.entry)].flatMap(([entry, some]) => {
    const { root, at } = some[0] ? rootOf(object, some[0].field) : { root: undefined, at: [] };
    let changed = root;
    for (const { field, value, depth } of some) {
      const paths = pathsOf(field);
      for (const part of ['tolerations', 'nodeAffinity'] as const)
        if (!isSame(dig(changed, ...paths[part]), value[part]))
          changed = withValue(changed, paths[part], value[part], depth);
    }
    const operations = difference(root, changed, at);
    const test: PatchOperation = { op: 'test', path: pointer([...at, 'name']), value: entry };
    return entry === undefined || operations.length === 0 ? operations : [test, ...operations];
  });
}

/**
 * Names who last wrote a field, as far as managedFields show. A writer that only removes a value is not listed there.
 */
export function writerOf(
  { metadata }: Pick<AnyObject, 'metadata'>,
  field: Pick<Field, 'path' | 'style' | 'entry'>,
  since = '',
): string {
  const paths = field.entry === undefined ? Object.values(pathsOf(field)) : [entriesPath];
  const others = metadata.managedFields
    .filter(
      ({ manager, subresource, time }) =>
        manager !== 'spirula' && !subresource && (time ?? '') >= `${since.slice(0, 19)}Z`,
    )
    .toSorted((a, b) => (b.time ?? '').localeCompare(a.time ?? ''));
  const owner = others.find(({ fieldsV1 }) => paths.some((keys) => dig(fieldsV1, ...keys.map((key) => `f:${key}`))));
  if (owner) return `${owner.manager} at ${owner.time}`;
  return others[0]
    ? `probably ${others[0].manager}, the last to write it`
    : "someone whom only Kubernetes' audit log names";
}
