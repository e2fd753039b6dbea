import {
  blocklistEntriesOf,
  fenceFinalizer,
  holdsFence,
  labels,
  labelValue,
  NodeEvacuation,
  OsdCluster,
  OsdNode,
  osdNodeName,
  OsdOperation,
  stalled,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import type { Ceph } from '@spirula/ceph';
import type { Connections } from '@spirula/ceph-access';
import { isConflict, type Kube } from '@spirula/kube';
import { type Context, isLate, requireUnchanged, retrying } from '@spirula/service';
import { publish, record, setFinalizer } from '@spirula/service/journal';
import { allSightings } from '../clients/records.ts';
import { deciders } from '../deciders.ts';
import { Attachment, Lease, Node, Pod } from '../kinds.ts';
import { fenceSeconds, proposalName } from './decide.ts';
import type { Facts, Step } from './facts.ts';
import { type Tenant, tenantsOn } from './tenants.ts';

export interface Rescheduler extends Context {
  connections: Connections;
}

/** Takes one step of a NodeEvacuation, and returns when to reconcile it again. */
export async function reconcileEvacuation(context: Rescheduler, { namespace, name }: Key): Promise<Outcome> {
  const { kube, connections } = context;
  const stored = await kube.get(NodeEvacuation, namespace, name);
  if (!stored) return 'done';
  const { spec } = stored;
  const evacuation = await publish(context, NodeEvacuation, stored, {
    subject: 'node',
    cluster: spec.cluster,
    node: spec.node,
  });
  const { metadata, status } = evacuation;
  if (!holdsFence(evacuation) && (status.phase !== undefined || metadata.deletionTimestamp)) {
    if (metadata.finalizers.includes(fenceFinalizer))
      await setFinalizer(kube, NodeEvacuation, evacuation, fenceFinalizer, false);
    return 'done';
  }

  try {
    const cluster = await kube.get(OsdCluster, namespace, spec.cluster);
    if (!cluster) {
      const reconcileStatus = stalled(
        'ClusterMissing',
        `There is no OsdCluster ${spec.cluster} through which to reach Ceph.`,
        'Apply it.',
      );
      await record(kube, NodeEvacuation, evacuation, { reconcileStatus });
      return { againInMs: 15_000 };
    }
    // The pods and their images are read first, since Ceph may take long over an image, and the blocklist must be fresh
    // when a pod is moved.
    const mayMove = status.phase === undefined || status.phase === 'Fenced';
    const tenants = mayMove ? await tenantsOn(kube, namespace, await connections.to(cluster), spec.node) : [];
    // The connection is fetched again, because it is shared, and other work may have closed it while an image timed
    // out.
    const { ceph } = await connections.to(cluster);
    const facts = await observe(kube, ceph, evacuation, tenants);
    return await act(kube, ceph, facts, deciders.evacuation(facts));
  } catch (error) {
    if (!isConflict(error)) await record(kube, NodeEvacuation, evacuation, { reconcileStatus: retrying(error) });
    throw error;
  }
}

async function observe(kube: Kube, ceph: Ceph, evacuation: NodeEvacuation, tenants: Tenant[]): Promise<Facts> {
  const { metadata, spec, status } = evacuation;
  const { namespace } = metadata;
  const [blocklist, ownAddress, pgs] = await Promise.all([
    ceph.blocklist(),
    status.phase === undefined ? ceph.ownAddress() : undefined,
    // A failure is tolerated, because the Ceph manager may have been on the dead node.
    status.phase === 'Fencing' && status.epoch !== undefined ? ceph.pgs().catch(() => undefined) : undefined,
  ]);
  const [sightings, attachments, osdNode, proposal, all] = await Promise.all([
    status.phase === undefined || tenants.length > 0 ? allSightings(kube, namespace, spec.cluster) : [],
    status.volumes ? kube.list(Attachment, '') : [],
    kube.get(OsdNode, namespace, osdNodeName(spec.cluster, spec.node)),
    kube.get(OsdOperation, namespace, proposalName(evacuation)),
    kube.list(NodeEvacuation, namespace),
  ]);
  // The Nodes and the Lease are read last, so that the node's state is the freshest of the facts.
  const [nodes, lease] = await Promise.all([kube.list(Node, ''), kube.get(Lease, 'kube-node-lease', spec.node)]);
  return {
    now: Date.now(),
    evacuation,
    others: all.filter((other) => other.metadata.uid !== metadata.uid && other.spec.cluster === spec.cluster),
    nodes,
    node: nodes.find((node) => node.metadata.name === spec.node),
    lease,
    blocklist,
    sightings,
    ownAddress,
    pgs,
    tenants,
    attachments: attachments.filter((attachment) => attachment.spec.nodeName === spec.node),
    osds: osdNode?.status.osds?.map(({ uuid }) => uuid) ?? [],
    proposal,
  };
}

/** Runs `work` on every item, even if some fail, and then throws the first failure. */
async function forEach<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const failure = (await Promise.allSettled(items.map(work))).find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

/**
 * Unblocks the entries that no evacuation wants. It runs after a `block` that finished late, because the fence may have
 * been lifted meanwhile, and the node may be healthy.
 */
async function unblockUnwanted(kube: Kube, ceph: Ceph, namespace: string, entries: string[]): Promise<void> {
  const fences = (await kube.list(NodeEvacuation, namespace)).filter(
    (one) => holdsFence(one) && one.status.phase !== 'Restoring',
  );
  const wanted = fences.flatMap(({ status }) => blocklistEntriesOf(status));
  await forEach(
    entries.filter((entry) => !wanted.includes(entry)),
    (entry) => ceph.unblock(entry),
  );
}

async function act(kube: Kube, ceph: Ceph, { now, evacuation, osds }: Facts, step: Step): Promise<Outcome> {
  const { metadata, spec } = evacuation;
  if (step.kind !== 'record') await requireUnchanged(kube, NodeEvacuation, evacuation);
  switch (step.kind) {
    case 'record':
      await record(kube, NodeEvacuation, evacuation, step);
      if (step.event !== undefined) break;
      return step.againInMs === 'never' ? 'done' : { againInMs: step.againInMs };
    case 'finalizer':
      await setFinalizer(kube, NodeEvacuation, evacuation, fenceFinalizer, step.present);
      break;
    case 'unconfirm':
      await kube.patch(NodeEvacuation, evacuation, { spec: { confirmed: null } });
      break;
    case 'taint':
      await kube.patch(Node, step.node, { spec: { taints: step.taints } });
      break;
    case 'block':
      await forEach(step.entries, (entry) => ceph.block(entry, fenceSeconds)).finally(async () => {
        if (isLate(now)) await unblockUnwanted(kube, ceph, metadata.namespace, step.entries);
      });
      break;
    case 'unblock':
      await forEach(step.entries, (entry) => ceph.unblock(entry));
      break;
    case 'evict':
      await forEach(step.pods, (pod) => kube.remove(Pod, pod, 'Background', 0));
      break;
    case 'detach':
      await forEach(step.attachments, (attachment) => kube.remove(Attachment, attachment, 'Background'));
      break;
    case 'propose':
      await kube.ensure(OsdOperation, {
        metadata: {
          name: step.name,
          namespace: metadata.namespace,
          labels: { [labels.evacuation]: labelValue(metadata.name) },
        },
        spec: { cluster: spec.cluster, action: 'Remove', target: { node: spec.node, uuids: osds }, proposed: true },
      });
      break;
    case 'withdraw':
      await kube.remove(OsdOperation, step.proposal, 'Background');
  }
  return { againInMs: 0 };
}
