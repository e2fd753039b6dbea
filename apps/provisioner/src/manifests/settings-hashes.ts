import { digestOf, type StringMap } from '@spirula/api';
import { isMap, parseQuantity } from '@spirula/storage-spec';
import { z } from 'zod';

// An OSD restarts when a hash of its pod's settings changes, and at no other time. The hashes cover only what the user chose, so that a new
// release of Spirula, with another agent or other mounts, leaves running OSDs alone.

const Amounts = z.record(z.string(), z.string()).default({});
const PodSpec = z.object({
  containers: z.tuple(
    [
      z.object({
        image: z.string().default(''),
        resources: z.object({ limits: Amounts, requests: Amounts }).prefault({}),
      }),
    ],
    z.unknown(),
  ),
  affinity: z.unknown().optional(),
  tolerations: z.unknown().optional(),
  topologySpreadConstraints: z.unknown().optional(),
  priorityClassName: z.string().optional(),
  schedulerName: z.string().default('default-scheduler'),
});

/** The same for a value as Spirula writes it and as the API server gives it back: keys in order, and nothing empty. */
function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.length === 0 ? undefined : value.map(canonical);
  if (!isMap(value)) return value === '' || value === null ? undefined : value;
  const entries = Object.keys(value)
    .toSorted()
    .map((key) => [key, canonical(value[key])])
    .filter(([, inner]) => inner !== undefined);
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}

export const fingerprint = (value: unknown): string => digestOf(JSON.stringify(canonical(value) ?? null)).slice(0, 8);

/** The hashes of the settings that can be read from a pod's spec. */
export function settingsHashesOfPod(spec: unknown): StringMap {
  const { containers, priorityClassName, schedulerName, ...placement } = PodSpec.parse(spec);
  const [{ image, resources }] = containers;
  const inThousandths = (amounts: StringMap): object =>
    Object.fromEntries(
      Object.entries(amounts).map(([name, text]) => [name, Math.round((parseQuantity(text) ?? 0) * 1000)]),
    );
  return {
    image,
    resources: fingerprint({ limits: inThousandths(resources.limits), requests: inThousandths(resources.requests) }),
    placement: fingerprint(placement),
    scheduling: fingerprint({ priorityClassName, schedulerName }),
  };
}

/** Adds the generation of the OSD's cephx keys to the hashes, so that a rotation makes a new pod. */
export const withKeyGeneration = (settingsHashes: StringMap, generation = 0): StringMap =>
  generation > 0 ? { ...settingsHashes, keyGeneration: String(generation) } : settingsHashes;

/** Keys of an unknown generation count as older than any. */
export const keyGenerationIn = (settingsHashes: StringMap | undefined): number =>
  Number(settingsHashes?.keyGeneration ?? 0);

/**
 * A setting that only one side has a hash of has not changed. The exception is a pod that records no log collector: it has none,
 * and its log would fill the node's disk.
 */
export function changedSettings(recorded: StringMap, is: StringMap): string[] {
  const was: StringMap = { logCollector: fingerprint(undefined), ...recorded };
  return Object.keys(is).filter((name) => name in was && was[name] !== is[name]);
}
