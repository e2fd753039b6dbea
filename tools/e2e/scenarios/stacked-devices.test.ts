import { expect, test } from 'vitest';
import { bothPoolsOnPlainOsds } from '../src/baseline.ts';
import { plug, shell } from '../src/disks.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { joinSide, onSide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { kubectl, metadataOf, must, untilReady } from '../src/world.ts';

test('a node in a group gets an OSD on a dm-crypt device that it has opened, and one with its database on an md mirror', async () => {
  const client = await bothPoolsOnPlainOsds();
  const [locked, data, left, right] = [
    await plug(sideNode),
    await plug(sideNode),
    await plug(sideNode, { sizeGiB: 3 }),
    await plug(sideNode, { sizeGiB: 3 }),
  ];
  // Talos formats and opens a volume in this way. What lies inside reads as noise until it is written.
  const open =
    'printf key | cryptsetup luksFormat -q --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "$1" -; printf key | cryptsetup open --key-file=- "$1" luks2-osd';
  await shell(sideNode, open, locked.link);
  await shell(
    sideNode,
    'mdadm --create /dev/md/fast --run --assume-clean --level=1 --metadata=1.2 --raid-devices=2 "$1" "$2"; udevadm settle',
    left.link,
    right.link,
  );

  await kubectl('label', 'node', sideNode, 'disks=stacked');
  const devices = [{ name: '/dev/mapper/luks2-osd' }, { name: data.link, config: { metadataDevice: '/dev/md/fast' } }];
  await joinSide({ nodeGroups: [{ name: 'stacked', nodeSelector: { disks: 'stacked' }, devices }] });
  await untilReady(side, 2);
  const osds = await sideOsds();
  const onCrypt = must(
    osds.find(({ disk }) => disk?.path === '/dev/mapper/luks2-osd'),
    'OSD on dm-crypt',
  );
  const mirrored = must(
    osds.find(({ metadataDisk }) => metadataDisk?.id.startsWith('md:')),
    'OSD with its database on md',
  );
  expect(await metadataOf(mirrored.id)).toMatchObject({ bluefs_dedicated_db: '1' });

  expect(await underLoad(client, () => onSide('remove', `osd.${onCrypt.id}`, `osd.${mirrored.id}`, '--yes'))).toEqual(
    sound,
  );
  // Both are wiped inside, and are still open, since they are the system's own.
  expect(await shell(sideNode, 'wipefs /dev/mapper/luks2-osd /dev/md/fast; cryptsetup isLuks "$1"', locked.link)).toBe(
    '',
  );
});
