import { OsdOperation } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import type { ScopeContext } from '@spirula/osd-workloads';
import { deciders } from '../deciders.ts';
import { isStatusStep, loaderFor, report, type Subject } from '../operation.ts';
import { act } from './act.ts';
import type { FillStep } from './facts.ts';
import { answer, type Observation, observe } from './observe.ts';

/** Gives OSDs their share of the data. */
export const reconcileFill = reconciler<{
  context: ScopeContext;
  subject: Subject;
  observation: Observation;
  step: FillStep;
}>({
  load: loaderFor('Fill'),
  observe,
  glance: {
    isDue: ({ operation }) => ['Pacing', 'OutsideWindow', 'Paused'].includes(operation.status.waiting?.reason ?? ''),
    onlyWaits: ({ kind }) => kind === 'wait',
  },
  decide: deciders.fill,
  answer,
  requestBehind: ({ operation }, step) => (isStatusStep(step) ? undefined : [OsdOperation, operation]),
  act,
  report,
});
