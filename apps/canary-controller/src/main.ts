import { dispatch, runWorker } from '@spirula/controller';
import { reconcileCanary } from './controller.ts';

await runWorker('canary-controller', (context) => dispatch(context, { canary: reconcileCanary }));
