import { runWorker } from '@spirula/service';
import { deciders } from './deciders.ts';
import { reconcile } from './reconcile.ts';

await runWorker('crypt-close', (context) => (key) => reconcile(context, key), deciders);
