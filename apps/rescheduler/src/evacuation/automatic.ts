import { digestOf, fitName, holdsFence, NodeEvacuation, OsdCluster, ownLabels } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { loadSettings } from '@spirula/service/settings';
import { Node, readinessOf } from '../kinds.ts';
import { hasTaint, isSilent, outOfServiceTaint } from './facts.ts';
import type { Rescheduler } from './reconcile.ts';

export interface Casualty {
  node: string;
  /** Named after this silence, so that one which was refused or restored is not made again. */
  name: string;
  dueAt: number;
}

/** The one node that may be evacuated unasked. Several silent nodes more likely mean a fault in the network. */
export function casualtyOf(
  { spec }: OsdCluster,
  nodes: Node[],
  evacuations: NodeEvacuation[],
  afterSeconds: number,
): Casualty | undefined {
  const [node, second] = nodes.filter((one) => isSilent(one) && !hasTaint(one, outOfServiceTaint.key));
  if (!node || second || spec.suspend) return undefined;
  const { name } = node.metadata;
  const planned = node.spec.unschedulable || spec.maintenance?.includes(name);
  // Or else a flapping network would have one node after another fenced.
  const unattended = evacuations.some((one) => holdsFence(one) && (one.spec.node === name || !one.status.outOfService));
  const since = readinessOf(node)?.lastTransitionTime;
  if (planned || unattended || !since) return undefined;
  return {
    node: name,
    name: `evacuate-${fitName(name, 200)}-${digestOf(since).slice(0, 8)}`,
    dueAt: Date.parse(since) + afterSeconds * 1000,
  };
}

export async function watchNodes({ kube }: Rescheduler, { namespace, name }: Key): Promise<Outcome> {
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (cluster?.spec.policy?.autoEvacuate === undefined) return 'done';
  const { policy, errors } = (await loadSettings(kube, cluster)).settings;
  // A policy that has an error may not be the one that was meant.
  if (!policy.autoEvacuate || errors.length > 0) return 'done';
  const [nodes, all] = await Promise.all([kube.list(Node, ''), kube.list(NodeEvacuation, namespace)]);
  const evacuations = all.filter(({ spec }) => spec.cluster === name);
  const casualty = casualtyOf(cluster, nodes, evacuations, policy.autoEvacuateSeconds);
  if (!casualty || evacuations.some(({ metadata }) => metadata.name === casualty.name)) return 'done';
  if (casualty.dueAt > Date.now()) return { againInMs: casualty.dueAt - Date.now() };
  await kube.ensure(NodeEvacuation, {
    metadata: { name: casualty.name, namespace, labels: ownLabels(name) },
    spec: { cluster: name, node: casualty.node },
  });
  return 'done';
}
