import type { CephSource } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import { expect, test } from 'vitest';
import { credentialsFor, monHostOf } from '../src/credentials.ts';

function find(objects: Record<string, object>, source: CephSource = { rookCluster: 'rook' }): Promise<object> {
  const get = (_kind: unknown, _namespace: string, name: string): Promise<unknown> =>
    Promise.resolve(objects[name] && { data: objects[name] });
  return credentialsFor({ get } as Pick<Kube, 'get'>, 'ns', source);
}

const endpoints = { 'rook-ceph-mon-endpoints': { data: 'b=192.0.2.2:3300,a=192.0.2.1:6789' } };
const monHost = '[v2:192.0.2.1:3300,v1:192.0.2.1:6789],[v2:192.0.2.2:3300]';

test.each([
  ['current', { 'rook-ceph-mon': { 'ceph-username': 'client.x', 'ceph-secret': 'k' } }, 'client.x'],
  ['old', { 'rook-ceph-mon': { 'admin-secret': 'k' } }, 'client.admin'],
  [
    'external',
    {
      'rook-ceph-mon': { 'ceph-secret': 'admin-secret' },
      'rook-ceph-operator-creds': { userID: 'ops', userKey: 'k\n' },
    },
    'client.ops',
  ],
])("reads a Rook cluster's %s objects", async (_, secrets, user) => {
  expect(await find({ ...endpoints, ...secrets })).toEqual({ monHost, user, key: 'k' });
});

test('says which object or key is missing', async () => {
  await expect(find(endpoints)).rejects.toThrow('There is no Secret rook-ceph-mon in ns');
  await expect(find({ mine: { userID: 'a' } }, { monitors: ['mon'], secretName: 'mine' })).rejects.toThrow(
    'Secret mine in ns needs the key userKey',
  );
});

test('IPv6 addresses, names and other ports', () => {
  expect(monHostOf(['[fd00::1]:3300', 'mon.example:6789', '192.0.2.1:7000'])).toBe(
    '192.0.2.1:7000,[v2:[fd00::1]:3300],mon.example:6789',
  );
});
