import { luksKeyField, luksKeyName, reconcileStatusOf } from '@spirula/api';
import { Secret } from '@spirula/kube';
import { ask, pullDisk, runOnNode } from '@spirula/lab';
import { beforeAll, expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { plug, shell } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { joinSide, onSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import {
  kube,
  kubectl,
  must,
  namespace,
  requestRemove,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPoolsOnPlainOsds();
  await plug(sideNode);
  await plug(sideNode);
  await joinSide({ config: { encryptedDevice: true }, nodes: [{ name: sideNode, useAllDevices: true }] });
  await untilReady(side, 2);
  await untilClean();
});

test('with --keep-data an encrypted disk can be opened again from its Secret', async () => {
  const { id, uuid, disk } = must((await sideOsds())[0], 'OSD');
  const remove = async (): Promise<void> =>
    expect(await onSide('remove', `osd.${id}`, '--keep-data', '--yes')).toContain(`the Secret ${luksKeyName(uuid)}`);
  expect(await underLoad(client, remove, { kept: [uuid] })).toEqual(sound);

  const key = (await kube.get(Secret, namespace, luksKeyName(uuid)))?.data[luksKeyField];
  const volume = `ceph-${uuid}/osd-block-${uuid}`;
  await runOnNode(sideNode, ['lvchange', '--activate', 'y', volume]);
  await runOnNode(sideNode, ['cryptsetup', 'open', '--key-file', '-', `/dev/${volume}`, 'opened'], key);
  const script = 'head -c 60 /dev/mapper/opened; cryptsetup close opened; lvchange --activate n "$1"';
  expect(await shell(sideNode, script, volume)).toContain(uuid);
  await kubectl('delete', 'secret', luksKeyName(uuid));
  await pullDisk(must(disk?.serial, 'serial'));
});

test('a node that is gone for good is removed without it', async () => {
  const remove = async (): Promise<void> => {
    await ask({ do: 'stopNode', node: sideNode });
    const name = await requestRemove(0, { cluster: side, target: { node: sideNode } });
    expect((await untilWaiting(name, 'PodRunning')).status.waiting?.next).toContain(`kubectl delete node ${sideNode}`);
    await kubectl('delete', 'node', sideNode);
    const { status } = await untilPhase(name, 'Completed');
    expect(reconcileStatusOf(status)?.message).toMatch(/NOT WIPED: osd\.\d+, because the Node n2 is gone/);
  };
  expect(await underLoad(client, remove, { nodes: ['n1'] })).toEqual(sound);
  await untilReady(side, 0);
});
