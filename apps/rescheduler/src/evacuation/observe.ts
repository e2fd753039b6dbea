import {
  NodeEvacuation,
  OsdCluster,
  OsdNode,
  osdNodeName,
  OsdOperation,
  type ReconcileStatus,
  stalled,
} from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import type { Kube } from '@spirula/kube';
import { allRecordedClients } from '../clients/records.ts';
import type { Rescheduler } from '../context.ts';
import { Attachment, Lease, Node } from '../kinds.ts';
import { proposalName } from './decide.ts';
import type { Facts } from './facts.ts';
import { type Tenant, tenantsOn } from './tenants.ts';

export interface Observation {
  facts: Facts;
  ceph: Ceph;
}

export async function observe(
  { kube, connections }: Rescheduler,
  evacuation: NodeEvacuation,
): Promise<Observation | ReconcileStatus> {
  const {
    metadata: { namespace },
    spec,
    status,
  } = evacuation;
  const cluster = await kube.get(OsdCluster, namespace, spec.cluster);
  if (!cluster)
    return stalled(
      'ClusterMissing',
      `There is no OsdCluster ${spec.cluster} through which to reach Ceph.`,
      'Apply it.',
    );
  // The pods and their images are read first, since Ceph may take long over an image, and the blocklist must be fresh
  // when a pod is moved.
  const mayMove = status.phase === undefined || status.phase === 'Fenced';
  const tenants = mayMove ? await tenantsOn(kube, namespace, await connections.to(cluster), spec.node) : [];
  // The connection is fetched again, because it is shared, and other work may have closed it while an image timed
  // out.
  const { ceph } = await connections.to(cluster);
  return { facts: await readFacts(kube, ceph, evacuation, tenants), ceph };
}

async function osdsBehind(ceph: Ceph, epoch: number): Promise<number[]> {
  return ceph.pgs.osdsBehind(await ceph.osdMap(), epoch);
}

async function readFacts(kube: Kube, ceph: Ceph, evacuation: NodeEvacuation, tenants: Tenant[]): Promise<Facts> {
  const { metadata, spec, status } = evacuation;
  const { namespace } = metadata;
  const [blocklist, ownAddress, behind] = await Promise.all([
    ceph.blocklist(),
    status.phase === undefined ? ceph.ownAddress() : undefined,
    // A failure is tolerated, because the Ceph manager may have been on the dead node.
    status.phase === 'Fencing' && status.epoch !== undefined
      ? osdsBehind(ceph, status.epoch).catch(() => undefined)
      : undefined,
  ]);
  const [recordedClients, attachments, osdNode, proposal, all] = await Promise.all([
    status.phase === undefined || tenants.length > 0 ? allRecordedClients(kube, namespace, spec.cluster) : [],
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
    recordedClients,
    ownAddress,
    behind,
    tenants,
    attachments: attachments.filter((attachment) => attachment.spec.nodeName === spec.node),
    osds: osdNode?.status.osds?.map(({ uuid }) => uuid) ?? [],
    proposal,
  };
}
