import {
  isAdoption,
  isFinal,
  isForecast,
  isHandover,
  isPaused,
  operationFinalizer,
  osdNames,
  OsdOperation,
  reconciling,
  stalled,
  type ReconcileStatus,
  wantsCancel,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { ofOperation, readDisruptions, releaseOf } from '@spirula/disruptions';
import { isConflict } from '@spirula/kube';
import {
  setReconcileStatus,
  enterPhase,
  type EnterStep,
  isLate,
  publishSteps,
  requireUnchanged,
  retrying,
} from '@spirula/service';
import { deciders } from '../deciders.ts';
import { stepsPerPass } from '../deploy.ts';
import { putNetworkPolicies } from '../network-policies.ts';
import { removeTrials } from '../preflight/trial.ts';
import { loadScope, pausedStatus, type Provisioner, type Scope, viewCeph } from '../scope.ts';
import { putConnection } from '../shared-objects.ts';
import { lastBlocker, observeDisruptions, type StartCheck, takeWave } from '../waves.ts';
import { Hands, operationPurpose } from './act.ts';
import { admit, claimedByRook } from './admit.ts';
import { compensateStart } from './compensate.ts';
import type { Mover } from './decide.ts';
import { observeSides } from './observe.ts';
import { misplacedLuksKey } from './rooks-keys.ts';
import type { Move } from './types.ts';

/** Runs an operation that adopts OSDs from Rook, or releases them to it. */
export async function reconcileHandover(context: Provisioner, key: Key): Promise<Outcome> {
  const { kube } = context;
  for (let count = 0; count < stepsPerPass; count++) {
    const operation = await kube.get(OsdOperation, key.namespace, key.name);
    if (!operation || !isHandover(operation.spec)) return 'done';
    const { metadata, spec, status } = operation;
    const scope = await loadScope(context, key.namespace, spec.cluster);
    if (isFinal(status.phase) || (!scope && metadata.deletionTimestamp)) {
      await removeTrials(kube, key.namespace, spec.cluster, operationPurpose(metadata.name));
      const published = await publishSteps(context, operation);
      const finalizers = metadata.finalizers.filter((finalizer) => finalizer !== operationFinalizer);
      if (finalizers.length < metadata.finalizers.length)
        await kube.patch(OsdOperation, published, { metadata: { finalizers } });
      return 'done';
    }
    const result = await takeStep(context, scope, operation).catch((error: unknown) => {
      if (isConflict(error)) throw error;
      return retrying(error);
    });
    if (result && 'kind' in result) await enterPhase(kube, operation, result);
    else if (result) {
      await publishSteps(context, await setReconcileStatus(kube, operation, result));
      return { againInMs: result.state === 'Stalled' ? 5000 : 1000 };
    }
  }
  return { againInMs: 100 };
}

type Result = EnterStep | ReconcileStatus | undefined;

async function takeStep(context: Provisioner, scope: Scope | undefined, operation: OsdOperation): Promise<Result> {
  const { spec, status } = operation;
  if (!status.moves && wantsCancel(operation))
    return { kind: 'enter', phase: 'Cancelled', message: 'Cancelled before anything was done.' };
  if (scope) return status.moves ? carryOn(context, scope, operation, status.moves) : begin(context, scope, operation);
  const [reason, message] = ['UnknownCluster', `There is no OsdCluster ${spec.cluster}.`];
  return status.moves
    ? stalled(reason, message, 'Apply it again, or delete this operation.')
    : { kind: 'enter', phase: 'Refused', reason, message };
}

function pauseOf({ cluster }: Scope, { spec }: OsdOperation, moves: Move[] = []): ReconcileStatus | undefined {
  if (spec.paused) return reconciling('Paused', 'The operation is paused.', 'Run "spirula resume" with its name.');
  return isPaused(cluster) || moves.some(({ id }) => isPaused(cluster, id)) ? pausedStatus : undefined;
}

async function begin(context: Provisioner, scope: Scope, operation: OsdOperation): Promise<Result> {
  const { kube } = context;
  const { metadata, spec } = operation;
  const view = (isForecast(spec) ? undefined : pauseOf(scope, operation)) ?? (await viewCeph(context, scope));
  if ('state' in view) return view;
  if (!isForecast(spec) && !metadata.finalizers.includes(operationFinalizer)) {
    await putConnection(kube, scope, view);
    await putNetworkPolicies(kube, scope);
    await kube.patch(OsdOperation, operation, {
      metadata: { finalizers: [...metadata.finalizers, operationFinalizer] },
    });
    return undefined;
  }
  const moves = await admit(kube, scope, view, operation);
  if (!Array.isArray(moves)) return 'state' in moves ? moves : { kind: 'enter', phase: 'Refused', ...moves };
  const what = `${osdNames(moves.map(({ id }) => id))} ${isAdoption(spec) ? 'from Rook' : 'to Rook'}`;
  return isForecast(spec)
    ? {
        kind: 'enter',
        phase: 'Completed',
        message: `Would move ${what}. Each restarts once, and no data moves.`,
        fields: { moves },
      }
    : { kind: 'enter', phase: 'Moving', message: `Moving ${what}.`, fields: { moves } };
}

async function carryOn(context: Provisioner, scope: Scope, operation: OsdOperation, moves: Move[]): Promise<Result> {
  const { kube } = context;
  const { name } = operation.metadata;
  const began = Date.now();
  const record = await readDisruptions(kube, scope.namespace, scope.name);
  const sides = await Promise.all(moves.map((move) => observeSides(kube, operation, move)));
  const disruptions = await observeDisruptions(kube, scope, record);
  const view = await viewCeph(context, scope, moves);
  if ('state' in view) return view;
  const movers = sides.map((side): Mover => ({
    ...side,
    osd: view.map.osds.find(({ uuid }) => uuid === side.move.uuid),
    reservation: disruptions.reservations.filter(ofOperation(name)).find(({ uuid }) => uuid === side.move.uuid),
  }));
  const step = deciders.handover({
    now: Date.now(),
    operation,
    movers,
    claimed: claimedByRook(scope, moves),
    misplacedKey: misplacedLuksKey(scope.settings, moves),
    paused: pauseOf(scope, operation, moves),
    restartSeconds: scope.settings.policy.restartSeconds,
    pgs: movers.some(({ from, to, osd }) => from.deployment && to.deployment && osd?.up)
      ? await view.ceph.pgs()
      : undefined,
  });
  if (step.kind === 'wait') return step.reconcileStatus;
  if (step.kind === 'enter') return step;

  await requireUnchanged(kube, OsdOperation, operation);
  const stage = { ...disruptions, scope, view };
  const hands = new Hands(kube, scope, operation);
  const ids = step.movers.map(({ id }) => id);
  const check: StartCheck = {
    setbacks: context.setbacks,
    of: (some) => hands.check(moves.filter(({ id }) => some.includes(id))),
  };
  const each = async (act: (mover: Mover) => Promise<void>): Promise<undefined> => {
    context.log.info({ operation: name, step: step.kind, osds: ids }, 'acting');
    for (const mover of step.movers) await act(mover);
    return undefined;
  };
  switch (step.kind) {
    case 'mark':
    case 'unmark':
      return each((mover) => hands.mark(mover, step.side, step.kind === 'mark'));
    case 'formWave':
      return takeWave(
        stage,
        step.movers.map(({ move }) => move),
        { operation: name },
        check,
      );
    case 'stop':
      return (await lastBlocker(stage, ids, check)) ?? each((mover) => hands.scale(mover, 0));
    case 'scaleDown':
    case 'undoStop':
      return each((mover) => hands.scale(mover, step.kind === 'undoStop' ? 1 : 0));
    case 'markDown':
      await view.ceph.mark(ids, 'down');
      return undefined;
    case 'start':
      return each(async (mover) => {
        const made = await hands.start(mover, view);
        // Guard: a handover's late Deployment is deleted.
        if (isLate(began)) await compensateStart(kube, operation, mover.move, made);
      });
    case 'undoStart':
      return each((mover) => hands.undoStart(mover));
    case 'finish':
      return each((mover) => hands.finish(mover));
    case 'leave':
      await disruptions.record.write(releaseOf(step.movers.map(({ move }) => move)));
      return undefined;
  }
}
