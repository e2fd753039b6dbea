import { open } from 'node:fs/promises';
import type { Device } from '@spirula/api';
import { unknownContent } from '@spirula/disks';
import { messageOf } from '@spirula/runtime/errors';
import { PassingRefusal, Refusal } from './free.ts';

/**
 * A format has its header within this many bytes of the start of its device. A new disk has zeros there. So does a disk
 * that was cleared by blkdiscard, by ceph-volume's zap (10 MiB) or as Rook's manual says (200 KiB), and a disk whose
 * partitions sgdisk has erased.
 */
const headBytes = 128 * 1024;
const blockBytes = 4096;

const isZero = (head: Buffer, from: number, to: number): boolean => head.subarray(from, to).every((byte) => byte === 0);
const has = (head: Buffer, at: number, text: string): boolean => head.toString('latin1', at, at + text.length) === text;

/**
 * Tests for what is left of a well-known format once its signature has been erased. Such remains show that someone
 * wiped the device on purpose.
 */
const remains: Record<string, (head: Buffer) => boolean> = {
  'ext4 after wipefs': (head) => isZero(head, 0, 1024) && isZero(head, 0x438, 0x43a) && has(head, 0x454, '\v\0\0\0'),
  'XFS after wipefs': (head) => [512, 4096].some((sector) => has(head, sector, 'XAGF')),
  'GPT after wipefs': (head) => [512, 4096].some((sector) => has(head, sector, '\0\0\0\0\0\0\0\0\0\0\x01\0\\')),
  'MBR after wipefs': (head) => isZero(head, 0, 440) && head[450] !== 0 && isZero(head, 510, headBytes),
  'LUKS after wipefs': (head) => has(head, 0, '\0\0\0\0\0\0\0\x01aes') || has(head, 4096, '{"keyslots":'),
  'LVM after wipefs or pvremove': (head) => isZero(head, 0, 512) && has(head, 4100, ' LVM2 x[5A%r0N*>'),
  'BlueStore after wipefs': (head) => /^\0{22}\n[0-9a-f-]{36}\n/.test(head.toString('latin1', 0, 60)),
  // The superblock of BlueFS follows the label. It has two version bytes, a length, two uuids, a counter and the block
  // size.
  'BlueStore without its label': (head) =>
    isZero(head, 0, 4096) && has(head, 4097, '\x01') && head.readUInt32LE(4096 + 46) === blockBytes,
};

async function readHead(path: string): Promise<Buffer> {
  await using file = await open(path, 'r');
  const { buffer, bytesRead } = await file.read(Buffer.alloc(headBytes), 0, headBytes, 0);
  if (bytesRead < headBytes) throw new Error(`it gave only ${bytesRead} bytes`);
  return buffer;
}

/**
 * Throws a Refusal unless a device on which libblkid finds nothing also reads as empty, since libblkid does not know
 * every format. `overwrite` has the ids of the devices that a person has allowed to be overwritten.
 */
export async function requireEmpty({ id, path }: Pick<Device, 'id' | 'path'>, overwrite: string[] = []): Promise<void> {
  if (overwrite.includes(id)) return;
  const head = await readHead(path).catch((error: unknown) => {
    throw new PassingRefusal(`${path} cannot be read (${messageOf(error)})`);
  });
  const first = head.findIndex((byte) => byte !== 0);
  // Data in the very first bytes was written after any wipe.
  if (first === -1 || (first >= 4 && Object.values(remains).some((fits) => fits(head)))) return;
  const magic = /^[\w -]{4,16}/.exec(head.toString('latin1', first, first + 16))?.[0];
  throw new Refusal(`${path} ${unknownContent} (${magic === undefined ? '' : `"${magic}" `}at byte ${first})`);
}

/**
 * Zeroes the start of a device after the first block, so that the device reads as empty once the BlueStore label in
 * that block is erased too. Only blocks that hold data are written, because a failing disk may reject other writes.
 */
export async function clearBehindLabel(path: string): Promise<void> {
  const head = await readHead(path);
  await using file = await open(path, 'r+');
  for (let at = blockBytes; at < headBytes; at += blockBytes)
    if (!isZero(head, at, at + blockBytes)) await file.write(Buffer.alloc(blockBytes), 0, blockBytes, at);
  await file.sync();
}
