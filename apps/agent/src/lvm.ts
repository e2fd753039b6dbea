import { run } from '@spirula/runtime/exec';
import { z } from 'zod';

const VolumeRow = z.object({ lv_name: z.string(), vg_name: z.string(), lv_tags: z.string(), lv_dm_path: z.string() });
const Volume = VolumeRow.transform((row) => ({
  name: row.lv_name,
  /** The name as GROUP/VOLUME, which is how LVM and ceph-volume refer to a logical volume. */
  fullName: `${row.vg_name}/${row.lv_name}`,
  path: row.lv_dm_path,
  tags: new Map(row.lv_tags.split(',').map((tag) => tag.split('=', 2) as [string, string])),
}));
export type Volume = z.infer<typeof Volume>;

const PhysicalVolume = z.object({
  vg_name: z.string(),
  /** `pv_free` and `vg_extent_size` are both in bytes. */
  pv_free: z.coerce.number(),
  vg_extent_size: z.coerce.number(),
});
export type PhysicalVolume = z.infer<typeof PhysicalVolume>;

const inBytes = ['--units', 'b', '--nosuffix'];

async function report<T>(tool: 'lvs' | 'pvs', columns: string, row: z.ZodType<T>, ...args: string[]): Promise<T[]> {
  const output = await run([tool, '--reportformat', 'json', '--options', columns, ...args]);
  const Report = z.object({ report: z.array(z.record(z.string(), z.array(row))) });
  return Report.parse(JSON.parse(output)).report.flatMap((part) => Object.values(part).flat());
}

/** Lists logical volumes. The arguments are passed to `lvs`, and may be group names, volume names or @tags. */
export function volumes(...args: string[]): Promise<Volume[]> {
  return report('lvs', 'lv_name,vg_name,lv_tags,lv_dm_path', Volume, ...args);
}

export async function volumeAt(path: string): Promise<Volume> {
  const volume = (await volumes()).find((candidate) => candidate.path === path);
  if (!volume) throw new Error(`LVM does not know ${path}`);
  return volume;
}

export async function physicalVolume(path: string): Promise<PhysicalVolume> {
  const [found] = await report('pvs', 'vg_name,pv_free,vg_extent_size', PhysicalVolume, ...inBytes, path);
  if (!found) throw new Error(`LVM does not know ${path}`);
  return found;
}

const Extent = VolumeRow.extend({ devices: z.string(), lv_size: z.coerce.number() }).transform((row) => ({
  ...Volume.parse(row),
  /** The path of the physical volume. */
  on: row.devices.replace(/\(.*/, ''),
  sizeBytes: row.lv_size,
}));
/** One segment of a logical volume. A volume is listed once for each range of a disk that it occupies. */
export type Extent = z.infer<typeof Extent>;

export function extents(): Promise<Extent[]> {
  return report('lvs', 'lv_name,vg_name,lv_tags,lv_dm_path,devices,lv_size', Extent, ...inBytes);
}
