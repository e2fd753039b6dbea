import {
  annotations,
  deploymentName,
  isAdoption,
  labels,
  manager,
  type OsdOperation,
  osdSelector,
  recordOf,
  rookApps,
  rookDeploymentName,
  rookLabels,
} from '@spirula/api';
import { Deployment, deploymentTrouble, type Kube, Pod, podsLeft, rookOsdOf } from '@spirula/kube';
import { rooksKeyRotations } from '../rook-at-rest.ts';
import type { Mover, Side } from './decide.ts';
import type { Move } from './types.ts';

/**
 * Reads Rook's and Spirula's Deployments and pods for an OSD. Throws if either tool has a Deployment with this OSD's id
 * but another OSD's uuid.
 */
export async function observeSides(
  kube: Kube,
  { metadata, spec }: OsdOperation,
  move: Move,
): Promise<Omit<Mover, 'osd' | 'reservation'>> {
  const { namespace } = metadata;
  const { id, uuid } = move;
  const [rooks, own] = await Promise.all([
    kube.get(Deployment, namespace, rookDeploymentName(id)),
    kube.get(Deployment, namespace, deploymentName(spec.cluster, id)),
  ]);
  const stranger = (rooks && rookOsdOf(rooks).uuid !== uuid && rooks) || (own && recordOf(own)?.uuid !== uuid && own);
  if (stranger)
    throw new Error(
      `The Deployment ${stranger.metadata.name} is not that of osd.${id} with the uuid ${uuid}. Delete it`,
    );
  const sideOf = async (
    deployment: Deployment | undefined,
    selector: Record<string, string>,
    mark: string | undefined,
    ours: string,
  ): Promise<Side> => {
    const pods = await kube.list(Pod, namespace, selector);
    return {
      deployment,
      mark: mark === undefined ? undefined : mark === ours ? 'own' : 'other',
      pods: deployment ? podsLeft(deployment, pods) : pods.length,
      trouble: deploymentTrouble(deployment, pods),
    };
  };
  const [rook, spirula] = await Promise.all([
    sideOf(
      rooks,
      { [labels.app]: rookApps.osd, [rookLabels.osd]: String(id) },
      rooks?.metadata.labels[rookLabels.fence],
      manager,
    ),
    sideOf(own, osdSelector(spec.cluster, id), own?.metadata.annotations[annotations.heldBy], metadata.name),
  ]);
  // Rook's key rotation pods count as pods of the OSD, so that the LUKS key is copied only when Rook can no longer
  // change it.
  if (isAdoption(spec)) rook.pods += (await rooksKeyRotations(kube, namespace, move)).length;
  return isAdoption(spec) ? { id, move, from: rook, to: spirula } : { id, move, from: spirula, to: rook };
}
