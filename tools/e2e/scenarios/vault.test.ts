import { annotations, type OsdRecord, osdSelector, recordOf, rookKeyName, reconcileStatusOf } from '@spirula/api';
import { Claim, Pod } from '@spirula/kube';
import {
  addVolume,
  apply,
  callVault,
  sealVault,
  startVault,
  unsealVault,
  until,
  untilReconciled,
  vaultAddress,
  runOnNode,
} from '@spirula/lab';
import { afterAll, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { lostBlocks } from '../src/csi-writer.ts';
import { shell } from '../src/disks.ts';
import { mixedCluster } from '../src/mixed-cluster.ts';
import { changeRook, encryptedSet, patchRook, patiently, rookTimeoutMs, untilAllUp } from '../src/rook.ts';
import {
  boots,
  cephOsd,
  changeMain,
  clusterNamed,
  kube,
  kubectl,
  must,
  namespace,
  requestReplace,
  succeed,
  untilClean,
  untilOperation,
  untilPhase,
  untilReady,
} from '../src/world.ts';

// A portable OSD whose key the real Rook has put in a real Vault.

vi.setConfig({ testTimeout: rookTimeoutMs });
afterAll(unsealVault);

const [set, node] = ['vaulted', 'n3'];
const storageClassDeviceSets = [encryptedSet(set, { portable: true })];

async function adopted(): Promise<OsdRecord> {
  return must((await kube.list(Claim, namespace)).flatMap((claim) => recordOf(claim) ?? [])[0], 'OSD on a claim');
}

async function keyInVault(): Promise<string | undefined> {
  const name = must((await adopted()).vaultKey, 'key in Vault');
  const Reply = z.object({ data: z.object({ data: z.record(z.string(), z.string()) }) }).optional();
  return Reply.parse(await callVault('GET', `rook/data/${name}`))?.data.data[name];
}

const opens = (volume: string, key = ''): Promise<boolean> =>
  runOnNode(node, ['cryptsetup', 'open', '--test-passphrase', '--key-file=-', `/dev/volumes/${volume}`], key).then(
    () => true,
    () => false,
  );
const openMappings = (): Promise<string> =>
  shell(node, 'grep -l ^CRYPT /sys/block/dm-*/dm/uuid; ls /dev/mapper | grep -e dmcrypt -e spirula || true').catch(
    () => '',
  );

async function restart({ id }: OsdRecord): Promise<void> {
  const last = (await boots()).get(id);
  const [pod] = await kube.list(Pod, namespace, osdSelector('main', id));
  await kubectl('delete', 'pod', must(pod, 'pod').metadata.name);
  await until(`osd.${id} to boot`, async () => (await boots()).get(id) !== last, { everyMs: 1000 });
  await untilClean();
}

test('Rook makes it, and it is adopted only while Vault gives its key', async () => {
  await mixedCluster();
  await Promise.all([startVault(), addVolume(node, 'first', set, 6)]);
  await callVault('POST', 'sys/mounts/rook', { type: 'kv', options: { version: '2' } });
  // The policy is the one that Rook's manual asks for.
  const policy =
    'path "rook/*" { capabilities = ["create", "read", "update", "delete", "list"] }\npath "sys/mounts" { capabilities = ["read"] }';
  await callVault('PUT', 'sys/policies/acl/rook', { policy });
  const { auth } = z
    .object({ auth: z.object({ client_token: z.string() }) })
    .parse(await callVault('POST', 'auth/token/create', { policies: ['rook'] }));
  await apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'vault-token', namespace },
    stringData: { token: auth.client_token },
  });
  const connectionDetails = {
    KMS_PROVIDER: 'vault',
    VAULT_ADDR: vaultAddress,
    VAULT_BACKEND_PATH: 'rook',
    VAULT_SECRET_ENGINE: 'kv',
  };
  await changeRook({
    security: { kms: { connectionDetails, tokenSecretName: 'vault-token' } },
    storage: { storageClassDeviceSets },
  });
  await untilAllUp(4);
  await untilClean();

  await patchRook({ storage: { storageClassDeviceSets: null } });
  await changeMain({ storage: { storageClassDeviceSets } });
  await sealVault();
  const before = await boots();
  await succeed('adopt', '--device-set', set, '--yes', '--wait=none').catch(() => '');
  await expect.poll(() => succeed('status'), { timeout: 180_000, interval: 5000 }).toContain('Vault is sealed');
  expect(await boots()).toEqual(before);
  await unsealVault();
  await patiently('adopt', '--device-set', set, '--yes');
  await untilReady('main', 3);
  const osd = await adopted();
  expect(osd.vaultKey).toBe(rookKeyName(must(osd.claims, 'claims').data));
  expect(await kubectl('get', 'secrets', '-o=name')).not.toMatch(/luks|encryption-key/);
});

test('it leaves no mapping on its node when it stops, and starts again with the key from Vault', async () => {
  const { id } = await adopted();
  expect(await openMappings()).not.toBe('');
  await succeed('pause', `osd.${id}`);
  await kubectl('scale', 'deployment', `spirula-main-osd-${id}`, '--replicas=0');
  await expect.poll(openMappings, { timeout: 60_000 }).toBe('');
  await succeed('resume', `osd.${id}`);
  await untilAllUp(4);
  await untilClean();
});

test('its key is rotated, and it restarts with the new one', async () => {
  const old = await keyInVault();
  const minute = new Date(Date.now() - 60_000);
  await changeMain({
    security: { keyRotation: { enabled: true, schedule: `${minute.getUTCMinutes()} ${minute.getUTCHours()} * * *` } },
  });
  await until(
    'the rotation',
    async () =>
      (await kube.list(Claim, namespace)).some(({ metadata }) => annotations.keyRotatedAt in metadata.annotations),
    { everyMs: 1000 },
  );
  expect([await opens('first', old), await opens('first', await keyInVault())]).toEqual([false, true]);
  expect(await callVault('GET', `rook/metadata/${(await adopted()).vaultKey}-rotation`)).toBeUndefined();
  await restart(await adopted());
});

test('its replacement destroys nothing while Vault is sealed, says why, and then gives it a new key', async () => {
  const [{ id, uuid }, old] = [await adopted(), await keyInVault()];
  await addVolume(node, 'second', set, 6);
  await sealVault();
  const name = await requestReplace(id);
  const { status } = await untilOperation(
    name,
    'waiting for Vault',
    ({ waiting }) => waiting?.reason === 'CloseFailed',
  );
  expect(reconcileStatusOf(status)).toMatchObject({
    state: 'Stalled',
    message: expect.stringContaining('Vault is sealed'),
    next: expect.stringContaining('Unseal Vault'),
  });
  expect(await succeed('status')).toContain('Vault is sealed');
  expect(await cephOsd(id)).toMatchObject({ uuid, destroyed: false });

  await unsealVault();
  await untilPhase(name, 'Completed');
  await untilReady('main', 3);
  expect((await adopted()).uuid).not.toBe(uuid);
  const key = await keyInVault();
  expect([key === old, await opens('second', key)]).toEqual([false, true]);
  expect(await kubectl('get', 'secrets', '-o=name')).not.toMatch(/luks|encryption-key/);
  await untilClean();
  expect((await clusterNamed('main')).status.warnings).toEqual([]);
  await untilReconciled();
  expect(await lostBlocks()).toBe(0);
});
