import { open } from 'node:fs/promises';
import { GiB } from '@spirula/disks';

/** Since Squid, BlueStore keeps copies of its label at these offsets, and starts from any of them. */
const labelOffsets = [0, GiB, 10 * GiB, 100 * GiB, 1000 * GiB];

/** The OSD uuid in each BlueStore label on a device. Throws if the device cannot be read. */
export async function bluestoreLabels(path: string): Promise<{ uuid: string; offset: number }[]> {
  await using file = await open(path, 'r');
  const labels = [];
  for (const offset of labelOffsets) {
    const { buffer } = await file.read(Buffer.alloc(60), 0, 60, offset);
    const uuid = /^bluestore block device\n([0-9a-f-]{36})\n/.exec(buffer.toString('latin1'))?.[1];
    if (uuid !== undefined) labels.push({ uuid, offset });
  }
  return labels;
}
