import { isPaused, OsdOperation, pausedStatus, type ReconcileStatus, reconciling } from '@spirula/api';
import type { Scope } from '@spirula/osd-workloads';
import type { Move } from './types.ts';

/** Returns why no further wave of a handover may begin, if the operation, its cluster or one of its OSDs is paused. */
export function pauseOf(
  { cluster }: Pick<Scope, 'cluster'>,
  { spec }: OsdOperation,
  moves: Move[] = [],
): ReconcileStatus | undefined {
  if (spec.paused) return reconciling('Paused', 'The operation is paused.', 'Run "spirula resume" with its name.');
  return isPaused(cluster) || moves.some(({ id }) => isPaused(cluster, id)) ? pausedStatus : undefined;
}
