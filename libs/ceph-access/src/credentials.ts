import { type CephSource, rookEndpoints, type StringMap } from '@spirula/api';
import type { Credentials } from '@spirula/ceph';
import { ConfigMap, type Kube, Secret } from '@spirula/kube';

type Reader = Pick<Kube, 'get'>;

async function read(
  kube: Reader,
  kind: typeof Secret,
  namespace: string,
  name: string,
): Promise<(...keys: string[]) => string> {
  const data: StringMap | undefined = (await kube.get(kind, namespace, name))?.data;
  if (!data) throw new Error(`There is no ${kind.kind} ${name} in ${namespace}, so Ceph cannot be reached`);
  return (...keys) => {
    const value = keys.map((key) => data[key]?.trim()).find(Boolean);
    if (value === undefined) throw new Error(`${kind.kind} ${name} in ${namespace} needs the key ${keys[0]}`);
    return value;
  };
}

/** Returns the value of mon_host, from the spec's monitors or else from Rook's ConfigMap of monitor endpoints. */
export async function monitorsFor(kube: Reader, namespace: string, source: CephSource): Promise<string> {
  if (source.monitors) return monHostOf(source.monitors);
  const endpoints = await read(kube, ConfigMap, namespace, rookEndpoints);
  return monHostOf(
    endpoints('data')
      .split(',')
      .map((entry) => entry.slice(entry.indexOf('=') + 1)),
  );
}

/**
 * Reads credentials from a Secret that has userID and userKey. The monitors are `monitors` if given, or else Rook's.
 */
export async function credentialsIn(
  kube: Reader,
  namespace: string,
  secret: string,
  monitors?: string[],
): Promise<Credentials> {
  const monHost = await monitorsFor(kube, namespace, { monitors });
  const value = await read(kube, Secret, namespace, secret);
  return { monHost, user: clientName(value('userID')), key: value('userKey') };
}

/** Finds the monitors and a key, in a Rook cluster's own objects or where the spec says. */
export async function credentialsFor(kube: Reader, namespace: string, source: CephSource): Promise<Credentials> {
  if (source.monitors) return credentialsIn(kube, namespace, source.secretName ?? '', source.monitors);

  const secret = await read(kube, Secret, namespace, 'rook-ceph-mon');
  const key = secret('ceph-secret', 'admin-secret');
  // Rook writes this placeholder for an external cluster, whose real key is kept in another Secret.
  if (key === 'admin-secret') return credentialsIn(kube, namespace, 'rook-ceph-operator-creds');
  const monHost = await monitorsFor(kube, namespace, source);
  try {
    return { monHost, user: clientName(secret('ceph-username')), key };
  } catch {
    // The Secret of an old Rook cluster names no user.
    return { monHost, user: 'client.admin', key };
  }
}

const clientName = (user: string): string => (user.startsWith('client.') ? user : `client.${user}`);

/** Formats monitor addresses as mon_host. They are sorted, because Rook's order changes from one write to the next. */
export function monHostOf(addresses: string[]): string {
  const entryFor = (address: string): string => {
    const [, host, port] = /^(\[[0-9a-f:.]+\]|[\w.-]+):(3300|6789)$/i.exec(address) ?? [];
    // Ceph resolves host names, and probes other ports, only if the address has no v1: or v2: prefix.
    if (host === undefined || !/^(\[|[\d.]+$)/.test(host)) return address;
    return port === '3300' ? `[v2:${host}:3300]` : `[v2:${host}:3300,v1:${host}:6789]`;
  };
  return addresses
    .map((address) => entryFor(address.trim()))
    .toSorted()
    .join(',');
}
