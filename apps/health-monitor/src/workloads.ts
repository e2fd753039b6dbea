import { annotations, apps, type OsdRecord, ownLabels, recordOf } from '@spirula/api';
import { type CephOsd, lookUp, type OsdMap } from '@spirula/ceph';
import { type Host, hostOf } from '@spirula/disks';
import { osdOfPod } from '@spirula/disruptions';
import { BareDeployment, type Kube, Node, type Pod } from '@spirula/kube';

/** One of the cluster's own OSDs, as both Kubernetes and Ceph have it. */
export interface OwnOsd {
  record: OsdRecord;
  osd: CephOsd;
  held: boolean;
  pods: Pod[];
  /** The node that the OSD is pinned to, or else the node that its pod is on. */
  node?: string;
}

export interface Workloads {
  deployments: BareDeployment[];
  hosts: Host[];
}

export async function observeWorkloads(kube: Kube, namespace: string, cluster: string): Promise<Workloads> {
  const [deployments, nodes] = await Promise.all([
    kube.list(BareDeployment, namespace, ownLabels(cluster, apps.osd)),
    kube.list(Node, ''),
  ]);
  return { deployments, hosts: nodes.map(hostOf) };
}

export function ownOsds(deployments: BareDeployment[], allPods: Pod[], map: OsdMap): OwnOsd[] {
  const inCeph = lookUp(map).byUuid;
  const podsOf = Map.groupBy(allPods, osdOfPod);
  return deployments
    .flatMap((deployment): OwnOsd[] => {
      const record = recordOf(deployment);
      const osd = inCeph.get(record?.uuid ?? '');
      if (!record || !osd || osd.destroyed) return [];
      const pods = podsOf.get(record.id) ?? [];
      const node = record.node ?? pods.map(({ spec }) => spec.nodeName).find(Boolean);
      return [{ record, osd, pods, node, held: annotations.heldBy in deployment.metadata.annotations }];
    })
    .toSorted((a, b) => a.osd.id - b.osd.id);
}
