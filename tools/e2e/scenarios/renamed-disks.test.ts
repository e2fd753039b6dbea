import { addPlainOsds, ask, until } from '@spirula/lab';
import { beforeAll, expect, test } from 'vitest';
import { plug } from '../src/disks.ts';
import { applySide, side, sideNode, sidePool } from '../src/side-cluster.ts';
import { cephOsd, osdNode, osdsOf, untilClean, untilReady, metadataOf } from '../src/world.ts';

beforeAll(addPlainOsds);

async function pathsBySerial(): Promise<Record<string, string>> {
  const { inventory = [] } = (await osdNode(side, sideNode)).status;
  return Object.fromEntries(inventory.flatMap(({ serial, path }) => (serial ? [[serial, path]] : [])));
}

test('every OSD starts on its own disk after a power cut that swaps the /dev names', async () => {
  const [first, middle, last] = [await plug(sideNode), await plug(sideNode), await plug(sideNode)];
  const devices = [
    { name: first.link },
    { name: middle.link, config: { encryptedDevice: 'true' } },
    { name: last.link },
  ];
  await applySide({ nodes: [{ name: sideNode, devices }] });
  await untilReady(side, 3);
  const client = await sidePool();
  const [before, osds] = [await pathsBySerial(), await osdsOf(side)];
  const boots = await Promise.all(osds.map(async ({ id }) => (await cephOsd(id)).upFrom));

  await ask({ do: 'stopNode', node: sideNode });
  await ask({ do: 'startNode', node: sideNode });
  for (const [index, { id, uuid, disk }] of osds.entries()) {
    await until(`osd.${id} to boot again`, async () => (await cephOsd(id)).upFrom > (boots[index] ?? 0));
    expect(await cephOsd(id)).toMatchObject({ uuid });
    expect(await metadataOf(id)).toMatchObject({
      device_ids: expect.stringContaining(disk?.serial ?? '?'),
    });
  }
  await untilReady(side, 3);
  expect(await pathsBySerial()).toMatchObject({
    [first.serial]: before[last.serial],
    [last.serial]: before[first.serial],
  });
  await untilClean();
  expect(await client.verify()).toEqual({ acknowledged: 60, intact: 60 });
});
