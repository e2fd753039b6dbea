import { osdSelector } from '@spirula/api';
import { Pod } from '@spirula/kube';
import { addPlainOsds, apply, runOnNode } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { plug, shell } from '../src/disks.ts';
import { applySide, removeSide, side, sideNode, sideOsds, sidePool } from '../src/side-cluster.ts';
import { cephCli, kube, kubectl, namespace, spirula, untilReady, metadataOf } from '../src/world.ts';

beforeAll(addPlainOsds);
afterEach(removeSide);

const why = async (disk: string): Promise<string> =>
  (await spirula('why', `${sideNode}:${disk}`, '--cluster', side)).stdout;

test('data disks share a metadata device, also when they come later, until it is full', async () => {
  const fast = await plug(sideNode, { sizeGiB: 3.5 });
  await plug(sideNode);
  await plug(sideNode);
  const config = { metadataDevice: fast.link, databaseSizeMB: 1024 };
  await applySide({ config, nodes: [{ name: sideNode, useAllDevices: true }] });
  await untilReady(side, 2);
  const client = await sidePool();

  await plug(sideNode);
  await untilReady(side, 3);
  for (const { id } of await sideOsds()) {
    expect(await metadataOf(id)).toMatchObject({
      bluefs_dedicated_db: '1',
      bluefs_db_size: String(2 ** 30),
      device_ids: expect.stringContaining(fast.serial),
    });
  }
  const tooMany = await plug(sideNode);
  await expect
    .poll(() => why(tooMany.serial), { timeout: 30_000 })
    .toMatch(/has 508 MiB free, which is 516 MiB too little for 1 database of 1 GiB/);
  expect(await why(fast.serial)).toMatch(/is a metadata disk: holds the database of osd\.\d+, osd\.\d+, osd\.\d+/);
  expect(await client.verify()).toEqual({ acknowledged: 60, intact: 60 });
});

test('two OSDs on one disk, with the settings that the spec asks for, as `plan` foretold', async () => {
  await kubectl('label', 'node', sideNode, 'topology.rook.io/rack=side.r1');
  await apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'rook-config-override', namespace },
    data: { config: '[osd]\nosd max scrubs = 7\n' },
  });
  onTestFinished(async () => {
    await kubectl('label', 'node', sideNode, 'topology.rook.io/rack-');
    await kubectl('delete', 'configmap', 'rook-config-override');
    await cephCli('osd', 'crush', 'rm', 'side-r1');
  });
  const large = await plug(sideNode, { sizeGiB: 12 });
  const small = await plug(sideNode);
  await applySide({ nodes: [{ name: sideNode }] });
  await untilReady(side, 0);

  const config = { osdsPerDevice: 2, deviceClass: 'fast', initialWeight: '0.5', primaryAffinity: 0.25 };
  const storage = { config, nodes: [{ name: sideNode, deviceSelector: { size: '10Gi:' } }] };
  const rest = {
    resources: {
      osd: { limits: { memory: '8Gi' } },
      'osd-fast': { limits: { memory: '1280Mi' }, requests: { memory: '256Mi' } },
    },
    labels: { osd: { team: 'storage' } },
    annotations: { all: { note: '$(HOME) stays text' } },
    priorityClassName: 'system-node-critical',
    network: { provider: 'host' },
  };
  await applySide(storage, rest);
  await expect
    .poll(async () => (await spirula('status', '--cluster', side)).stdout, { timeout: 30_000 })
    .toMatch(/InvalidSpec.*osd-fast\.limits\.memory.*minimumMemoryMiB/);

  const allowed = { ...rest, policy: { minimumMemoryMiB: 1024 } };
  const input = JSON.stringify({ kind: 'OsdCluster', metadata: { name: side }, spec: { storage, ...allowed } });
  const { nodes } = JSON.parse(await run(['spirula', 'plan', '-f', '-', '-o', 'json'], { input })) as {
    nodes: { name: string; disks: { use: string }[] }[];
  };
  expect(nodes.find(({ name }) => name === sideNode)?.disks.filter(({ use }) => use !== 'skip')).toMatchObject([
    { use: 'data', osds: 2 },
  ]);

  await applySide(storage, allowed);
  await untilReady(side, 2);
  expect(await why(small.serial)).toContain('its size is 6 GiB, so it does not match deviceSelector');
  const tree = JSON.parse(await cephCli('osd', 'tree', '-f', 'json')) as { nodes: { id: number }[] };
  for (const { id, disk } of await sideOsds()) {
    expect(disk?.serial).toBe(large.serial);
    expect(tree.nodes.find((node) => node.id === id)).toMatchObject({
      device_class: 'fast',
      crush_weight: 0.5,
      primary_affinity: 0.25,
    });
    expect(JSON.parse(await cephCli('osd', 'find', String(id)))).toMatchObject({
      crush_location: { root: side, rack: 'side-r1', host: sideNode },
    });
    expect(await metadataOf(id)).toMatchObject({ front_addr: expect.stringContaining('10.77.0.11') });
    const setting = async (name: string): Promise<unknown> =>
      JSON.parse(await cephCli('tell', `osd.${id}`, 'config', 'get', name));
    expect(await setting('osd_memory_target')).toEqual({ osd_memory_target: String(2 ** 30) });
    expect(await setting('osd_max_scrubs')).toEqual({ osd_max_scrubs: '7' });
    const [pod] = await kube.list(Pod, namespace, osdSelector(side, id));
    expect(pod?.metadata).toMatchObject({ labels: { team: 'storage' }, annotations: { note: '$(HOME) stays text' } });
  }
});

test('a partition, a logical volume and a multipath disk each become one OSD', async () => {
  const parted = await plug(sideNode, { sizeGiB: 12 });
  await runOnNode(sideNode, ['sfdisk', '-q', parted.link], 'label: gpt\nsize=5500MiB, name=ceph-a\nname=rest\n');
  await shell(
    sideNode,
    'udevadm settle; vgcreate user "$1-part2"; lvcreate --extents 100%FREE --name osd user',
    parted.link,
  );
  const twice = await plug(sideNode, { paths: 2 });
  const mapBoth = `modprobe -a dm-multipath dm-round-robin; set -- $(lsblk -dnro MAJ:MIN,SERIAL | grep "$1" | cut -d" " -f1)
    dmsetup create mpatha --uuid mpath-lab --table "0 12582912 multipath 0 0 1 1 round-robin 0 2 1 $1 1 $2 1"`;
  await shell(sideNode, mapBoth, twice.serial);

  const devices = [
    { name: '/dev/disk/by-partlabel/ceph-a' },
    { name: '/dev/user/osd', config: { encryptedDevice: true } },
    { fullpath: twice.link },
  ];
  await applySide({ nodes: [{ name: sideNode, devices }] });
  await untilReady(side, 3);
  expect((await sideOsds()).map(({ disk }) => disk?.path)).toEqual(
    expect.arrayContaining([expect.stringMatching(/^\/dev\/sd.1$/), '/dev/mapper/user-osd', '/dev/mapper/mpatha']),
  );
  expect(
    (await spirula('disks', '--cluster', side)).stdout.match(/one path of the multipath disk \/dev\/mapper\/mpatha/g),
  ).toHaveLength(2);
  expect(await (await sidePool()).verify()).toEqual({ acknowledged: 60, intact: 60 });
});
