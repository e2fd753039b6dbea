import { mkdtempDisposable, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { type Osd } from '../models/cluster.ts';

/** A weight adjustment that changes nothing. osdmaptool saves a map only after an adjustment. */
const noChange = '2000000000:0';

/** Returns a CRUSH map with these OSDs, in which rule 0 spreads copies over racks and rule 1 spreads shards. */
export async function crushMapOf(osds: Pick<Osd, 'id' | 'host' | 'rack'>[]): Promise<Buffer> {
  let lastId = 0;
  const bucket = (type: string, name: unknown, items: string[]): string =>
    `${type} ${String(name)} {\nid ${--lastId}\nalg straw2\nhash 0\n${items.map((item) => `item ${item}`).join('\n')}\n}`;
  const byHost = [...Map.groupBy(osds, ({ host }) => host)];
  const byRack = [...Map.groupBy(byHost, ([, own]) => own[0]?.rack)];
  const tunables = { choose_local_tries: 0, choose_local_fallback_tries: 0, choose_total_tries: 50 };
  const switches = ['chooseleaf_descend_once', 'chooseleaf_vary_r', 'chooseleaf_stable', 'straw_calc_version'];
  const text = [
    ...Object.entries(tunables).map(([name, value]) => `tunable ${name} ${value}`),
    ...switches.map((name) => `tunable ${name} 1`),
    'tunable allowed_bucket_algs 54',
    ...osds.map(({ id }) => `device ${id} osd.${id}`),
    'type 0 osd\ntype 1 host\ntype 3 rack\ntype 11 root',
    ...byHost.map(([host, own]) =>
      bucket(
        'host',
        host,
        own.map(({ id }) => `osd.${id} weight 1.0`),
      ),
    ),
    ...byRack.map(([rack, hosts]) =>
      bucket(
        'rack',
        rack,
        hosts.map(([host]) => String(host)),
      ),
    ),
    bucket(
      'root',
      'default',
      byRack.map(([rack]) => String(rack)),
    ),
    'rule copies {\nid 0\ntype replicated\nstep take default\nstep chooseleaf firstn 0 type rack\nstep emit\n}',
    'rule shards {\nid 1\ntype erasure\nstep set_chooseleaf_tries 5\nstep set_choose_tries 100\nstep take default\nstep chooseleaf indep 0 type rack\nstep emit\n}',
  ];
  await using folder = await mkdtempDisposable(join(tmpdir(), 'crush-'));
  const [source, compiled] = [join(folder.path, 'source'), join(folder.path, 'compiled')];
  await writeFile(source, `${text.join('\n')}\n`);
  await run(['crushtool', '-c', source, '-o', compiled]);
  return await readFile(compiled);
}

/** Returns an OSD map after osdmaptool has been run on it with each of these lists of arguments. */
async function edited(map: Buffer, edits: (folder: string) => Promise<string[][]> | string[][]): Promise<Buffer> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'osdmap-'));
  const file = join(folder.path, 'map');
  await writeFile(file, map);
  for (const args of await edits(folder.path))
    await run(['osdmaptool', file, '--adjust-crush-weight', noChange, '--save', ...args]);
  return await readFile(file);
}

/** Gives a real monitor's OSD map the model's hosts and racks, with every OSD up and in. */
export function withOsds(map: Buffer, osds: Osd[]): Promise<Buffer> {
  return edited(map, async (folder) => {
    await writeFile(join(folder, 'crush'), await crushMapOf(osds));
    return [
      ['--import-crush', join(folder, 'crush')],
      ['--mark-up-in', '--clear-temp'],
    ];
  });
}

/** Returns that map with some OSDs out, and others without CRUSH weight. */
export function without(map: Buffer, out: number[], weightless: number[]): Promise<Buffer> {
  const weights = [noChange, ...weightless.map((id) => `${id}:0`)].join();
  return edited(map, () => [['--adjust-crush-weight', weights], ...out.map((id) => ['--mark-out', String(id)])]);
}
