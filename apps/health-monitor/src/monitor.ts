import {
  isFinal,
  notEnded,
  OsdCluster,
  type OsdClusterStatus,
  OsdNode,
  OsdOperation,
  ownLabels,
  serviceFor,
} from '@spirula/api';
import { type Key, keyText, type Outcome } from '@spirula/bus';
import { blocksRecovery, type Ceph, type CephOsd, hasEveryCopy, isClean, type OsdMap } from '@spirula/ceph';
import type { Connections } from '@spirula/ceph-access';
import { announce, type Context } from '@spirula/controller';
import { messageOf } from '@spirula/runtime';
import { type Change, changedIds, changesBetween, differBeyondPgs } from './changes.ts';

const busyPollMs = 200;
const idlePollMs = 2000;
const toldAtOnce = 32;

/**
 * The reasons for waits that Kubernetes or a person ends, and that therefore need no fast polling of Ceph. When such a
 * wait ends, the change to the operation triggers the next poll at once.
 */
const otherWaits = [
  'Paused',
  'PodRunning',
  'MappingsOpen',
  'CloseFailed',
  'Wiping',
  'WipeFailed',
  'Preparing',
  'AwaitingRook',
  'OutsideWindow',
  'WaitingForSuccessor',
  'JobRunning',
  'ShellOpen',
];

function waitsOnCeph({ status: { phase, waiting } }: OsdOperation): boolean {
  return phase !== 'Pending' && phase !== 'ReadyForSwap' && !otherWaits.includes(waiting?.reason ?? '');
}

/**
 * Ceph's answer to the last poll, which is kept only to detect what has changed. Without it, everything is hinted,
 * which is harmless.
 */
interface Seen {
  epoch: number;
  /** A recent OSD map, which in a large cluster may be of an earlier epoch. */
  map: OsdMap;
  pgs: string;
  /** Whether every PG has all of its copies. */
  whole: boolean;
  /** Whether some PG will not get its copies back by itself. */
  stuck: boolean;
  summary: OsdClusterStatus['ceph'];
}

export class Monitor {
  readonly #context: Context;
  readonly #connections: Connections;
  readonly #seen = new Map<string, Seen>();

  constructor(context: Context, connections: Connections) {
    this.#context = context;
    this.#connections = connections;
  }

  async poll(key: Key): Promise<Outcome> {
    const { kube, bus, log } = this.#context;
    const id = keyText(key);
    const cluster = await kube.get(OsdCluster, key.namespace, key.name);
    if (!cluster) {
      this.#seen.delete(id);
      this.#connections.forget(key.namespace, key.name);
      return 'done';
    }
    const before = this.#seen.get(id);
    let failure: string | undefined;
    const now = await this.#connections
      .to(cluster)
      .then(({ ceph }) => look(ceph, before))
      .catch((error: unknown) => {
        failure = messageOf(error);
        log.warn({ key: id, error: failure }, 'Ceph does not answer');
        return undefined;
      });

    const operations = (await kube.list(OsdOperation, key.namespace, notEnded)).filter(
      ({ spec, status }) => spec.cluster === key.name && !isFinal(status.phase),
    );
    if (now?.epoch !== before?.epoch || now?.pgs !== before?.pgs) {
      await Promise.all(
        operations.map(({ metadata, spec }) =>
          bus.hint(serviceFor(spec), { ...key, kind: 'operation', name: metadata.name }),
        ),
      );
    }
    const hasChanged = now && before ? differBeyondPgs(before.map, now.map) : now !== before;
    if (hasChanged || now?.whole !== before?.whole || now?.stuck !== before?.stuck)
      await bus.hint('health-monitor', { ...key, kind: 'budget' });
    if (hasChanged) await this.#tellOfOsds(key, cluster, before, now);
    if (now) this.#seen.set(id, now);
    else this.#seen.delete(id);
    await kube.setStatus(OsdCluster, cluster, {
      fsid: now?.map.fsid ?? cluster.status.fsid,
      ceph: now?.summary ?? { health: 'Unknown', error: failure },
    });

    const busy = now && operations.some(waitsOnCeph);
    return { againInMs: busy ? busyPollMs : idlePollMs };
  }

  async #tellOfOsds(key: Key, cluster: OsdCluster, before?: Seen, now?: Seen): Promise<void> {
    const { kube, bus } = this.#context;
    const changed = before && now && changedIds(before.map.osds, now.map.osds);
    if (changed?.size === 0) return;
    const nodes = (await kube.list(OsdNode, key.namespace, ownLabels(key.name))).filter(
      ({ status }) => !changed || status.osds?.some(({ id }) => changed.has(id)),
    );
    await Promise.all([
      ...nodes.map(({ metadata }) => bus.hint('provisioner', { ...key, kind: 'node', name: metadata.name })),
      bus.hint('provisioner', { ...key, kind: 'sets' }),
      bus.hint('provisioner', { ...key, kind: 'update' }),
      bus.hint('maintainer', key),
      // The cluster's own key is hinted only when the changes are unknown. Otherwise the provisioner's summary of the
      // cluster changes only with the status of a node or a device set.
      changed ?? bus.hint('provisioner', key),
      bus.hint('health-monitor', { ...key, kind: 'health' }),
    ]);
    const tell = ({ osd, reason }: Change): Promise<void> =>
      announce(this.#context, {
        on: [OsdCluster, cluster],
        id: `${cluster.metadata.uid}/${osd.uuid}/${now?.map.epoch}/${reason}`,
        subject: 'osd',
        reason,
        warning: reason === 'Down',
        cluster: key.name,
        osd: osd.id,
        uuid: osd.uuid,
        message: `osd.${osd.id} is ${reason.toLowerCase()} as of epoch ${now?.map.epoch}.`,
      });
    const changes = before && now ? changesBetween(before.map.osds, now.map.osds) : [];
    for (let at = 0; at < changes.length; at += toldAtOnce)
      await Promise.all(changes.slice(at, at + toldAtOnce).map(tell));
  }
}

/** Asks Ceph for its status, which is cheap. The costly OSD map and versions are fetched only in a new epoch. */
async function look(ceph: Ceph, before: Seen | undefined): Promise<Seen> {
  const { health, checks, epoch, pgStates } = await ceph.status();
  const map = before?.map.epoch === epoch ? before.map : await ceph.osdMap('recent');
  const same = before?.map === map ? before : undefined;
  const { osds } = map;
  const some = (which: CephOsd[]): number[] => which.slice(0, 50).map(({ id }) => id);
  return {
    epoch,
    map,
    whole: pgStates.every(({ state_name }) => hasEveryCopy(state_name)),
    stuck: pgStates.some(({ state_name }) => blocksRecovery(state_name)),
    pgs: JSON.stringify(pgStates),
    summary: {
      health,
      checks,
      osds: osds.length,
      down: some(osds.filter(({ up }) => !up)),
      out: some(osds.filter((osd) => !osd.in)),
      pgsClean: pgStates.every(({ state_name }) => isClean(state_name)),
      versions: same?.summary?.versions ?? (await ceph.osdVersions()),
    },
  };
}
