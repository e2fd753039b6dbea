import { isFinal, OsdCluster, OsdOperation, type Refusal } from '@spirula/api';
import type { Ceph, Connections } from '@spirula/ceph';
import { readSettings } from '@spirula/disks';
import type { Kube, Register } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { type Place, readDisruptions } from '@spirula/service';
import { loadSettings } from '@spirula/service/settings';
import { observeEvictions } from '@spirula/service/stopping';
import { type Booking, readBookings } from '../admission/bookings.ts';
import { owesCeph } from '../brakes.ts';
import { type Aim, type CephFacts, type Facts, idsOf, type OsdFacts } from '../facts.ts';
import { observeAim } from './aim.ts';
import { askCeph } from './ceph.ts';
import { observeOsd, type SeenOsd } from './osd.ts';

export interface Observation {
  facts: Facts;
  osds: SeenOsd[];
  bookings: Register<Booking>;
  /** The keys in it of operations that have ended without taking themselves out. */
  lapsed: string[];
  disruptions: Register<Place>;
  ceph?: Ceph;
}

/** Reads everything afresh, and Ceph last. */
export async function observe(kube: Kube, connections: Connections, operation: OsdOperation): Promise<Observation> {
  const { metadata, spec, status } = operation;
  const { namespace } = metadata;
  const [cluster, bookings, disruptions] = await Promise.all([
    kube.get(OsdCluster, namespace, spec.cluster),
    readBookings(kube, namespace, spec.cluster),
    readDisruptions(kube, namespace, spec.cluster),
  ]);
  const admitting = cluster && !status.osds && !isFinal(status.phase);
  const settings = cluster ? (await loadSettings(kube, cluster)).settings : readSettings(undefined);
  const aim: Aim | Refusal | undefined = admitting
    ? await observeAim(kube, operation, settings, async () => (await connections.to(cluster)).ceph.crush())
    : undefined;
  const ids = status.osds ? idsOf(status.osds) : aim && 'ids' in aim ? aim.ids : (spec.target.osds ?? []);
  const others = [...bookings.entries].filter(([uid]) => uid !== metadata.uid);
  const [osds, running] = await Promise.all([
    Promise.all(ids.map((id) => observeOsd(kube, operation, id))),
    Promise.all(others.map(([uid, { name }]) => isRunning(kube, namespace, name, uid))),
  ]);

  const places = [...disruptions.entries.values()];
  const seen = {
    osds,
    bookings,
    disruptions,
    lapsed: others.filter((_, index) => !running[index]).map(([uid]) => uid),
  };
  const stored = {
    now: Date.now(),
    operation,
    cluster,
    settings,
    aim,
    osds: osds.map(({ facts }) => facts),
    bookings: others.filter((_, index) => running[index]).map(([, booking]) => booking),
    booked: bookings.entries.has(metadata.uid),
    places,
  };
  if (!cluster || (isFinal(status.phase) && !owesCeph(operation)))
    return { ...seen, facts: { ...stored, ceph: { unreachable: 'Ceph was not asked.' } } };
  try {
    const { ceph } = await connections.to(cluster);
    const placed = status.phase === 'Stopping' && places.length > 0;
    const evictions = placed ? await observeEvictions(kube, namespace, spec.cluster) : undefined;
    const answers = await askCeph(ceph, operation, ids, places, evictions);
    return { ...seen, facts: { ...stored, ceph: ifSameCluster(answers, stored.osds) }, ceph };
  } catch (error) {
    return { ...seen, facts: { ...stored, ceph: { unreachable: messageOf(error) } } };
  }
}

/** To another Ceph cluster, running OSDs would look purged, and fit to be wiped. Its answers count for nothing. */
export function ifSameCluster(answers: CephFacts, osds: OsdFacts[]): Facts['ceph'] {
  const { fsid } = answers.map;
  const stranger = osds.map(({ workload }) => workload?.record).find((record) => record && record.fsid !== fsid);
  if (!stranger) return answers;
  return {
    unreachable: `osd.${stranger.id} belongs to the Ceph cluster ${stranger.fsid}, but spec.ceph leads to ${fsid}. Restore it.`,
  };
}

async function isRunning(kube: Kube, namespace: string, name: string, uid: string): Promise<boolean> {
  const operation = await kube.get(OsdOperation, namespace, name);
  return operation?.metadata.uid === uid && !isFinal(operation.status.phase);
}

export function known<T>(value: T | undefined): T {
  if (value === undefined) throw new Error('A step was decided without the facts that it needs');
  return value;
}
