import { attachmentsOf, nextRotation, readSettings } from '../src/index.ts';
import { expect, test } from 'vitest';

const kms = (connectionDetails: object, tokenSecretName?: string): object => ({
  kms: { connectionDetails, tokenSecretName },
});
const vault = { KMS_PROVIDER: 'vault', VAULT_ADDR: 'https://vault:8200\n' };

test('each part of security is inherited alone', () => {
  const rook = { security: { ...kms(vault, 'token'), keyRotation: { enabled: true } } };
  expect(readSettings({}, { rook }).security).toMatchObject({
    keyRotation: '@weekly',
    vault: { access: { address: 'https://vault:8200', backendPath: 'secret' } },
  });
  expect(readSettings({ security: { kms: {} } }, { rook }).security).toEqual({
    keyGeneration: 0,
    keyRotation: '@weekly',
  });
});

test.each([
  [kms({ KMS_PROVIDER: 'kmip' }), 'only vault'],
  [kms({ ...vault, VAULT_ADDR: 'vault:8200' }, 'token'), 'must be a URL'],
  [kms(vault), 'Set tokenSecretName'],
  [{ keyRotation: { enabled: true, schedule: '@every 1h' } }, 'not a schedule'],
])('%j is a warning, and stops nothing else', (security, message) => {
  const { errors, warnings } = readSettings({}, { rook: { security } });
  expect(errors).toEqual([]);
  expect(warnings).toContainEqual(expect.objectContaining({ message: expect.stringContaining(message) }));
});

test.each([
  ['@weekly', '2026-01-04T00:00:00.000Z'],
  ['30 2 * * *', '2026-01-01T02:30:00.000Z'],
  ['CRON_TZ=Asia/Tokyo 0 12 * * *', '2026-01-01T03:00:00.000Z'],
])('after the new year, the schedule %s next comes round at %s', (schedule, next) => {
  expect(nextRotation(schedule, new Date('2026-01-01T00:00:00Z'))?.toISOString()).toBe(next);
});

test('only OSDs join the cluster network, and each way of naming a network is read', () => {
  const selectors = { public: 'nets/front@eth1', cluster: '{"name": "back", "mac": "02:00:00:00:00:01"}' };
  const { network, errors } = readSettings({ network: { provider: 'multus', selectors } });
  const front = { name: 'front', namespace: 'nets', interface: 'eth1' };
  expect(errors).toEqual([]);
  expect(attachmentsOf(network, 'osd')).toEqual([front, { name: 'back', mac: '02:00:00:00:00:01' }]);
  expect(attachmentsOf(network, 'prepareosd')).toEqual([front]);
});

test.each([[undefined], [{ public: 'a, b' }], [{ public: '[{"name":"a"},{"name":"b"}]' }]])(
  'multus with the selectors %j is an error',
  (selectors) => {
    expect(readSettings({ network: { provider: 'multus', selectors } }).errors).toMatchObject([
      { path: expect.stringContaining('network.selectors') },
    ]);
  },
);

test('a word that every JavaScript object has as a property is no more a flag than any other', () => {
  const messages = (useAllNodes: string): string => JSON.stringify(readSettings({ storage: { useAllNodes } }).errors);
  expect(messages('constructor')).toBe(messages('perhaps').replaceAll('perhaps', 'constructor'));
});

test("an OsdCluster whose own cephx settings lag behind Rook's rotation is warned", () => {
  const at = (keyGeneration: number): Record<string, unknown> => ({
    security: { cephx: { daemon: { keyRotationPolicy: 'KeyGeneration', keyGeneration } } },
  });
  const warned = (own: object): string[] =>
    readSettings({ ...own, storage: { useAllNodes: true, useAllDevices: true } }, { rook: at(3) }).warnings.map(
      ({ path }) => path,
    );
  expect([{}, at(3), at(2)].map(warned)).toEqual([[], [], ['spec.security.cephx']]);
});
