import { isMap } from '@spirula/storage-spec';

// This file combines a release's values in the way that Helm does.

/** The defaults of the rook-ceph-cluster chart that bear on OSDs. */
export const chartDefaults = {
  storage: { useAllNodes: true, useAllDevices: true },
  resources: {
    osd: { limits: { memory: '4Gi' }, requests: { cpu: '1000m', memory: '4Gi' } },
    prepareosd: { requests: { cpu: '500m', memory: '50Mi' } },
  },
};

/**
 * Merges `above` over `below`. Maps are merged key by key. Any other value, including null, replaces the value below
 * it.
 */
export function overlay(below: unknown, above: unknown): unknown {
  if (!isMap(below) || !isMap(above)) return above === undefined ? below : above;
  return Object.fromEntries(Object.keys({ ...below, ...above }).map((key) => [key, overlay(below[key], above[key])]));
}

/** The highest list index that a parameter may have. Helm refuses a higher index too. */
const maxIndex = 65_536;
const words: Record<string, boolean | null> = { true: true, false: false, null: null };

/**
 * Sets one value as "helm --set nodes[0].name=a" does. A number stays a string, because the reader of the spec accepts
 * a string in place of a number.
 */
export function withParameter(values: unknown, name: string, text: string, asText: boolean): unknown {
  const typed = (item: string): unknown =>
    !asText && Object.hasOwn(words, item.toLowerCase()) ? words[item.toLowerCase()] : item;
  const list = /^\{([^{].*)\}$/s.exec(text)?.[1];
  const steps = Array.from(name.matchAll(/\[(\d+)\]|(?:\\.|[^.[\\])+/g), ([key, index]) =>
    index === undefined ? key.replaceAll(/\\(.)/g, '$1') : Number(index),
  );
  const set = (old: unknown, [step, ...rest]: (string | number)[]): unknown => {
    if (step === undefined) return list === undefined ? typed(text) : list.split(',').map(typed);
    if (typeof step === 'string') {
      const map = isMap(old) ? old : {};
      return { ...map, [step]: set(map[step], rest) };
    }
    const items: unknown[] = Array.isArray(old) ? old : [];
    return Array.from({ length: Math.max(items.length, Math.min(step, maxIndex) + 1) }, (_, index) =>
      index === step ? set(items[index], rest) : (items[index] ?? null),
    );
  };
  return set(values, steps);
}
