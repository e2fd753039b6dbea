import { osdsAre, type ReconcileStatus, reconciling, worst } from '@spirula/api';
import { blocksRecovery, hasEveryCopy, hasState, type PgCount } from '@spirula/ceph';
import {
  activeReservations,
  describeOwner,
  type DisruptionReservation,
  type Evictions,
  observeEvictions,
  type Owner,
  releaseOf,
  reservationsFor,
} from '@spirula/disruptions';
import { blockerOfStop, type StopQuestion, StopReports, unguarded } from '@spirula/disruptions/stopping';
import type { Kube, ConfigMapStore } from '@spirula/kube';
import type { CephView, Scope } from '@spirula/osd-workloads';
import type { Verdict } from '@spirula/preflight';
import { breather } from '@spirula/runtime';
import type { Setbacks } from './setbacks.ts';

// A service stops OSDs that serve data in these steps: it asks Ceph, checks that the new pods would start, writes
// reservations, lets the health monitor close the disruption budget and set noout, and then repeats the check and asks
// Ceph again.

export interface Disruptions {
  record: ConfigMapStore<DisruptionReservation>;
  reservations: DisruptionReservation[];
  evictions: Evictions;
}

/**
 * Adds the evictions to `record`, the ConfigMap of reservations. The caller must read `record` before anything else, so
 * that no wave is formed from Deployments that another worker has changed since they were read. The caller must also
 * call this function before it reads the OSD map.
 */
export async function observeDisruptions(
  kube: Kube,
  { namespace, name }: Scope,
  record: ConfigMapStore<DisruptionReservation>,
): Promise<Disruptions> {
  return {
    record,
    reservations: [...record.entries.values()],
    evictions: await observeEvictions(kube, namespace, name),
  };
}

export interface Stage extends Disruptions {
  scope: Scope;
  view: CephView;
}

function questionOf({ scope, view: { ceph, map }, reservations, evictions }: Stage): StopQuestion {
  return { ceph, map, reservations, leaving: evictions.leaving, stopAnyway: scope.settings.policy.stopAnyway };
}

/**
 * Returns the widest wave within one failure domain that Ceph allows to stop, or the reason why there is none.
 * `domains` holds the candidate OSD ids of each failure domain.
 */
export async function widestWave(
  domains: number[][],
  most: number,
  recovering: boolean,
  blocker: (ids: number[]) => Promise<ReconcileStatus | undefined>,
): Promise<number[] | ReconcileStatus> {
  for (const wave of domains.map((ids) => ids.slice(0, most))) if (!(await blocker(wave))) return wave;
  // Recovery ends by itself, and a narrow wave now would mean more waves in total.
  if (recovering) return reconciling('Recovering', 'PGs are catching up.', 'The next wave begins when they have.');
  const stopBlockers: ReconcileStatus[] = [];
  for (const ids of domains) {
    const wave: number[] = [];
    // Each OSD that can join the wave does. They are tried by halves, so that a few that cannot cost few questions.
    const join = async (some: number[]): Promise<void> => {
      if (wave.length >= most) return;
      const fits = wave.length + some.length <= most;
      const against = fits ? await blocker([...wave, ...some]) : undefined;
      if (fits && !against) wave.push(...some);
      else if (against && some.length === 1) stopBlockers.push(against);
      else {
        await join(some.slice(0, some.length >> 1));
        await join(some.slice(some.length >> 1));
      }
    };
    await join(ids);
    if (wave.length > 0) return wave;
  }
  return worst(stopBlockers) ?? [];
}

/** A check that says which OSDs must not stop, because their new pods would not start. */
export interface StartCheck {
  setbacks: Setbacks;
  of(ids: number[]): Promise<Verdict>;
}

export interface Contender {
  id: number;
  uuid: string;
  pod?: string;
}

/**
 * The number of waves that one pass tries. It bounds the cost of a change that fits no node, and the number of nodes
 * that pull an image at once.
 */
const mostTries = 4;

/** Runs the check, and records in `setbacks` each OSD whose wait is not a brief one. */
async function checkStart(check: StartCheck, osds: Contender[]): Promise<Verdict> {
  const verdict = await check.of(osds.map(({ id }) => id));
  for (const { id, uuid } of osds) {
    const wait = verdict.waits.get(id);
    check.setbacks.note(uuid, wait?.brief ? undefined : wait?.reconcileStatus);
  }
  return verdict;
}

/**
 * Returns the next wave whose new pods would start, or the reason why there is none. `widest` picks a wave from the
 * candidates of each failure domain.
 */
