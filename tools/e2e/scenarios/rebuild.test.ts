import { OsdOperation } from '@spirula/api';
import { until } from '@spirula/lab';
import { expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import { plug } from '../src/disks.ts';
import { kill } from '../src/kills.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { joinSide, onSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { kube, metadataOf, namespace, spirula, untilClean, untilReady } from '../src/world.ts';

test('one command encrypts plaintext OSDs and gives them a metadata device, although the remover is killed', async () => {
  const client = await bothPoolsOnPlainOsds();
  const fast = await plug(sideNode, { sizeGiB: 3 });
  await plug(sideNode);
  await plug(sideNode);
  const configure = async (config: object): Promise<void> => {
    await joinSide({ config, nodes: [{ name: sideNode, useAllDevices: true }] });
    await untilReady(side, 2);
  };
  await configure({});
  await untilClean();
  const places = async (): Promise<object[]> => (await sideOsds()).map(({ id, disk }) => ({ id, disk: disk?.id }));
  const before = await places();

  await configure({ encryptedDevice: true, metadataDevice: '/dev/disk/by-id/absent' });
  expect(await spirula('rebuild', '--drifted', '--yes', '--cluster', side)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('would not be taken again'),
  });

  await configure({ encryptedDevice: true, metadataDevice: fast.link });
  expect(await onSide('status')).toContain('Ready (Drifted)');
  expect(JSON.parse(await onSide('rebuild', '--drifted', '--dry-run', '-o', 'json'))).toMatchObject({
    rebuilds: [{ forecast: { verdict: 'Safe' } }, { forecast: { verdict: 'Safe' } }],
  });
  const killWhileWiping = async (): Promise<void> => {
    await until('a wipe', async () =>
      (await kube.list(OsdOperation, namespace)).some(({ status }) => status.phase === 'Wiping'),
    );
    await kill('remover');
  };
  const rebuild = (): Promise<unknown> => Promise.all([onSide('rebuild', '--drifted', '--yes'), killWhileWiping()]);
  expect(await underLoad(client, rebuild)).toEqual(sound);

  expect(await places()).toEqual(before);
  for (const { id, encrypted } of await sideOsds()) {
    expect(encrypted).toBe(true);
    expect(await metadataOf(id)).toMatchObject({ bluefs_dedicated_db: '1' });
  }
  await expect.poll(() => onSide('status')).toContain('Ready (Settled)');
});
