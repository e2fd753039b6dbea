import { OsdCluster, type OsdRecord, type ReconcileStatus } from '@spirula/api';
import { type Age, type CephService, type OsdMap, tooLarge } from '@spirula/ceph';
import type { Connection, Connections } from '@spirula/ceph-access';
import type { Context } from '@spirula/controller';
import { connectionsFor } from '@spirula/controller/connections';
import { loadSettings } from '@spirula/controller/settings';
import type { CephCluster } from '@spirula/kube';
import { messageOf, readEnv } from '@spirula/runtime';
import { dig, type Settings } from '@spirula/storage-spec';
import { z } from 'zod';
import { type PodAccess, PodAccessCache } from './pod-access.ts';

/** What a service needs in order to load a `Scope` and to reach its Ceph cluster. */
export interface ScopeContext extends Context {
  connections: Connections;
  podAccess: PodAccessCache;
  /** Spirula's own image, which carries the agent. */
  agentImage: string;
}

export function withScopes(context: Context, service: CephService): ScopeContext {
  const { SPIRULA_AGENT_IMAGE: agentImage } = readEnv({ SPIRULA_AGENT_IMAGE: z.string().min(1) });
  return { ...context, connections: connectionsFor(context, service), podAccess: new PodAccessCache(), agentImage };
}

/** An OsdCluster with its parsed spec. Every manifest is built from this. */
export interface Scope {
  cluster: OsdCluster;
  name: string;
  namespace: string;
  /**
   * The parsed settings. Their image is the proven one (`status.image`) if there is one, and not `wantedImage`, so that
   * a halted or refused update cannot block a repair.
   */
  settings: Settings;
  /** The image that the spec asks for. */
  wantedImage?: string;
  rook?: CephCluster;
  podAccess?: PodAccess;
  agentImage: string;
}

/** The part of a Scope that an OSD's pod is built from. */
export type PodScope = Pick<Scope, 'name' | 'namespace' | 'settings' | 'podAccess' | 'agentImage'>;

export const withImage = (scope: Scope, image: string | undefined): Scope => ({
  ...scope,
  settings: { ...scope.settings, image },
});

export async function loadScope(
  { kube, agentImage, podAccess: accounts }: ScopeContext,
  namespace: string,
  name: string,
): Promise<Scope | undefined> {
  const cluster = await kube.get(OsdCluster, namespace, name);
  if (!cluster || cluster.metadata.deletionTimestamp) return undefined;
  const { rookCluster } = cluster.spec.ceph;
  const { settings, rook } = await loadSettings(kube, cluster);
  if (rookCluster !== undefined && !rook) {
    settings.errors.unshift({
      path: 'spec.ceph.rookCluster',
      message: `There is no CephCluster ${rookCluster} in ${namespace}.`,
    });
  } else if (settings.image === undefined) {
    settings.errors.push({ path: 'spec.image', message: 'Name the Ceph image that the cluster runs.' });
  }
  const podAccess = rook && (await accounts.of(kube, namespace));
  const scope = { cluster, name, namespace, settings, wantedImage: settings.image, rook, podAccess, agentImage };
  return withImage(scope, cluster.status.image ?? settings.image);
}

/**
 * Returns the generation to which cephx keys may be rotated now. A generation that comes from the CephCluster counts
 * only once Rook has rotated its managers' keys. By then Rook has set the cipher of new keys, restarted the monitors,
 * and found the rotation safe.
 */
export function keyGenerationNow({ cluster, rook, settings }: Pick<Scope, 'cluster' | 'rook' | 'settings'>): number {
  const wanted = settings.security.keyGeneration;
  const followsRook =
    rook && dig(cluster.spec.security, 'cephx') === undefined && dig(rook.spec, 'external', 'enable') !== true;
  return followsRook ? Math.min(wanted, rook.status?.cephx?.mgr?.keyGeneration ?? 0) : wanted;
}

export interface CephView extends Connection {
  map: OsdMap;
}

/**
 * Connects to Ceph and fetches the OSD map. Call this after reading Kubernetes, so that no OSD that Kubernetes knows is
 * newer than the map. It refuses a cluster that is too large, unless the caller passes `anySize`.
 */
export async function viewCeph(
  { connections }: ScopeContext,
  { cluster }: Scope,
  known: OsdRecord[] = [],
  { age, anySize }: { age?: Age; anySize?: boolean } = {},
): Promise<CephView | ReconcileStatus> {
  try {
    const connection = await connections.to(cluster);
    const map = await connection.ceph.osdMap(age);
    const refusal = anySize ? undefined : tooLarge(map);
    if (refusal) return refusal;
    const stranger = known.find(({ fsid }) => fsid !== map.fsid);
    if (!stranger) return { ceph: connection.ceph, monHost: connection.monHost, asAdmin: connection.asAdmin, map };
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
