import { someOf, stalled, type ReconcileStatus } from '@spirula/api';
import { hasEveryCopy, hasState, isOn } from './pgs.ts';
import type { Pg } from './replies.ts';

// This file lists the PG states that do not end by themselves, each with what a person must do.

interface Fault {
  states: string[];
  /** The words that follow "PG 1.0 is" in a message. */
  what: string;
  fix(pgid: string): string;
}

/** The faults that keep a PG from recovering its copies. */
const recoveryFaults: Fault[] = [
  {
    states: ['down'],
    what: 'down',
    fix: (pgid) => `Start the OSDs that "ceph pg ${pgid} query" lists under down_osds_we_would_probe.`,
  },
  {
    states: ['incomplete'],
    what: 'incomplete',
    fix: (pgid) => `Start the OSDs that held it, which "ceph pg ${pgid} query" lists, and keep their disks.`,
  },
  {
    states: ['recovery_unfound', 'backfill_unfound'],
    what: 'missing objects that no running OSD has',
    fix: (pgid) =>
      `Start the OSDs that "ceph pg ${pgid} query" lists under might_have_unfound. "ceph pg ${pgid} list_unfound" names the objects.`,
  },
  {
    states: ['recovery_toofull', 'backfill_toofull'],
    what: 'waiting for an OSD that is too full',
    fix: () => 'Add disks or delete data. "ceph osd df" shows the OSD.',
  },
];

/** The faults that leave a PG all its copies, but keep it from being clean. */
const scrubFaults: Fault[] = [
  {
    states: ['failed_repair'],
    what: 'damaged, and a repair has failed',
    fix: (pgid) =>
      `Restore or delete the objects that "rados list-inconsistent-obj ${pgid}" lists, then run "ceph pg repair ${pgid}".`,
  },
  {
    states: ['inconsistent'],
    what: 'inconsistent',
    fix: (pgid) =>
      `See which copy is bad with "rados list-inconsistent-obj ${pgid}", then run "ceph pg repair ${pgid}".`,
  },
  {
    states: ['snaptrim_error'],
    what: 'unable to trim snapshots',
    fix: (pgid) =>
      `Run "ceph pg repair ${pgid}", then "ceph pg repeer ${pgid}". The log of its primary OSD has the error.`,
  },
];

const allFaults = [...recoveryFaults, ...scrubFaults];

type Reported = Pick<Pg, 'state'> & Partial<Pick<Pg, 'stat_sum'>>;

function statesOf({ state, stat_sum }: Reported): string[] {
  const states = state.split('+');
  // Ceph sets the state for unfound objects only after it has recovered all the others.
  if (stat_sum?.num_objects_unfound) states.push('recovery_unfound');
  const isBeingRepaired = states.includes('repair') && states.includes('scrubbing');
  return isBeingRepaired ? states.filter((one) => one !== 'inconsistent' && one !== 'failed_repair') : states;
}

const has = (pg: Reported, { states }: Fault): boolean => statesOf(pg).some((one) => states.includes(one));

function stalledBy(faults: Fault[], pgs: Pg[], held: string): ReconcileStatus | undefined {
  for (const fault of faults) {
    // Ceph lists PGs in no fixed order. They are sorted so that the status changes only when the PGs do.
    const pgids = pgs.flatMap((pg) => (has(pg, fault) ? pg.pgid : [])).toSorted();
    const [first] = pgids;
    if (first === undefined) continue;
    const which = pgids.length > 1 ? `PGs ${someOf(pgids)} are` : `PG ${first} is`;
    return stalled('PgStuck', `${held}: ${which} ${fault.what}.`, fault.fix(first));
  }
  return undefined;
}

/**
 * Returns a Stalled status if any of these PGs will never become clean by itself. `held` says what is waiting for the
 * PGs.
 */
export const neverClean = (pgs: Pg[], held: string): ReconcileStatus | undefined => stalledBy(allFaults, pgs, held);

/**
 * Works like `neverClean`, for a wait until the PGs are active and have all their copies, which a scrub error does not
 * prevent.
 */
export const neverRecovered = (pgs: Pg[], held: string): ReconcileStatus | undefined =>
  stalledBy(
    recoveryFaults,
    pgs.filter(({ state }) => !hasEveryCopy(state)),
    held,
  );

/** Works like `neverClean`, for a wait until the PGs of these OSDs are active. */
export function neverActive(pgs: Pg[], osds: number[], held: string): ReconcileStatus | undefined {
  const own = new Set(osds);
  return neverRecovered(
    pgs.filter((pg) => isOn(pg, own) && !hasState(pg, 'active')),
    held,
  );
}

/** Whether a state from Ceph's summary is one that `neverClean` would name, so that the PGs are worth listing. */
export const blocksCleaning = (state: string): boolean => allFaults.some((fault) => has({ state }, fault));

/** Whether a state from Ceph's summary is one that `neverRecovered` would name. */
export const blocksRecovery = (state: string): boolean =>
  !hasEveryCopy(state) && recoveryFaults.some((fault) => has({ state }, fault));
