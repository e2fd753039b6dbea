import { digestOf, OsdCluster } from '@spirula/api';
import { type Key, keyText, type Outcome } from '@spirula/bus';
import { type Ceph, CephError } from '@spirula/ceph';
import type { Kube } from '@spirula/kube';
import type { Rescheduler } from '../context.ts';
import { fenceTaint, hasTaint, isSilent } from '../evacuation/facts.ts';
import { Attachment, Node, type Pod } from '../kinds.ts';
import { decide, knownWatcher, type Mapping, recordedClientOf, type Surroundings } from './decide.ts';
import { allRecordedClients, readRecord, type RecordName, clientsIn, writeRecord } from './records.ts';
import { asRbd, claimsOf, imagesIn, podsOn, type RbdVolume, volumesOf } from './volumes.ts';

/**
 * An unknown client is looked for again after one, two, four seconds and so on. After this many tries it is left to the
 * periodic resync.
 */
const quickTries = 8;

/** What the last reconcile of a node found out. It is only a cache: a worker without it reaches the same result. */
interface Memo {
  /** The RBD volumes to which each running pod can write, by pod uid. A running pod's volumes cannot change. */
  volumes: Map<string, RbdVolume[]>;
  /** For each volume, the `runOf` digest of its pods when Ceph last listed its watchers. */
  answered: Map<string, string>;
  /** `unknown` has the uids of the pods whose clients were unknown, and `tries` counts the retries for those pods. */
  unknown: string;
  tries: number;
}

/** Whether a pod has its volumes mapped. A container starts only when all the volumes of its pod are mapped. */
const hasMapped = (pod: Pod): boolean =>
  pod.status.phase === 'Running' && !pod.metadata.deletionTimestamp && claimsOf(pod).length > 0;

/**
 * Returns a digest of the container statuses of a mapping's pods, which changes when a container restarts. After a
 * reboot a pod is still reported as Running before its volumes are mapped, and the only watcher may then be the
 * previous boot's. So a client that was recorded at that time must be checked again once the container has started.
 */
const runOf = (mapping: Mapping, pods: Pod[]): string =>
  digestOf(
    JSON.stringify(
      pods.filter(({ metadata }) => mapping.pods.includes(metadata.uid)).map(({ status }) => status.containerStatuses),
    ),
  );

async function liveNode(kube: Kube, name: string): Promise<Node | undefined> {
  const node = await kube.get(Node, '', name);
  return node && !isSilent(node) && !hasTaint(node, fenceTaint.key) ? node : undefined;
}

async function surroundingsOf(kube: Kube, name: RecordName, mappings: Mapping[]): Promise<Surroundings> {
  const [nodes, recordedClients, attachments] = await Promise.all([
    mappings.some(({ watchers = [] }) => watchers.length > 1) ? kube.list(Node, '') : [],
    allRecordedClients(kube, name.namespace, name.cluster),
    mappings.some(({ volume }) => volume.access === 'manyNodes') ? kube.list(Attachment, '') : [],
  ]);
  return {
    nodes,
    recordedClients,
    attached: attachments.flatMap(({ spec }) => spec.source.persistentVolumeName ?? []),
  };
}

/** Records a node's RBD clients while the node is alive. Ceph is asked only about what has changed. */
export class ClientRecorder {
  readonly #memos = new Map<string, Memo>();
  /** The connections over which an image has been read. */
  readonly #able = new WeakSet<Ceph>();

