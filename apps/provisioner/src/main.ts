import { readEnv } from '@spirula/runtime';
import { dispatch, paced, runWorker } from '@spirula/service';
import { connectionsFor } from '@spirula/service/connections';
import { deciders } from './deciders.ts';
import { z } from 'zod';
import { reconcileCanary } from './canary/reconcile.ts';
import { reconcileCluster } from './cluster.ts';
import { reconcileHandover } from './handover/reconcile.ts';
import { reconcileNode } from './node/reconcile.ts';
import { PodAccessCache } from './pod-access.ts';
import { Setbacks } from './preflight/setbacks.ts';
import { BootCache } from './recovery/boots.ts';
import { reconcileSets } from './sets/reconcile.ts';
import { reconcileUpdate } from './update/reconcile.ts';

await runWorker(
  'provisioner',
  (context) => {
    const { SPIRULA_AGENT_IMAGE } = readEnv({ SPIRULA_AGENT_IMAGE: z.string().min(1) });
    const provisioner = {
      ...context,
      connections: connectionsFor(context, 'provisioner'),
      boots: new BootCache(),
      podAccess: new PodAccessCache(),
      setbacks: new Setbacks(),
      agentImage: SPIRULA_AGENT_IMAGE,
    };
    const handlers = {
      cluster: paced(reconcileCluster),
      node: reconcileNode,
      sets: reconcileSets,
      // Pacing applies only after a pass that found nothing to do, so an update that is under way is not slowed.
      update: paced(reconcileUpdate, (outcome) => outcome === 'done'),
      operation: reconcileHandover,
      canary: reconcileCanary,
    };
    return dispatch(provisioner, handlers);
  },
  deciders,
);
