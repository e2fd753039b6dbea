import { reconciler } from '@spirula/controller';
import { loadScope, type Scope } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { deciders } from '../deciders.ts';
import { act, report } from './act.ts';
import type { UpdateStep } from './decide.ts';
import { answer, observe, type UpdateObservation } from './observe.ts';

/** Keeps the running OSDs on the settings and the Ceph release that the spec asks for. */
export const reconcileUpdate = reconciler<{
  context: Provisioner;
  subject: Scope;
  observation: UpdateObservation;
  step: UpdateStep;
}>({
  load: (context, { namespace, name }) => loadScope(context, namespace, name),
  observe,
  decide: deciders.update,
  answer,
  cannotBeUndone: ({ kind }) => kind === 'requireRelease',
  act,
  report,
  retryMs: 5000,
});
