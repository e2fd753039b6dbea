import { blocklistEntriesOf, type Fence, type Hold, type Writer } from '@spirula/api';
import { addressOf, imageSpec, isOneClient } from '@spirula/ceph';
import { couldBeMapping } from '../clients/volumes.ts';
import { type Node, podName } from '../kinds.ts';
import { type Facts, hasRebooted } from './facts.ts';
import type { Tenant, WatchedVolume } from './tenants.ts';

// A volume moves only when its own writer is known and fenced. That an address of the node is fenced proves nothing,
// since a client may reach Ceph from any other.

/** Returns the clients to fence, which are those recorded in the node's present boot and for no other node. */
export function writersToFence(node: Node, { recordedClients, tenants }: Facts): Writer[] {
  const own = recordedClients.filter((one) => one.node === node.metadata.name);
  const others = new Set(recordedClients.filter((one) => !own.includes(one)).map(({ client }) => client));
  const watchers = tenants.flatMap(({ images }) => images.flatMap((image) => image.watchers ?? []));
  return own
    .filter(
      ({ bootId, client }) => bootId === node.status.nodeInfo.bootID && isOneClient(client) && !others.has(client),
    )
    .map(({ volume, client, kernel, pods }) => {
      // rbd-nbd may have been restarted since, with a new nonce. Its record counts only while Ceph still lists the
      // client.
      const isCurrent = kernel || watchers.some((watcher) => watcher.client === client);
      return { volume, client, kernel, pods: isCurrent ? pods : [] };
    });
}

/** Returns a clause that says why the node may still be able to write to a volume, if there is a reason. */
function doubtAbout(image: WatchedVolume, fence: Fence, facts: Facts): string | undefined {
  const { evacuation, tenants, recordedClients } = facts;
  const { node } = evacuation.spec;
  const { name, location, watchers } = image;
  if (location.in === 'unknown') return `the image of ${name} could not be looked at: ${location.why}`;
  if (location.in !== 'thisCluster' || image.access === 'readOnly') return undefined;
  if (!watchers) return `Ceph has no image ${imageSpec(location.image)}, which ${name} names`;

  const writer = fence.writers?.find(({ volume }) => volume === name);
  if (!writer) return `no client of ${name} was recorded while ${node} was alive`;
  if (writer.pods.length === 0) return `${name} is mapped by rbd-nbd, whose recorded client Ceph no longer shows`;
  const users = tenants.filter(({ volumes }) => volumes.includes(name));
  if (users.some(({ pod }) => !writer.pods.includes(pod.metadata.uid)))
    return `a pod came to use ${name} after its client was recorded, so it may have another`;
  if (evacuation.status.phase !== undefined && hasRebooted(facts))
    return `${node} has rebooted since the client of ${name} was recorded`;

  const fenced = blocklistEntriesOf(fence);
  const isAccountedFor = (client: string): boolean =>
    fenced.includes(client) ||
    fenced.includes(addressOf(client) ?? '') ||
    recordedClients.some((one) => one.node !== node && one.client === client);
  const stranger = watchers.find((watcher) => couldBeMapping(image, watcher) && !isAccountedFor(watcher.client));
  return stranger && `${name} is also open at ${stranger.client}, which is neither fenced nor known as another node's`;
}

/** Returns the reason why a pod must stay on the node, or undefined if the fence stops every write of the pod. */
export function holdOn({ pod, images, unfenceable }: Tenant, fence: Fence, facts: Facts): Hold | undefined {
  const why = unfenceable ?? images.map((image) => doubtAbout(image, fence, facts)).find(Boolean);
  return why === undefined ? undefined : { pod: podName(pod), why };
}
