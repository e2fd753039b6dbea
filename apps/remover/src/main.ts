import { runWorker } from '@spirula/service';
import { connectionsFor } from '@spirula/service/connections';
import { deciders } from './deciders.ts';
import { reconcile } from './reconcile.ts';
import { reconcileRookRequests } from './rook-requests.ts';

await runWorker(
  'remover',
  (context) => {
    const connections = connectionsFor(context, 'remover');
    return (key) =>
      key.kind === 'cluster' ? reconcileRookRequests(context, key) : reconcile(context, connections, key);
  },
  deciders,
);
