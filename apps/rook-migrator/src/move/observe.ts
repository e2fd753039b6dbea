import {
  annotations,
  deploymentName,
  isAdoption,
  labels,
  manager,
  operationFinalizer,
  OsdOperation,
  osdSelector,
  type ReconcileStatus,
  recordOf,
  rookApps,
  rookDeploymentName,
  rookLabels,
  stalled,
} from '@spirula/api';
import { ofOperation, readDisruptions } from '@spirula/disruptions';
import { Deployment, deploymentTrouble, type Kube, Pod, podsLeft, rookOsdOf } from '@spirula/kube';
import { viewCeph } from '@spirula/osd-workloads';
import { observeDisruptions, readRejoining, type Stage } from '@spirula/waves';
import { claimedByRook } from '../admission/decide.ts';
import type { Migrator } from '../context.ts';
import type { Handover } from '../operation.ts';
import { pauseOf } from '../pause.ts';
import { rooksKeyRotations } from '../rook-at-rest.ts';
import { misplacedLuksKey } from '../rooks-keys.ts';
import type { Move } from '../types.ts';
import type { HandoverFacts, Mover, Side } from './decide.ts';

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

export interface MoveObservation extends Stage {
  facts: HandoverFacts;
  /** When the first of the facts was read. */
  began: number;
}

export async function observe(
  context: Migrator,
  { operation, scope }: Handover,
): Promise<MoveObservation | ReconcileStatus> {
  const { kube } = context;
  const {
    metadata: { name },
    spec,
    status: { moves = [] },
  } = operation;
  if (!scope)
    return stalled(
      'UnknownCluster',
      `There is no OsdCluster ${spec.cluster}.`,
      `Apply it again. If Ceph is gone for good, remove this operation's finalizer ${operationFinalizer}.`,
    );
  const began = Date.now();
  const record = await readDisruptions(kube, scope.namespace, scope.name);
  const sides = await Promise.all(moves.map((move) => observeSides(kube, operation, move)));
  const disruptions = await observeDisruptions(kube, scope, record);
  const view = await viewCeph(context, scope, moves, { anySize: true });
  if ('state' in view) return view;
  const movers = sides.map((side): Mover => ({
    ...side,
    osd: view.map.osds.find(({ uuid }) => uuid === side.move.uuid),
    reservation: disruptions.reservations.filter(ofOperation(name)).find(({ uuid }) => uuid === side.move.uuid),
  }));
  const restarted = movers.flatMap(({ from, to, osd }) => (from.deployment && to.deployment && osd?.up ? osd : []));
  const facts = {
    now: Date.now(),
    operation,
    movers,
    claimed: claimedByRook(scope, moves),
    misplacedKey: misplacedLuksKey(scope.settings, moves),
    paused: pauseOf(scope, operation, moves),
    restartSeconds: scope.settings.policy.restartSeconds,
    pgs: restarted.length > 0 ? await readRejoining(view, restarted) : undefined,
  };
  return { ...disruptions, scope, view, facts, began };
}
