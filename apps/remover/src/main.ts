import { Connections } from '@spirula/ceph';
import { runWorker } from '@spirula/service';
import { reconcile } from './reconcile.ts';
import { reconcileRookRequests } from './rook-requests.ts';

await runWorker('remover', (context) => {
  const connections = new Connections(context.kube);
  return (key) => (key.kind === 'cluster' ? reconcileRookRequests(context, key) : reconcile(context, connections, key));
});
