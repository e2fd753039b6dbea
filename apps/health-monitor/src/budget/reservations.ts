import type { ReconcileStatus } from '@spirula/api';
import { type DisruptionReservation, releaseOf, reservationsFor } from '@spirula/disruptions';
import { deciders } from '../deciders.ts';
import { type BudgetFacts, closedBecause } from './decide.ts';

export interface ReservationChanges {
  /** For one write to the record of disruptions. */
  changes: Record<string, DisruptionReservation | null>;
  /** Ceph's answers, by node. */
  stopBlockers: Map<string, string>;
}

/** Asks Ceph for the drains that have begun. At most one node gains at a time, so that the next question counts it. */
export async function decideReservations(
  facts: BudgetFacts,
  nooutSeconds: number,
  blockerOfStop: (ids: number[]) => Promise<ReconcileStatus | undefined>,
): Promise<ReservationChanges> {
  const { changes, stopBlockers }: ReservationChanges = { changes: {}, stopBlockers: new Map() };
  const withChange = (more: ReservationChanges['changes']): ReservationChanges => ({
    changes: { ...changes, ...more },
    stopBlockers,
  });
  for (const step of deciders.drains(facts)) {
    if (step.kind === 'leave') return withChange(releaseOf(step.reservations));
    const { kind, node, osds } = step;
    const taken = reservationsFor(
      osds.map((osd) => ({ ...osd, node })),
      'NodeDrain',
      nooutSeconds,
    );
    if (kind === 'cover') {
      Object.assign(changes, taken);
      continue;
    }
    const blocker = await blockerOfStop(osds.map(({ id }) => id));
    if (kind === 'grant') {
      const held = facts.reservations.filter(({ uuid }) => uuid in taken);
      return withChange(blocker ? releaseOf(held) : granted(held));
    }
    // Under a closed budget nothing can have slipped past this answer. A second one would have to wait for the peering
    // that the first eviction causes.
    if (!blocker) return withChange(closedBecause(facts) === undefined ? taken : granted(Object.values(taken)));
    stopBlockers.set(node, `${blocker.message} ${blocker.next}`);
  }
  return { changes, stopBlockers };
}

const granted = (reservations: DisruptionReservation[]): Record<string, DisruptionReservation> =>
  Object.fromEntries(reservations.map((reservation) => [reservation.uuid, { ...reservation, granted: true }]));
