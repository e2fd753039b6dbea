import { Metadata, type Kind, type StringMap, WorkloadPlacement } from '@spirula/api';
import { until } from '@spirula/lab';
import { z } from 'zod';
import { kube, kubectl, must } from './world.ts';

// Other people's workloads, whose pods only sleep.

export interface Sketch {
  kind?: 'Deployment' | 'StatefulSet' | 'DaemonSet';
  replicas?: number;
  metadata?: object;
  pod?: object;
  requests?: StringMap;
}

export function workloadSpec(name: string, { kind = 'Deployment', replicas = 1, pod, requests }: Sketch = {}): object {
  const labels = { workload: name };
  const containers = [{ name: 'sleep', image: 'lab.local/pause:1', resources: { requests } }];
  return {
    ...(kind !== 'DaemonSet' && { replicas }),
    selector: { matchLabels: labels },
    template: {
      metadata: { labels },
      spec: { containers, terminationGracePeriodSeconds: 0, automountServiceAccountToken: false, ...pod },
    },
  };
}

export function workload(namespace: string, name: string, sketch: Sketch = {}): object {
  return {
    apiVersion: 'apps/v1',
    kind: sketch.kind ?? 'Deployment',
    metadata: { name, namespace, ...sketch.metadata },
    spec: workloadSpec(name, sketch),
  };
}

export const namespaceNamed = (name: string): object => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

const Loose = z.looseObject({ metadata: Metadata });
export type Loose = z.infer<typeof Loose>;

export const looseKind = (apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Kind<Loose> => ({
  apiVersion,
  kind,
  plural,
  schema: Loose,
});

/** The value at a dotted path. */
export function at(value: unknown, path: string): unknown {
  return path.split('.').reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], value);
}

export const read = async (namespace: string, what: string, path: string): Promise<unknown> =>
  at(JSON.parse(await kubectl('get', what, '-n', namespace, '-o', 'json')), path);

/** The node of each pod that is not leaving, by workload. One that is not Ready shows as such. */
export async function whereabouts(namespace: string): Promise<Record<string, string[]>> {
  const pods = (await kube.list(looseKind('v1', 'Pod'), namespace)).filter(
    ({ metadata }) => !metadata.deletionTimestamp,
  );
  const placeOf = (pod: Loose): string =>
    at(pod, 'status.containerStatuses.0.ready') ? String(at(pod, 'spec.nodeName')) : 'not Ready';
  const groups = Map.groupBy(pods, ({ metadata }) => metadata.labels.workload ?? '');
  return Object.fromEntries([...groups].map(([name, some]) => [name, some.map(placeOf).toSorted()]));
}

export async function untilRunning(namespace: string, pods: number): Promise<Record<string, string[]>> {
  return until(
    `${pods} pods in ${namespace}`,
    async () => {
      const places = await whereabouts(namespace);
      const all = Object.values(places).flat();
      if (all.length === pods && !all.includes('not Ready')) return places;
      throw new Error(JSON.stringify(places));
    },
    { everyMs: 1000 },
  );
}

export function untilPlacement(namespace: string, name: string, reason: string): Promise<WorkloadPlacement> {
  return until(
    `${name} to be ${reason}`,
    async () => {
      const placement = must(await kube.get(WorkloadPlacement, namespace, name), name);
      const ready = placement.status.conditions?.find(({ type }) => type === 'Ready');
      if (ready?.reason === reason && ready.observedGeneration === placement.metadata.generation) return placement;
      throw new Error(`it is ${ready?.reason}. ${ready?.message}`);
    },
    { timeoutMs: 120_000 },
  );
}
