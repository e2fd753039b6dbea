import { BootCache } from '@spirula/ceph-access';
import { dispatch, paced, runWorker } from '@spirula/controller';
import { withScopes } from '@spirula/osd-workloads';
import { Setbacks } from '@spirula/waves';
import { reconcileCluster } from './cluster/reconcile.ts';
import { deciders } from './deciders.ts';
import { reconcileNode } from './node/controller.ts';
import { reconcileSets } from './sets/reconcile.ts';
import { reconcileUpdate } from './update/controller.ts';

await runWorker(
  'provisioner',
  (context) => {
    const provisioner = { ...withScopes(context, 'provisioner'), boots: new BootCache(), setbacks: new Setbacks() };
    const handlers = {
      cluster: paced(reconcileCluster),
      node: reconcileNode,
      sets: reconcileSets,
      // Pacing applies only after a pass that found nothing to do, so an update that is under way is not slowed.
      update: paced(reconcileUpdate, (outcome) => outcome === 'done'),
    };
    return dispatch(provisioner, handlers);
  },
  deciders,
);
