import { isFinal, OsdCluster, OsdNode, osdNodeName, OsdOperation, type Refusal } from '@spirula/api';
import { type Age, type Ceph, CephError } from '@spirula/ceph';
import type { Connections } from '@spirula/ceph-access';
import { loadSettings } from '@spirula/controller/settings';
import { type DisruptionReservation, observeEvictions, readDisruptions } from '@spirula/disruptions';
import type { Kube, ConfigMapStore } from '@spirula/kube';
import { limitOf, showForecasting } from '@spirula/movement';
import { messageOf } from '@spirula/runtime';
import { readSettings } from '@spirula/storage-spec';
import { type AdmittedOperation, readAdmissions } from '../admission/admitted-operations.ts';
import { owesCeph } from '../cluster-flags.ts';
import { type ResolvedTarget, type CephFacts, type Facts, idsOf, type OsdFacts } from '../facts.ts';
import type { Question } from '../steps.ts';
import { askCeph } from './ceph.ts';
import { observeOsd, type SeenOsd } from './osd.ts';
import { findHomePgs, findPlacements, makeForecast } from './placements.ts';
import { resolveTarget } from './target.ts';

export interface Observation {
  facts: Facts;
  osds: SeenOsd[];
  admissions: ConfigMapStore<AdmittedOperation>;
  /** The keys in `admissions` of operations that have ended without removing their entry. */
  lapsed: string[];
  disruptions: ConfigMapStore<DisruptionReservation>;
  ceph?: Ceph;
}

/** Reads every fact about an operation afresh, from Kubernetes first and from Ceph last. */
export async function observe(
  kube: Kube,
  connections: Connections,
  operation: OsdOperation,
  age: Age = 'now',
): Promise<Observation> {
  const { metadata, spec, status } = operation;
  const { namespace } = metadata;
  const [cluster, admissions, disruptions] = await Promise.all([
    kube.get(OsdCluster, namespace, spec.cluster),
    readAdmissions(kube, namespace, spec.cluster),
    readDisruptions(kube, namespace, spec.cluster),
  ]);
  const admitting = cluster && !status.osds && !isFinal(status.phase);
  const settings = cluster ? (await loadSettings(kube, cluster)).settings : readSettings(undefined);
  const resolvedTarget: ResolvedTarget | Refusal | undefined = admitting
    ? await resolveTarget(kube, operation, settings, async () => {
        const { ceph } = await connections.to(cluster);
        return ceph.crush(await ceph.osdMap());
      })
    : undefined;
  const ids = status.osds
    ? idsOf(status.osds)
    : resolvedTarget && 'ids' in resolvedTarget
      ? resolvedTarget.ids
      : (spec.target.osds ?? []);
  const others = [...admissions.entries].filter(([uid]) => uid !== metadata.uid);
  const [osds, running, destination] = await Promise.all([
    Promise.all(ids.map((id) => observeOsd(kube, operation, id))),
    Promise.all(others.map(([uid, { name }]) => ifRunning(kube, namespace, name, uid))),
    spec.with && kube.get(OsdNode, namespace, osdNodeName(spec.cluster, spec.with.node)),
  ]);

  const reservations = [...disruptions.entries.values()];
  const seen = {
    osds,
    admissions,
    disruptions,
    lapsed: others.filter((_, index) => !running[index]).map(([uid]) => uid),
  };
  const stored = {
    now: Date.now(),
    operation,
    cluster,
    settings,
    resolvedTarget,
    destination,
    osds: osds.map(({ facts }) => facts),
    admissions: others.filter((_, index) => running[index]).map(([, admission]) => admission),
    deletedOperations: running.flatMap((other) => (other?.metadata.deletionTimestamp ? other.metadata.name : [])),
    isAdmitted: admissions.entries.has(metadata.uid),
    reservations,
  };
  if (!cluster || (isFinal(status.phase) && !owesCeph(operation)))
    return { ...seen, facts: { ...stored, ceph: { unreachable: 'Ceph was not asked.' } } };
  try {
    const { ceph } = await connections.to(cluster);
    const reserved = status.phase === 'Stopping' && reservations.length > 0;
    const evictions = reserved ? await observeEvictions(kube, namespace, spec.cluster) : undefined;
    const limit = limitOf(operation, settings, stored.now);
    const answers = await askCeph(ceph, operation, ids, reservations, { evictions, limit, age }).catch(
      async (error: unknown) => {
        // The monitors alone are enough to unset a flag.
        if (!status.holdsBackfill) throw error;
        return { map: await ceph.osdMap(), crush: await ceph.crush() };
      },
    );
    return { ...seen, facts: { ...stored, ceph: ifSameCluster(answers, stored.osds) }, ceph };
  } catch (error) {
    return { ...seen, facts: { ...stored, ceph: { unreachable: messageOf(error) } } };
  }
}

/**
 * Treats Ceph as unreachable if its fsid is not the one that the OSDs record. In the map of another Ceph cluster,
 * running OSDs would look purged, and so fit to be wiped.
 */
export function ifSameCluster(answers: CephFacts, osds: OsdFacts[]): Facts['ceph'] {
  const { fsid } = answers.map;
  const stranger = osds.map(({ workload }) => workload?.record).find((record) => record && record.fsid !== fsid);
  if (!stranger) return answers;
  return {
    unreachable: `osd.${stranger.id} belongs to the Ceph cluster ${stranger.fsid}, but spec.ceph leads to ${fsid}. Restore it.`,
  };
}

async function ifRunning(kube: Kube, namespace: string, name: string, uid: string): Promise<OsdOperation | undefined> {
  const operation = await kube.get(OsdOperation, namespace, name);
  return operation?.metadata.uid === uid && !isFinal(operation.status.phase) ? operation : undefined;
}

export function known<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('A step was decided without the facts that it needs');
  return value;
}

/** Answers the questions that take runs of osdmaptool. */
export async function answer(kube: Kube, { facts, ceph }: Observation, question: Question): Promise<Partial<Facts>> {
  if ('unreachable' in facts.ceph) return {};
  const { map } = facts.ceph;
  try {
    if ('undone' in question) return { placements: await findPlacements(known(ceph), map, question.undone) };
    if ('homeAfter' in question)
      return { homePgs: await findHomePgs(known(ceph), map, question.homeAfter, question.homeAfter.in ?? []) };
    const [operation, result] = await Promise.all([
      showForecasting(kube, facts.operation, map),
      makeForecast(known(ceph), facts, facts.ceph, question.forecastOf),
    ]);
    return 'lacking' in result ? { operation, forecastLacks: result.lacking } : { operation, forecastResult: result };
  } catch (error) {
    if (error instanceof CephError) return { ceph: { unreachable: error.message } };
    throw error;
  }
}
