import { BlockList, isIP, SocketAddress } from 'node:net';
import type { Refusal } from '@spirula/api';
import type { Node } from '../kinds.ts';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

/** As Ceph prints it. IPv6 has many ways to write one address. */
const canonical = (address: string): string => new SocketAddress({ address, family: familyOf(address) }).address;

export function addressesOf({ status }: Node, types = ['InternalIP', 'ExternalIP']): string[] {
  return status.addresses
    .filter(({ type, address }) => types.includes(type) && isIP(address) !== 0)
    .map(({ address }) => canonical(address));
}

/** Another node that has one of these addresses. */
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

function isWithin(address: string, networks: string[]): boolean {
  const ranges = new BlockList();
  for (const [base = '', bits] of networks.map((network) => network.split('/')))
    if (isIP(base) !== 0 && bits !== undefined) ranges.addSubnet(base, Number(bits), familyOf(base));
  return ranges.check(address, familyOf(address));
}

/**
 * The addresses to fence: single ones, and the node's alone. Its pod range is left out, because some network plugins
 * ignore it and give those addresses to pods on other nodes.
 */
export function fenceFor(node: Node, nodes: Node[], given: string[], publicNetworks: string[]): string[] | Refusal {
  const { name } = node.metadata;
  const needed = [...addressesOf(node, ['InternalIP']), ...given.map(canonical)];
  const sharer = sharerOf(needed, name, nodes);
  if (sharer)
    return {
      reason: 'SharedAddress',
      message: `${sharer.node} also has the address ${sharer.address}, and would be fenced too.`,
    };
  // Nodes behind one gateway may all report its address.
  const external = addressesOf(node, ['ExternalIP']).filter((address) => !sharerOf([address], name, nodes));
  const addresses = [...new Set([...needed, ...external])];
  const fix = 'Give the address from which it reaches Ceph with --address.';
  if (addresses.length === 0) return { reason: 'AddressUnknown', message: `The Node ${name} lists no address. ${fix}` };
  if (given.length > 0 || publicNetworks.length === 0 || addresses.some((one) => isWithin(one, publicNetworks)))
    return addresses;
  const message = `No address of ${name} (${addresses.join(', ')}) is in Ceph's public network ${publicNetworks.join(', ')}, so the fence might miss. ${fix}`;
  return { reason: 'AddressUnknown', message };
}
