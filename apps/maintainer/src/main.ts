import type { Key, Outcome } from '@spirula/bus';
import { dispatch, paced, runWorker } from '@spirula/controller';
import { type ScopeContext, withScopes } from '@spirula/osd-workloads';
import { deciders } from './deciders.ts';
import { reconcileFill } from './fill/controller.ts';
import { reconcileRequests } from './requests/controller.ts';
import { reconcileStop } from './stop/controller.ts';
import { reconcileWipe } from './wipe/controller.ts';

/** Each controller is done at once with an operation whose action is not one of its own. */
async function operation(context: ScopeContext, key: Key): Promise<Outcome> {
  for (const reconcile of [reconcileFill, reconcileStop, reconcileWipe]) {
    const outcome = await reconcile(context, key);
    if (outcome !== 'done') return outcome;
  }
  return 'done';
}

await runWorker(
  'maintainer',
  (context) => dispatch(withScopes(context, 'maintainer'), { operation, cluster: paced(reconcileRequests) }),
  deciders,
);
