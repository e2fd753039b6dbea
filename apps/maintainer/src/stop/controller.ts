import { OsdOperation } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import type { ScopeContext } from '@spirula/osd-workloads';
import { deciders } from '../deciders.ts';
import { isStatusStep, loaderFor, report, type Subject } from '../operation.ts';
import { act } from './act.ts';
import type { StopStep } from './facts.ts';
import { answer, type Observation, observe } from './observe.ts';

/** Runs an operation that stops one OSD, and starts it again. */
export const reconcileStop = reconciler<{
  context: ScopeContext;
  subject: Subject;
  observation: Observation;
  step: StopStep;
}>({
  load: loaderFor('Restart', 'Shell', 'Reconfigure', 'ForecastReconfigure'),
  observe,
  decide: deciders.stop,
  answer,
  requestBehind: ({ operation }, step) => (isStatusStep(step) ? undefined : [OsdOperation, operation]),
  act,
  report,
  retryMs: 5000,
});
