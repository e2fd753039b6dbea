import { addressOf, isOneClient, type Watcher } from '@spirula/ceph';
import { addressesOf } from '../evacuation/addresses.ts';
import type { Node } from '../kinds.ts';
import type { RecordedClient } from './records.ts';
import { couldBeMapping, type RbdVolume } from './volumes.ts';

/** A volume that a node has mapped for writing, since pods that use it run there. */
export interface Mapping {
  volume: RbdVolume;
  /** The uids of the pods that use the volume. */
  pods: string[];
  /** The image's watchers. This is undefined unless Ceph was asked and answered. */
  watchers?: Watcher[];
}

/**
 * The facts that distinguish one node's RBD client from another's. They are read only when a watcher is not yet known
 * to be this node's.
 */
export interface Surroundings {
  nodes: Node[];
  recordedClients: RecordedClient[];
  /** The PersistentVolume name of each VolumeAttachment. */
  attached: string[];
}

export interface Facts {
  node: Node;
  /** The uids of the node's pods, in any state. */
  pods: string[];
  recorded: RecordedClient[];
  mappings: Mapping[];
  surroundings?: Surroundings;
}

const bootOf = ({ status }: Node): string => status.nodeInfo.bootID;

/**
 * Returns the recorded client that is still valid for a mapping. The kubelet unmaps a volume only when no pod needs
 * it, and the kernel's client keeps its nonce for as long as it maps anything, even across lost connections. So a
 * record is valid until the node reboots or other pods use the volume.
 */
export function recordedClientOf(
  { volume, pods }: Mapping,
  node: Node,
  recorded: RecordedClient[],
): RecordedClient | undefined {
  return recorded.find(
    (one) => one.volume === volume.name && one.bootId === bootOf(node) && pods.every((pod) => one.pods.includes(pod)),
  );
}

const mappersOf = ({ volume, watchers = [] }: Mapping): Watcher[] =>
  watchers.filter((watcher) => couldBeMapping(volume, watcher) && isOneClient(watcher.client));

/**
 * Returns the watcher that is already recorded as this node's client. The kernel shares one client among the images of
 * a cluster, so most watchers are known from another volume. rbd-nbd has a client for each image, and looks like any
 * other program: a watcher that was recorded as an image's only watcher may be rbd-mirror, seen while rbd-nbd was
 * restarting. So such a watcher counts as known only while it remains the only one.
 */
export function knownWatcher(mapping: Mapping, node: Node, recorded: RecordedClient[]): Watcher | undefined {
  const mappers = mappersOf(mapping);
  const own = recorded.filter(({ bootId }) => bootId === bootOf(node));
  return mappers.find(({ client, kernel }) =>
    own.some(
      (one) => one.client === client && (kernel || (one.volume === mapping.volume.name && mappers.length === 1)),
    ),
  );
}

/** Returns the image's watcher that is this node's client. It never guesses, as that could fence a healthy node. */
function identify(mapping: Mapping, { node, recorded, surroundings }: Facts): Watcher | undefined {
  const known = knownWatcher(mapping, node, recorded);
  if (known || !surroundings) return known;
  const { volume } = mapping;
  const { nodes, recordedClients, attached } = surroundings;
  const mapped = [...new Map(mappersOf(mapping).map((watcher) => [watcher.client, watcher])).values()];
  // The image has fewer watchers than VolumeAttachments, and the missing watcher may be this node's.
  if (volume.access === 'manyNodes' && mapped.length < attached.filter((name) => name === volume.name).length)
    return undefined;
  // `taken` has the clients that cannot be this mapping's: other nodes' clients, this node's clients from before a
  // reboot, whose watches linger, and the clients of this node's other programs.
  const isInQuestion = (one: RecordedClient): boolean =>
    one.node === node.metadata.name && one.bootId === bootOf(node) && one.volume === volume.name;
  const taken = new Set([...recordedClients, ...recorded].flatMap((one) => (isInQuestion(one) ? [] : one.client)));
  const candidates = mapped.filter(({ client }) => !taken.has(client));
  if (candidates.length === 1) return candidates[0];

  // Addresses distinguish the candidates only if there is no NAT. That is taken to be so when each candidate has the
  // address of a different Node.
  const owners = candidates.map(({ client }) => {
    const [owner, second] = nodes.filter((one) => addressesOf(one).includes(addressOf(client) ?? ''));
    return second ? undefined : owner?.metadata.name;
  });
  if (owners.includes(undefined) || new Set(owners).size < owners.length) return undefined;
  return candidates[owners.indexOf(node.metadata.name)];
}

/** Returns the clients that the node's record of clients should hold. */
export function decide(facts: Facts): RecordedClient[] {
  const { node, pods, recorded, mappings } = facts;
  const seen = mappings.flatMap((mapping): RecordedClient[] => {
    const watcher = mapping.watchers && identify(mapping, facts);
    if (!watcher) return [];
    const where = { node: node.metadata.name, bootId: bootOf(node) };
    return [{ volume: mapping.volume.name, ...watcher, pods: mapping.pods.toSorted(), ...where }];
  });
  const isInDoubt = ({ volume, kernel }: RecordedClient): boolean =>
    !kernel && mappings.some((mapping) => mapping.volume.name === volume && mappersOf(mapping).length > 1);
  const kept = recorded.filter(
    (old) =>
      !seen.some(({ volume }) => volume === old.volume) &&
      !isInDoubt(old) &&
      old.pods.some((pod) => pods.includes(pod)),
  );
  return [...kept, ...seen];
}
