import { dispatch, runWorker } from '@spirula/controller';
import { reconcileClose } from './controller.ts';
import { deciders } from './deciders.ts';

await runWorker('crypt-close', (context) => dispatch(context, { operation: reconcileClose }), deciders);
