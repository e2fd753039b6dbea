import { isPaused } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import type { Provisioner } from '../context.ts';
import { deciders } from '../deciders.ts';
import { act, report } from './act.ts';
import type { ClusterStep } from './decide.ts';
import { type ClusterObservation, type ClusterSubject, findStrayKeys, load, observe, unread } from './observe.ts';

/** Creates the objects that a cluster's nodes share, gives each storage node an OsdNode, and sums up their status. */
export const reconcileCluster = reconciler<{
  context: Provisioner;
  subject: ClusterSubject;
  observation: ClusterObservation;
  step: ClusterStep;
}>({
  load,
  // A paused cluster only has its status kept, for which Ceph is not needed.
  finalize: { isDue: ({ scope }) => isPaused(scope.cluster), run: report },
  observe,
  decide: deciders.cluster,
  answer: (_, { view }) => findStrayKeys(view).then((strayKeys) => ({ strayKeys }), unread),
  act,
  report,
  retryMs: 10_000,
});
