import { OsdCluster, type OsdRecord, type Standing } from '@spirula/api';
import type { Connection, Connections, OsdMap } from '@spirula/ceph';
import { readSettings, type Settings } from '@spirula/disks';
import { CephCluster } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import type { Context } from '@spirula/service';

export interface Provisioner extends Context {
  connections: Connections;
  /** Spirula's own image, which carries the agent. */
  agentImage: string;
}

/** A cluster with its spec read: what every manifest is made from. */
export interface Scope {
  cluster: OsdCluster;
  name: string;
  namespace: string;
  settings: Settings;
  agentImage: string;
}

export async function loadScope(
  { kube, agentImage }: Provisioner,
  namespace: string,
  name: string,
): Promise<Scope | undefined> {
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (!cluster || cluster.metadata.deletionTimestamp) return undefined;
  const { rookCluster } = cluster.spec.ceph;
  const rook = rookCluster === undefined ? undefined : await kube.get(CephCluster, namespace, rookCluster);
  const settings = readSettings(cluster.spec, { rook: rook?.spec });
  if (rookCluster !== undefined && !rook) {
    settings.errors.unshift({
      path: 'spec.ceph.rookCluster',
      message: `There is no CephCluster ${rookCluster} in ${namespace}.`,
    });
  } else if (settings.image === undefined) {
    settings.errors.push({ path: 'spec.image', message: 'Name the Ceph image that the cluster runs.' });
  }
  return { cluster, name, namespace, settings, agentImage };
}

export interface CephView extends Connection {
  map: OsdMap;
}

/** Ask this after reading Kubernetes, so that no OSD that Kubernetes knows is newer than the map. */
export async function viewCeph(
  { connections }: Provisioner,
  { cluster }: Scope,
  known: OsdRecord[] = [],
): Promise<CephView | Standing> {
  try {
    const connection = await connections.to(cluster);
    const map = await connection.ceph.osdMap();
    const stranger = known.find(({ fsid }) => fsid !== map.fsid);
    if (!stranger) return { ceph: connection.ceph, monHost: connection.monHost, map };
    const message = `osd.${stranger.id} belongs to the Ceph cluster ${stranger.fsid}, but spec.ceph leads to ${map.fsid}.`;
    return {
      state: 'Stalled',
      reason: 'WrongCluster',
      message,
      next: 'Restore spec.ceph. Nothing is touched meanwhile.',
    };
  } catch (error) {
    const next = 'Check spec.ceph and the monitors. Running OSDs are left alone meanwhile.';
    return { state: 'Stalled', reason: 'CephUnreachable', message: messageOf(error), next };
  }
}

export const pausedStanding: Standing = {
  state: 'Reconciling',
  reason: 'Paused',
  message: 'Automation is paused.',
  next: 'Run "spirula resume".',
};

const rank = { Stalled: 0, Reconciling: 1, Ready: 2 };

/** The one that most needs a person's attention; the first among equals. */
export function worst<T extends Standing>(standings: T[]): T | undefined {
  return standings.toSorted((a, b) => rank[a.state] - rank[b.state])[0];
}
