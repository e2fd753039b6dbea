import { runWorker } from '@spirula/service';
import { reconcile } from './reconcile.ts';

await runWorker('crypt-close', (context) => (key) => reconcile(context, key));
