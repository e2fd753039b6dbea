import { digestOf, fitName, holdsFence, NodeEvacuation, OsdCluster, ownLabels } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { loadSettings } from '@spirula/controller/settings';
import type { Rescheduler } from '../context.ts';
import { Node, readinessOf } from '../kinds.ts';
import { hasTaint, isSilent, outOfServiceTaint } from './facts.ts';

export interface Casualty {
  node: string;
  /**
   * The name for the NodeEvacuation. It is derived from the time at which the node stopped reporting, so that an
   * evacuation that was refused or restored is not created again for the same outage.
   */
  name: string;
  dueAt: number;
}

/**
 * Returns the one node that may be evacuated automatically. There is none if several nodes have stopped reporting,
 * since that more likely means a fault in the network.
 */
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
  // No evacuation starts while an earlier fence is on this node, or on a node that is not confirmed to be off.
  // Otherwise a flapping network would get one node after another fenced.
  const unattended = evacuations.some(
    (one) => holdsFence(one) && (one.spec.node === name || !one.status.outOfService || one.status.returned),
  );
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
  // If the spec has an error, the policy that was read may not be the policy that was meant.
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