  /** Updates one node's record of clients. The key's name is CLUSTER.NODE. */
  async reconcile(context: Rescheduler, key: Key): Promise<Outcome> {
    const { kube, connections, log } = context;
    const [clusterName = '', ...rest] = key.name.split('.');
    const name = { namespace: key.namespace, cluster: clusterName, node: rest.join('.') };
    const last = this.#memos.get(keyText(key));
    this.#memos.delete(keyText(key));
    const [cluster, node] = await Promise.all([
      kube.get(OsdCluster, name.namespace, name.cluster),
      liveNode(kube, name.node),
    ]);
    if (!cluster || !node) return 'done';
    const [stored, pods] = await Promise.all([readRecord(kube, name), podsOn(kube, name.node)]);
    const recorded = clientsIn(stored);

    // Errors are collected, so that a volume that cannot be read does not keep the others from being recorded.
    const errors: unknown[] = [];
    const note = (error: unknown): undefined => void errors.push(error);
    const volumes = await writableVolumes(context, cluster, pods.filter(hasMapped), last?.volumes, note);
    const mappings = mappingsOf(volumes);
    // Ceph is always asked about an rbd-nbd mapping, because rbd-nbd gets a new nonce when Ceph-CSI restarts it, and no
    // pod's status shows that.
    const asked = mappings.filter(
      (mapping) =>
        !recordedClientOf(mapping, node, recorded)?.kernel ||
        last?.answered.get(mapping.volume.name) !== runOf(mapping, pods),
    );
    for (const mapping of asked) {
      const { location } = mapping.volume;
      if (location.in !== 'thisCluster') continue;
      mapping.watchers = await (await connections.to(cluster)).ceph.watchersOf(location.image).catch(note);
    }
    const strange = asked.filter((mapping) => mapping.watchers?.length && !knownWatcher(mapping, node, recorded));
    const surroundings = strange.length > 0 ? await surroundingsOf(kube, name, strange) : undefined;
    if (surroundings && !(await isAsItWas(kube, node, strange))) return { againInMs: 100 };

    const uids = pods.map(({ metadata }) => metadata.uid);
    const recordedClients = decide({ node, pods: uids, recorded, mappings, surroundings });
    await writeRecord(kube, name, node, stored, recordedClients);

    const missing = mappings.filter((mapping) => !recordedClientOf(mapping, node, recordedClients));
    const unknown = missing.flatMap((mapping) => mapping.pods).join();
    const tries = unknown === last?.unknown ? last.tries + 1 : 0;
    const settled = mappings.filter((mapping) => mapping.watchers ?? !asked.includes(mapping));
    const answered = new Map(settled.map((mapping) => [mapping.volume.name, runOf(mapping, pods)]));
    if (volumes.size > 0) this.#memos.set(keyText(key), { volumes, answered, unknown, tries });
    await this.#renewIfRefused(context, cluster, asked, errors);
    if (errors.length > 0) throw errors[0];
    if (missing.length > 0 && tries === quickTries) {
      const about = { node: name.node, volumes: missing.map(({ volume }) => volume.name) };
      log.warn(about, 'the clients of these volumes are unknown, so an evacuation would not move their pods');
    }
    return missing.length > 0 && tries < quickTries ? { againInMs: 1000 * 2 ** tries } : 'done';
  }

  /**
   * Drops a connection that fails and has never read an image. A connection keeps the capabilities that its key had
   * when it connected, and after an upgrade the provisioner may extend them later. The OSDs do not refuse a key that
   * has no OSD capabilities: its requests time out.
   */
  async #renewIfRefused(
    { connections }: Rescheduler,
    cluster: OsdCluster,
    asked: Mapping[],
    errors: unknown[],
  ): Promise<void> {
    const answered = asked.some(({ watchers }) => watchers);
    if (!answered && !errors.some((error) => error instanceof CephError)) return;
    const { ceph } = await connections.to(cluster);
    if (answered) this.#able.add(ceph);
    else if (!this.#able.has(ceph)) connections.forget(cluster.metadata.namespace, cluster.metadata.name);
  }
}

async function writableVolumes(
  { kube, connections }: Rescheduler,
  cluster: OsdCluster,
  pods: Pod[],
  known: Memo['volumes'] | undefined,
  note: (error: unknown) => undefined,
): Promise<Memo['volumes']> {
  const volumes: Memo['volumes'] = new Map();
  let images: ReturnType<typeof imagesIn> | undefined;
  const read = async (pod: Pod): Promise<RbdVolume[]> => {
    const found: RbdVolume[] = [];
    for (const volume of await volumesOf(kube, pod)) {
      if (!volume?.spec.csi) continue;
      images ??= imagesIn(kube, cluster.metadata.namespace, await connections.to(cluster));
      const rbd = await asRbd(images, volume);
      if (rbd && rbd.access !== 'readOnly' && rbd.location.in !== 'anotherCluster') found.push(rbd);
    }
    return found;
  };
  for (const pod of pods) {
    const before = known?.get(pod.metadata.uid);
    const found = before?.every(({ location }) => location.in !== 'unknown') ? before : await read(pod).catch(note);
    if (found) volumes.set(pod.metadata.uid, found);
  }
  return volumes;
}

function mappingsOf(volumes: Memo['volumes']): Mapping[] {
  const mappings = new Map<string, Mapping>();
  for (const [pod, used] of volumes)
    for (const volume of used)
      mappings.set(volume.name, { volume, pods: [...(mappings.get(volume.name)?.pods ?? []), pod] });
  return [...mappings.values()];
}

/**
 * Whether the node is still alive in the same boot, and still runs the mappings' pods. If a pod left while Ceph was
 * being asked, the watcher could belong to the node to which its volume went.
 */
async function isAsItWas(kube: Kube, { metadata, status }: Node, mappings: Mapping[]): Promise<boolean> {
  const [node, pods] = await Promise.all([liveNode(kube, metadata.name), podsOn(kube, metadata.name)]);
  const running = pods.filter(hasMapped).map((pod) => pod.metadata.uid);
  return (
    node?.status.nodeInfo.bootID === status.nodeInfo.bootID &&
    mappings.every((mapping) => mapping.pods.every((pod) => running.includes(pod)))
  );
}
