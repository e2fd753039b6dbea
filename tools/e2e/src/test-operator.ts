import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { at, type Loose, looseKind } from './workloads.ts';
import { kube, kubectl } from './world.ts';

// Stands in for HCO, its component operators and OLM. It hands placement down, and writes over any direct edit.

interface Placement {
  affinity?: unknown;
  tolerations?: unknown[];
  nodeSelector?: unknown;
}

const kinds = {
  hco: looseKind('hco.kubevirt.io/v1', 'HyperConverged'),
  kubeVirt: looseKind('kubevirt.io/v1', 'KubeVirt'),
  csv: looseKind('operators.coreos.com/v1alpha1', 'ClusterServiceVersion'),
  subscription: looseKind('operators.coreos.com/v1alpha1', 'Subscription'),
  deployment: looseKind('apps/v1', 'Deployment'),
  daemonSet: looseKind('apps/v1', 'DaemonSet'),
};

const placementAt = (object: unknown, path: string): Placement => (at(object, path) ?? {}) as Placement;
const template = 'spec.template.spec';

async function enforce(kind: string, object: Loose | undefined, path: string, wanted: Placement): Promise<void> {
  const parts = ['affinity', 'tolerations', 'nodeSelector'] as const;
  const live = placementAt(object, path);
  if (!object || parts.every((part) => isDeepStrictEqual(live[part], wanted[part]))) return;
  const others = Object.entries(live).filter(([key]) => !parts.some((part) => part === key));
  const value = Object.fromEntries([...others, ...parts.map((part) => [part, wanted[part]])]) as object;
  const { name, namespace, resourceVersion } = object.metadata;
  const patch = [
    { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
    { op: 'add', path: `/${path.replaceAll('.', '/')}`, value },
  ];
  await kubectl(
    'patch',
    kind,
    name,
    '-n',
    namespace,
    '--field-manager=test-operator',
    '--type=json',
    '-p',
    JSON.stringify(patch),
  );
}

async function reconcile(namespace: string): Promise<void> {
  const list = (kind: keyof typeof kinds): Promise<Loose[]> => kube.list(kinds[kind], namespace);
  const [[hco], [kubeVirt], csvs, [subscription], deployments, daemonSets] = await Promise.all([
    list('hco'),
    list('kubeVirt'),
    list('csv'),
    list('subscription'),
    list('deployment'),
    list('daemonSet'),
  ]);
  const named = (name: string): Loose | undefined =>
    [...deployments, ...daemonSets].find(({ metadata }) => metadata.name === name);
  const infra = placementAt(hco, 'spec.deployment.nodePlacements.infra');
  const config = placementAt(subscription, 'spec.config');
  const installed = csvs.find(({ metadata }) => metadata.name === at(subscription, 'status.installedCSV'));
  const entries = (at(installed, 'spec.install.spec.deployments') ?? []) as { name: string }[];
  await Promise.all([
    enforce('kubevirt', kubeVirt, 'spec.infra.nodePlacement', infra),
    enforce(
      'kubevirt',
      kubeVirt,
      'spec.workloads.nodePlacement',
      placementAt(hco, 'spec.deployment.nodePlacements.workload'),
    ),
    ...['virt-api', 'virt-controller'].map((name) =>
      enforce('deployment', named(name), template, placementAt(kubeVirt, 'spec.infra.nodePlacement')),
    ),
    enforce('daemonset', named('virt-handler'), template, placementAt(kubeVirt, 'spec.workloads.nodePlacement')),
    ...['cdi-apiserver', 'cdi-uploadproxy', 'cdi-deployment', 'virt-template-validator'].map((name) =>
      enforce('deployment', named(name), template, infra),
    ),
    ...entries.map((entry) => {
      const own = placementAt(entry, template);
      const tolerations = [...(own.tolerations ?? []), ...(config.tolerations ?? [])];
      const wanted = {
        ...own,
        affinity: config.affinity ?? own.affinity,
        tolerations: tolerations.length > 0 ? tolerations : undefined,
      };
      return enforce('deployment', named(entry.name), template, wanted);
    }),
  ]);
}

/** Runs until the returned function is called. A lost race is made up for in the next round. */
export function startTestOperator(namespace: string): () => Promise<void> {
  const stop = new AbortController();
  const running = (async (): Promise<void> => {
    while (!stop.signal.aborted) await Promise.all([reconcile(namespace).catch(() => {}), sleep(1000)]);
  })();
  return () => {
    stop.abort();
    return running;
  };
}
