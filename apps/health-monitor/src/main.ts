import { type Handler, paced, runWorker } from '@spirula/controller';
import { connectionsFor } from '@spirula/controller/connections';
import { Failsafe } from './budget/failsafe.ts';
import { reconcileBudget, staysClosed } from './budget/reconcile.ts';
import { deciders } from './deciders.ts';
import { FlapTracker } from './health/flap-tracker.ts';
import { reconcileHealth } from './health/reconcile.ts';
import { Monitor } from './monitor.ts';

await runWorker(
  'health-monitor',
  (context) => {
    const connections = connectionsFor(context, 'health-monitor');
    const monitor = new Monitor(context, connections);
    const failsafe = new Failsafe(context);
    const flapTracker = new FlapTracker();
    const judge = paced((own: typeof context, key) => reconcileHealth(own, connections, flapTracker, key));
    const guard = paced(
      (own: typeof context, key) => reconcileBudget(own, connections, failsafe, key),
      (outcome) => outcome === staysClosed,
    );
    const handle: Handler = (key) => {
      if (key.kind === 'budget') return guard(context, key);
      return key.kind === 'health' ? judge(context, key) : monitor.poll(key);
    };
    return Object.assign(handle, { onStop: () => failsafe.stop() });
  },
  deciders,
);
