import { annotations, digestOf, jsonAnnotation, StringMap } from '@spirula/api';
import type { BareDeployment } from '@spirula/kube';
import { isMap, parseQuantity } from '@spirula/storage-spec';
import { z } from 'zod';

// An update restarts an OSD when a hash of its pod's settings changes, and for no other difference in the pod. The
// hashes cover only what the user chose, so that a new release of Spirula, with another agent or other mounts, leaves
// running OSDs alone.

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

/**
 * Sorts a value's keys and drops its empty fields, so that the result is the same for the value that Spirula writes and
 * the value that the API server returns.
 */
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

/** Returns the hashes of the settings that can be read from a pod's spec. */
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

/** Returns the recorded cephx key generation. An unknown generation is 0, so that it counts as older than any other. */
export const keyGenerationIn = (settingsHashes: StringMap | undefined): number =>
  Number(settingsHashes?.keyGeneration ?? 0);

/**
 * Returns the names of the settings whose hashes differ. A setting that has a hash on only one side counts as
 * unchanged. The exception is the log collector: a pod that records no hash for it has no collector, and the OSD's log
 * would fill the node's disk.
 */
export function changedSettings(recorded: StringMap, is: StringMap): string[] {
  const was: StringMap = { logCollector: fingerprint(undefined), ...recorded };
  return Object.keys(is).filter((name) => name in was && was[name] !== is[name]);
}

const parsedHashes = new WeakMap<StringMap, StringMap | undefined>();

/** Returns the settings hashes that were recorded when the OSD was deployed. */
export function recordedHashesOf(deployment: BareDeployment): StringMap | undefined {
  const notes = deployment.metadata.annotations;
  if (!parsedHashes.has(notes)) parsedHashes.set(notes, jsonAnnotation(deployment, annotations.settings, StringMap));
  return parsedHashes.get(notes);
}
