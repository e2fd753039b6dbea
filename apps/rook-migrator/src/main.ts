import type { Key, Outcome } from '@spirula/bus';
import { dispatch, runWorker } from '@spirula/controller';
import { withScopes } from '@spirula/osd-workloads';
import { Setbacks } from '@spirula/waves';
import { reconcileAdmission } from './admission/controller.ts';
import type { Migrator } from './context.ts';
import { deciders } from './deciders.ts';
import { reconcileMove } from './move/controller.ts';

/** An operation is admitted first. That controller is done with it once it has been admitted or has ended. */
async function operation(context: Migrator, key: Key): Promise<Outcome> {
  const outcome = await reconcileAdmission(context, key);
  return outcome === 'done' ? reconcileMove(context, key) : outcome;
}

await runWorker(
  'rook-migrator',
  (context) => dispatch({ ...withScopes(context, 'rook-migrator'), setbacks: new Setbacks() }, { operation }),
  deciders,
);
