import { listRookOsds } from '@spirula/kube';
import type { Session } from './session.ts';

export interface RookOsdView {
  id: number;
  node?: string;
  deviceSet?: string;
  path?: string;
  /**
   * Whether the OSD is up. The value is undefined if Ceph does not answer, if too many OSDs are down for the status to
   * list them all, or if Ceph may not have this OSD.
   */
  up?: boolean;
  in?: boolean;
}

/** Returns the OSDs that Rook runs beside this cluster. The list is empty for a user who may not list Deployments. */
export async function rookOsds({ kube, namespace, cluster }: Session): Promise<RookOsdView[]> {
  if (cluster.spec.ceph.rookCluster === undefined) return [];
  const { down, out } = cluster.status.ceph ?? {};
  const isNotIn = (list: number[] | undefined, id: number): boolean | undefined =>
    list?.includes(id) ? false : list && list.length < 50 ? true : undefined;
  const osds = await listRookOsds(kube, namespace).catch(() => []);
  return osds.map(({ id, hostname, deviceSet, env, deployment }) => {
    // A Deployment can outlive its OSD, which is then in neither `down` nor `out`.
    const runs = deployment.status.conditions.some(({ type, status }) => type === 'Available' && status === 'True');
    const known = runs || down?.includes(id);
    return {
      id,
      node: hostname,
      deviceSet,
      path: env.ROOK_BLOCK_PATH,
      up: known ? isNotIn(down, id) : undefined,
      in: known ? isNotIn(out, id) : undefined,
    };
  });
}

export const homeOf = ({ node, deviceSet }: RookOsdView): string => deviceSet ?? node ?? '';
