import { isIP, SocketAddress } from 'node:net';
import type { Refusal } from '@spirula/api';
import { addressOf } from '@spirula/ceph';
import type { Node } from '../kinds.ts';
import type { Facts } from './facts.ts';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

/** Formats an IP address as Ceph prints it, since IPv6 has many ways to write one address. */
const canonical = (address: string): string => new SocketAddress({ address, family: familyOf(address) }).address;

export function addressesOf({ status }: Node): string[] {
  return status.addresses
    .filter(({ type, address }) => ['InternalIP', 'ExternalIP'].includes(type) && isIP(address) !== 0)
    .map(({ address }) => canonical(address));
}

/** Finds a node other than `name` that has one of these addresses. */
export function sharerOf(
  addresses: string[],
  name: string,
  nodes: Node[],
): { node: string; address: string } | undefined {
  for (const node of nodes.filter(({ metadata }) => metadata.name !== name)) {
    const address = addressesOf(node).find((one) => addresses.includes(one));
    if (address !== undefined) return { node: node.metadata.name, address };
  }
  return undefined;
}

/**
 * Returns the IP addresses to blocklist whole: the addresses that the Node lists or a person gave, unless another node
 * is known to use them. An address that only Ceph has seen is never included, because it may be a gateway's, through
 * which the node that takes over a volume will connect too. The pod CIDR is not included either, because some network
 * plugins give its addresses to pods on other nodes.
 */
export function addressesToFence(
  node: Node,
  {
    evacuation,
    nodes,
    recordedClients,
    ownAddress,
  }: Pick<Facts, 'evacuation' | 'nodes' | 'recordedClients' | 'ownAddress'>,
): string[] | Refusal {
  const { name } = node.metadata;
  const otherUserOf = (address: string): string | undefined =>
    sharerOf([address], name, nodes)?.node ??
    recordedClients.find((one) => one.node !== name && addressOf(one.client) === address)?.node ??
    (address === ownAddress ? "Spirula's rescheduler" : undefined);
  const given = (evacuation.spec.addresses ?? []).map(canonical);
  const shared = given.find(otherUserOf);
  if (shared !== undefined)
    return {
      reason: 'SharedAddress',
      message: `${otherUserOf(shared)} also uses the address ${shared}, and would be fenced too. Leave it out: the clients of ${name} are fenced by address and nonce.`,
    };
  return [...new Set([...addressesOf(node).filter((address) => !otherUserOf(address)), ...given])];
}
