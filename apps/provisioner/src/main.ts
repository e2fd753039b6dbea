import { BootCache } from '@spirula/ceph-access';
import { dispatch, paced, runWorker } from '@spirula/controller';
import { withScopes } from '@spirula/osd-workloads';
import { Setbacks } from '@spirula/waves';
import { reconcileCluster } from './cluster/controller.ts';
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
    // There is a key for each node. In a large cluster their passes mostly wait for the next OSD map, which they share,
    // so the more of them wait together, the fewer maps they need.
    return Object.assign(dispatch(provisioner, handlers), { concurrency: 64 });
  },
  deciders,
);
