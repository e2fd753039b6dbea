import { randomUUID } from 'node:crypto';
import { mkdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { gateway } from './addresses.ts';
import { cephData } from './ceph-daemons.ts';
import { ask, describe } from './control.ts';
import { until } from './until.ts';

const bytes = 40 * 2 ** 30;
// Debian's default is a relative path, and without these an OSD cannot serve RBD.
const classes = '--osd-class-dir=/usr/lib/x86_64-linux-gnu/rados-classes';

/**
 * A BlueStore OSD on a sparse file, as a process that by default has the name of its CRUSH host. For work that needs Ceph's
 * throughput and no disks: a guest's OSD is many times slower. It must run inside the lab. Returns its id.
 */
export async function addPlainOsd(name: string, host = name, root = 'default'): Promise<number> {
  const [folder, uuid] = [join(cephData, name), randomUUID()];
  await mkdir(folder);
  await writeFile(join(folder, 'block'), '');
  await truncate(join(folder, 'block'), bytes);
  const id = (await run(['ceph', 'osd', 'new', uuid])).trim();
  const caps = ['mon', 'allow profile osd', 'mgr', 'allow profile osd', 'osd', 'allow *'];
  await run(['ceph', 'auth', 'get-or-create', `osd.${id}`, ...caps, '-o', join(folder, 'keyring')]);
  const osd = ['ceph-osd', '-i', id, '--osd-data', folder, '--osd-memory-target=1G', classes] as const;
  await run([...osd, '--mkfs', '--osd-uuid', uuid]);
  const place = [`--public-addr=${gateway}`, `--crush-location=root=${root} host=${host}`, '--osd-op-queue=wpq'];
  await ask({ do: 'start', name, argv: [...osd, '-f', ...place], env: {} });
  return Number(id);
}

const plainOsdNames = ['plain-a', 'plain-b', 'plain-c'];

/** Adds three of them, unless they are there. Returns the names of those that it has added. */
export async function addPlainOsds(): Promise<string[]> {
  const { processes } = await describe();
  const missing = plainOsdNames.filter((name) => !processes.some((process) => process.name === name));
  if (missing.length === 0) return [];
  await Promise.all(missing.map((name) => addPlainOsd(name)));
  await until('the OSDs', async () => (await run(['ceph', 'osd', 'stat'])).includes(`${plainOsdNames.length} up`));
  return missing;
}
