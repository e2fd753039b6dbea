import { dispatch, runWorker } from '@spirula/service';
import { connectionsFor } from '@spirula/service/connections';
import { deciders } from './deciders.ts';
import { watchNodes } from './evacuation/automatic.ts';
import { reconcileEvacuation } from './evacuation/reconcile.ts';
import { reconcilePlacement } from './placement/reconcile.ts';

await runWorker(
  'rescheduler',
  (context) =>
    dispatch(
      { ...context, connections: connectionsFor(context, 'rescheduler') },
      { placement: reconcilePlacement, evacuation: reconcileEvacuation, cluster: watchNodes },
    ),
  deciders,
);
