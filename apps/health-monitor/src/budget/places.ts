import type { Standing } from '@spirula/api';
import { draining, type Place, placesFor, vacate } from '@spirula/service';
import { deciders } from '../deciders.ts';
import { type BudgetFacts, closedBecause } from './decide.ts';

export interface PlaceChanges {
  /** For one write to the record of disruptions. */
  changes: Record<string, Place | null>;
  /** Ceph's answers, by node. */
  objections: Map<string, string>;
}

/** Asks Ceph for the drains that have begun. At most one node gains at a time, so that the next question counts it. */
export async function decidePlaces(
  facts: BudgetFacts,
  nooutSeconds: number,
  objectionTo: (ids: number[]) => Promise<Standing | undefined>,
): Promise<PlaceChanges> {
  const { changes, objections }: PlaceChanges = { changes: {}, objections: new Map() };
  const withChange = (more: PlaceChanges['changes']): PlaceChanges => ({
    changes: { ...changes, ...more },
    objections,
  });
  for (const step of deciders.drains(facts)) {
    if (step.kind === 'leave') return withChange(vacate(step.places));
    const { kind, node, osds } = step;
    const taken = placesFor(
      osds.map((osd) => ({ ...osd, node })),
      draining,
      nooutSeconds,
    );
    if (kind === 'cover') {
      Object.assign(changes, taken);
      continue;
    }
    const objection = await objectionTo(osds.map(({ id }) => id));
    if (kind === 'grant') {
      const held = facts.places.filter(({ uuid }) => uuid in taken);
      return withChange(objection ? vacate(held) : granted(held));
    }
    // Under a closed budget nothing can have slipped past this answer. A second one would have to wait for the peering
    // that the first eviction causes.
    if (!objection) return withChange(closedBecause(facts) === undefined ? taken : granted(Object.values(taken)));
    objections.set(node, `${objection.message} ${objection.next}`);
  }
  return { changes, objections };
}

const granted = (places: Place[]): Record<string, Place> =>
  Object.fromEntries(places.map((place) => [place.uuid, { ...place, granted: true }]));
