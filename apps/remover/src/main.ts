import { dispatch, runWorker } from '@spirula/controller';
import { connectionsFor } from '@spirula/controller/connections';
import { reconcileTeardown } from './controller.ts';
import { deciders } from './deciders.ts';
import { reconcileHistory } from './history.ts';
import { reconcileRookRequests } from './rook-requests.ts';

await runWorker(
  'remover',
  (context) =>
    dispatch(
      { ...context, connections: connectionsFor(context, 'remover') },
      { operation: reconcileTeardown, cluster: reconcileRookRequests, history: reconcileHistory },
    ),
  deciders,
);
