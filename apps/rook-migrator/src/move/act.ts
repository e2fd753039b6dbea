import type { ReconcileStatus } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { enterPhase, isLate } from '@spirula/controller';
import { releaseOf } from '@spirula/disruptions';
import { lastBlocker, type StartCheck, takeWave } from '@spirula/waves';
import type { Migrator } from '../context.ts';
import { DeploymentPair } from '../deployments.ts';
import { report } from '../operation.ts';
import { compensateStart } from './compensate.ts';
import type { HandoverStep, Mover } from './decide.ts';
import type { MoveObservation } from './observe.ts';

export async function act(context: Migrator, stage: MoveObservation, step: HandoverStep): Promise<Outcome | undefined> {
  const { kube } = context;
  const {
    scope,
    view,
    began,
    facts: { operation },
  } = stage;
  const {
    metadata: { name },
    status: { moves = [] },
  } = operation;
  const wait = (reconcileStatus: ReconcileStatus): Promise<Outcome> => report(context, { operation }, reconcileStatus);
  if (step.kind === 'wait') return wait(step.reconcileStatus);
  if (step.kind === 'enter') return enterPhase(kube, operation, step).then(() => undefined);

  const pair = new DeploymentPair(kube, scope, operation);
  const ids = step.movers.map(({ id }) => id);
  const check: StartCheck = {
    setbacks: context.setbacks,
    of: (some) => pair.check(moves.filter(({ id }) => some.includes(id))),
  };
  const each = async (act: (mover: Mover) => Promise<void>): Promise<undefined> => {
    context.log.info({ operation: name, step: step.kind, osds: ids }, 'acting');
    for (const mover of step.movers) await act(mover);
    return undefined;
  };
  switch (step.kind) {
    case 'mark':
    case 'unmark':
      return each((mover) => pair.mark(mover, step.side, step.kind === 'mark'));
    case 'formWave': {
      const blocker = await takeWave(
        stage,
        step.movers.map(({ move }) => move),
        { operation: name },
        check,
      );
      return blocker && wait(blocker);
    }
    case 'stop': {
      const blocker = await lastBlocker(stage, ids, check);
      return blocker ? wait(blocker) : each((mover) => pair.scale(mover, 0));
    }
    case 'scaleDown':
    case 'undoStop':
      return each((mover) => pair.scale(mover, step.kind === 'undoStop' ? 1 : 0));
    case 'markDown':
      await view.ceph.mark(ids, 'down');
      return undefined;
    case 'start':
      return each(async (mover) => {
        const made = await pair.start(mover, view);
        // Guard: a handover's late Deployment is deleted.
        if (isLate(began)) await compensateStart(kube, operation, mover.move, made);
      });
    case 'undoStart':
      return each((mover) => pair.undoStart(mover));
    case 'finish':
      return each((mover) => pair.finish(mover));
    case 'leave':
      await stage.record.write(releaseOf(step.movers.map(({ move }) => move)));
      return undefined;
  }
}
