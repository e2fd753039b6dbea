import type { ReconcileStatus } from '@spirula/api';
import { type DisruptionReservation, releaseOf, reservationsFor } from '@spirula/disruptions';
import { deciders } from '../deciders.ts';
import { type BudgetFacts, closedBecause } from './decide.ts';

export interface ReservationChanges {
  /** The changes to make in one write to the ConfigMap of disruption reservations. A null releases a reservation. */
  changes: Record<string, DisruptionReservation | null>;
  /** Ceph's reason against stopping a node's OSDs, by the name of the node. */
  stopBlockers: Map<string, string>;
}

/**
 * Asks Ceph whether the node drains that have begun may go on. Running OSDs are reserved or granted for at most one
 * node in each call, so that the next question to Ceph counts them.
 */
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
    // If the budget is closed, no eviction can have slipped past Ceph's answer, so the reservations are granted at
    // once. A second question to Ceph would have to wait for the peering that the first eviction causes.
    if (!blocker) return withChange(closedBecause(facts) === undefined ? taken : granted(Object.values(taken)));
    stopBlockers.set(node, `${blocker.message} ${blocker.next}`);
  }
  return { changes, stopBlockers };
}

const granted = (reservations: DisruptionReservation[]): Record<string, DisruptionReservation> =>
  Object.fromEntries(reservations.map((reservation) => [reservation.uuid, { ...reservation, granted: true }]));