export async function startableWave<T extends Contender>(
  candidates: T[],
  domainOf: (id: number) => unknown,
  widest: (domains: number[][]) => Promise<number[] | ReconcileStatus>,
  check: StartCheck,
): Promise<T[] | ReconcileStatus> {
  let domains = [...Map.groupBy(check.setbacks.inTurn(candidates), ({ id }) => domainOf(id)).values()];
  let checking: ReconcileStatus | undefined;
  for (let tries = 0; tries < mostTries && domains.length > 0; tries++) {
    const ids = await widest(domains.map((domain) => domain.map(({ id }) => id)));
    if (!Array.isArray(ids)) return checking ?? ids;
    const chosen = new Set(ids);
    const domain = domains.find((one) => one.some(({ id }) => chosen.has(id))) ?? [];
    const wave = domain.filter(({ id }) => chosen.has(id));
    const { waits, usedJobs } = await checkStart(check, wave);
    const brief = waits.values().find((wait) => wait.brief);
    const rest = brief ? [] : domain.filter((osd) => !wave.includes(osd));
    domains = domains.map((one) => (one === domain ? rest : one)).filter((one) => one.length > 0);
    checking ??= brief?.reconcileStatus;
    if (brief || waits.size === wave.length) continue;
    // The next wave's nodes pull their images while this one restarts.
    const next = domains[0]?.slice(0, wave.length) ?? [];
    if (usedJobs)
      await checkStart(
        check,
        next.filter(({ uuid }) => !check.setbacks.reconcileStatusOf(uuid)),
      );
    return wave.filter(({ id }) => !waits.has(id));
  }
  const known = candidates.flatMap(({ uuid }) => check.setbacks.reconcileStatusOf(uuid) ?? []);
  const unchecked = reconciling('CheckingNode', 'Looking for OSDs whose new pods would start.', 'It takes a moment.');
  return checking ?? (known.length === candidates.length ? worst(known) : undefined) ?? unchecked;
}

/** Writes the reservations for the next wave among these OSDs, or returns why no wave can be formed. */
export async function takeWave(
  stage: Stage,
  candidates: Contender[],
  owner: Owner,
  check: StartCheck,
): Promise<ReconcileStatus | undefined> {
  const { ceph, map } = stage.view;
  const { maxWaveSize, nooutSeconds } = stage.scope.settings.policy;
  const others = activeReservations(stage.reservations, map);
  if (others[0]) {
    const message = `${osdsAre(others.map(({ id }) => id))} being stopped for ${describeOwner(others[0].owner)}.`;
    return reconciling('WaitingForTurn', message, 'The next wave begins when they are back.');
  }
  const reports = new StopReports(ceph, map);
  const [crush, { states }] = await Promise.all([ceph.crush(map), reports.troubled()]);
  // A backfill counts only while it restores a copy. The balancer of a large cluster is always backfilling something.
  const isCatchingUp = (pg: PgCount): boolean =>
    hasState(pg, 'peering', 'activating', 'recovering', 'recovery_wait') ||
    (hasState(pg, 'backfilling', 'backfill_wait') && !hasEveryCopy(pg.state));
  const recovering = states.some((pg) => isCatchingUp(pg) && !blocksRecovery(pg.state));
  const question = { ...questionOf(stage), reports };
  const breathe = breather();
  const wave = await startableWave(
    candidates,
    (id) => crush.failureDomainOf(id, map.pools),
    (domains) =>
      widestWave(domains, maxWaveSize, recovering, (ids) => breathe().then(() => blockerOfStop(ids, question))),
    check,
  );
  if (!Array.isArray(wave)) return wave;
  const pods = new Map(wave.map(({ id, pod }) => [id, pod]));
  const osds = map.osds.filter(({ id }) => pods.has(id)).map((osd) => ({ ...osd, pod: pods.get(osd.id) }));
  await stage.record.write(reservationsFor(osds, owner, nooutSeconds));
  return undefined;
}

/**
 * Returns why OSDs that have their reservations may not stop yet. If Ceph objects, or the spec or a node has changed so
 * that a new pod would not start, the reservations are released, so that no two owners of reservations wait for each
 * other.
 */
export async function lastBlocker(
  stage: Stage,
  ids: number[],
  check: StartCheck,
): Promise<ReconcileStatus | undefined> {
  const guard = unguarded(stage.reservations, stage.evictions, stage.view.map);
  if (guard) return guard;
  const [wait] = (await check.of(ids)).waits.values();
  const blocker = wait?.reconcileStatus ?? (await blockerOfStop(ids, questionOf(stage)));
  if (blocker) await stage.record.write(releaseOf(stage.reservations.filter(({ id }) => ids.includes(id))));
  return blocker;
}
