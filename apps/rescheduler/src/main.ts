import { dispatch, runWorker } from '@spirula/controller';
import { connectionsFor } from '@spirula/controller/connections';
import { ClientRecorder } from './clients/reconcile.ts';
import { deciders } from './deciders.ts';
import { watchNodes } from './evacuation/automatic.ts';
import { reconcileEvacuation } from './evacuation/controller.ts';
import { reconcilePlacement } from './placement/controller.ts';

const recorder = new ClientRecorder();

await runWorker(
  'rescheduler',
  (context) =>
    dispatch(
      { ...context, connections: connectionsFor(context, 'rescheduler') },
      {
        placement: reconcilePlacement,
        evacuation: reconcileEvacuation,
        cluster: watchNodes,
        clients: (rescheduler, key) => recorder.reconcile(rescheduler, key),
      },
    ),
  deciders,
);
