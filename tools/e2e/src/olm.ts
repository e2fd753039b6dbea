import { put } from './owner-crds.ts';
import { type Sketch, workload, workloadSpec } from './workloads.ts';
import { kubectl } from './world.ts';

const apiVersion = 'operators.coreos.com/v1alpha1';

export function csvOf(namespace: string, name: string, deployments: Record<string, Sketch>): object {
  const entries = Object.entries(deployments).map(([entry, sketch]) => ({
    name: entry,
    spec: workloadSpec(entry, sketch),
  }));
  const spec = { displayName: name, install: { strategy: 'deployment', spec: { deployments: entries } } };
  return { apiVersion, kind: 'ClusterServiceVersion', metadata: { name, namespace }, spec };
}

/** Makes what OLM would for an operator: its Subscription, its CSV and the Deployments. */
export async function installOperator(
  namespace: string,
  csv: string,
  deployments: Record<string, Sketch>,
): Promise<void> {
  const metadata = {
    labels: { 'olm.owner': csv, 'olm.owner.kind': 'ClusterServiceVersion', 'olm.owner.namespace': namespace },
  };
  await put(
    csvOf(namespace, csv, deployments),
    {
      apiVersion,
      kind: 'Subscription',
      metadata: { name: 'operator', namespace },
      spec: { name: 'operator', source: 'lab', sourceNamespace: namespace },
    },
    ...Object.entries(deployments).map(([name, sketch]) => workload(namespace, name, { ...sketch, metadata })),
  );
  const status = { installedCSV: csv, lastUpdated: new Date().toISOString() };
  await kubectl(
    'patch',
    'subscription',
    'operator',
    '-n',
    namespace,
    '--subresource=status',
    '--type=merge',
    '-p',
    JSON.stringify({ status }),
  );
}
