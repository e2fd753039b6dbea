import { isFinal, OsdCluster, OsdNode, OsdOperation, type OsdClusterStatus } from '@spirula/api';
import { type Key, keyText, type Outcome } from '@spirula/bus';
import { type Ceph, type CephOsd, Connections, isClean } from '@spirula/ceph';
import { messageOf } from '@spirula/runtime';
import { announce, type Context } from '@spirula/service';
import { changedIds, changesBetween } from './changes.ts';

const busyPollMs = 200;
const idlePollMs = 2000;

/** Waits that end in Kubernetes or with a person. The change of the operation then brings the next poll at once. */
const otherWaits = ['Paused', 'PodRunning', 'MappingsOpen', 'CloseFailed', 'Wiping', 'WipeFailed', 'Preparing'];

function waitsOnCeph({ status: { phase, waiting } }: OsdOperation): boolean {
  return phase !== 'Pending' && phase !== 'ReadyForSwap' && !otherWaits.includes(waiting?.reason ?? '');
}

/** The last answer, kept only to tell what changed. Without it everything is hinted, which is harmless. */
interface Seen {
  epoch: number;
  osds: CephOsd[];
  pgs: string;
  summary: OsdClusterStatus['ceph'];
}

export class Monitor {
  readonly #context: Context;
  readonly #connections: Connections;
  readonly #seen = new Map<string, Seen>();

  constructor(context: Context) {
    this.#context = context;
    this.#connections = new Connections(context.kube);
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
    const now = await this.#connections
      .to(cluster)
      .then(({ ceph }) => look(ceph, before))
      .catch((error: unknown) => {
        log.warn({ key: id, error: messageOf(error) }, 'Ceph does not answer');
        return undefined;
      });

    const operations = (await kube.list(OsdOperation, key.namespace)).filter(
      ({ spec, status }) => spec.cluster === key.name && !isFinal(status.phase),
    );
    if (now?.epoch !== before?.epoch || now?.pgs !== before?.pgs) {
      await Promise.all(
        operations.map(({ metadata }) => bus.hint('remover', { ...key, kind: 'operation', name: metadata.name })),
      );
    }
    if (now?.epoch !== before?.epoch) await this.#tellOfOsds(key, cluster, before, now);
    if (now) this.#seen.set(id, now);
    else this.#seen.delete(id);
    await kube.setStatus(OsdCluster, cluster, { ceph: now?.summary ?? { health: 'Unknown' } });

    const busy = now && operations.some(waitsOnCeph);
    return { againInMs: busy ? busyPollMs : idlePollMs };
  }

  async #tellOfOsds(key: Key, cluster: OsdCluster, before?: Seen, now?: Seen): Promise<void> {
    const { kube, bus } = this.#context;
    const changed = before && now && changedIds(before.osds, now.osds);
    if (changed?.size === 0) return;
    const nodes = (await kube.list(OsdNode, key.namespace)).filter(
      ({ spec, status }) => spec.cluster === key.name && (!changed || status.osds?.some(({ id }) => changed.has(id))),
    );
    await Promise.all([
      ...nodes.map(({ metadata }) => bus.hint('provisioner', { ...key, kind: 'node', name: metadata.name })),
      bus.hint('provisioner', { ...key, kind: 'sets' }),
      bus.hint('provisioner', key),
    ]);
    for (const { osd, reason } of before && now ? changesBetween(before.osds, now.osds) : []) {
      await announce(this.#context, {
        on: [OsdCluster, cluster],
        id: `${cluster.metadata.uid}/${osd.uuid}/${now?.epoch}/${reason}`,
        subject: 'osd',
        reason,
        warning: reason === 'Down',
        cluster: key.name,
        osd: osd.id,
        uuid: osd.uuid,
        message: `osd.${osd.id} is ${reason.toLowerCase()} as of epoch ${now?.epoch}.`,
      });
    }
  }
}

/** One cheap question, and the costly ones only when the OSD map has moved. */
async function look(ceph: Ceph, before: Seen | undefined): Promise<Seen> {
  const { health, epoch, pgStates } = await ceph.status();
  const same = before?.epoch === epoch ? before : undefined;
  return {
    epoch,
    osds: same?.osds ?? (await ceph.osdMap()).osds,
    pgs: JSON.stringify(pgStates),
    summary: {
      health,
      pgsClean: pgStates.every(({ state_name }) => isClean(state_name)),
      versions: same?.summary?.versions ?? (await ceph.osdVersions()),
    },
  };
}
