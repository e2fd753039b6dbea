import { Connections } from '@spirula/ceph';
import { runWorker } from '@spirula/service';
import { reconcile } from './reconcile.ts';

await runWorker('remover', (context) => {
  const connections = new Connections(context.kube);
  return (key) => reconcile(context, connections, key);
});
