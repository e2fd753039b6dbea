import { Connections } from '@spirula/ceph';
import { dispatch, runWorker } from '@spirula/service';
import { watchNodes } from './evacuation/automatic.ts';
import { reconcileEvacuation } from './evacuation/reconcile.ts';
import { reconcilePlacement } from './placement/reconcile.ts';

await runWorker('rescheduler', (context) =>
  dispatch(
    { ...context, connections: new Connections(context.kube) },
    { placement: reconcilePlacement, evacuation: reconcileEvacuation, cluster: watchNodes },
  ),
);
