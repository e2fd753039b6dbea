import { luksKeyField, luksKeyName, type OsdRecord } from '@spirula/api';
import { Claim, Secret } from '@spirula/kube';
import { addVolume, runOnNode } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { shell } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { joinSide, onSide, removeSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { kube, kubectl, must, namespace, spirula, untilClean, untilReady } from '../src/world.ts';

// A device set of two encrypted, portable OSDs. Each test goes on from the one before.

let client: Client;
const claim = { storageClassName: 'data', volumeMode: 'Block', resources: { requests: { storage: '6Gi' } } };
const set = {
  name: 'set',
  encrypted: true,
  portable: true,
  volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
};
const applySet = (count: number): Promise<void> => joinSide({ storageClassDeviceSets: [{ ...set, count }] });

async function member(index: number): Promise<OsdRecord & { claim: string; volume: string }> {
  const name = `${side}.set.data.${index}`;
  const osd = must(
    (await sideOsds()).find(({ claims }) => claims?.data === name),
    name,
  );
  const volume = await kubectl('get', 'pvc', name, '-o', 'jsonpath={.spec.volumeName}');
  return { ...osd, claim: name, volume: `/dev/volumes/${volume}` };
}

const keyOf = async (name: string): Promise<string | undefined> =>
  (await kube.get(Secret, namespace, luksKeyName(name)))?.data[luksKeyField];

beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  for (const name of ['v0', 'v1']) await addVolume(sideNode, name, 'data', 6);
  await applySet(2);
  await untilReady(side, 2);
  await untilClean();
});
afterAll(async () => {
  await removeSide();
  await kubectl('delete', 'persistentvolumes', '--all');
});

test('an OSD gets a new claim, volume and key under its id', async () => {
  const old = await member(0);
  const key = await keyOf(old.claim);
  const outcome = await underLoad(client, async () => {
    expect(await onSide('replace', `osd.${old.id}`, '--yes', '--wait', 'swap')).toContain('needs a volume');
    await addVolume(sideNode, 'v2', 'data', 6);
    await onSide('replace', `osd.${old.id}`, '--follow');
  });
  expect(outcome).toEqual(sound);
  expect(await member(0)).toMatchObject({
    id: old.id,
    location: old.location,
    encrypted: true,
    volume: '/dev/volumes/v2',
  });
  expect([undefined, key]).not.toContain(await keyOf(old.claim));
});

test('a set loses only its surplus, which is wiped and whose claim and key are deleted', async () => {
  const [kept, surplus] = [await member(0), await member(1)];
  expect(await spirula('remove', `osd.${kept.id}`, '--yes', '--cluster', side)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Lower its count first'),
  });
  await applySet(1);
  expect(await underLoad(client, () => onSide('remove', '--device-set', 'set', '--yes'))).toEqual(sound);
  await untilReady(side, 1);
  expect((await sideOsds()).map(({ uuid }) => uuid)).toEqual([kept.uuid]);
  expect(await kube.get(Claim, namespace, surplus.claim)).toBeUndefined();
  expect(await keyOf(surplus.claim)).toBeUndefined();
  expect(await shell(sideNode, 'head -c 16M "$1" | tr -d "\\0" | wc -c', surplus.volume)).toBe('0\n');
});

test('with --keep-data the claim and its key stay, and still open', async () => {
  const { id, uuid, claim: name, volume } = await member(0);
  await joinSide({});
  const remove = (): Promise<string> => onSide('remove', `osd.${id}`, '--keep-data', '--yes');
  expect(await underLoad(client, remove, { kept: [name] })).toEqual(sound);
  await untilReady(side, 0);
  expect(await kube.get(Claim, namespace, name)).toBeDefined();
  await runOnNode(sideNode, ['cryptsetup', 'open', '--key-file', '-', volume, 'opened'], await keyOf(name));
  expect(await shell(sideNode, 'head -c 60 /dev/mapper/opened; cryptsetup close opened')).toContain(uuid);
});
