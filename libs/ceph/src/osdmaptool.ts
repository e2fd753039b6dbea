import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';

/** A replacement marks its OSDs out. A removal takes their CRUSH weight, which places PGs as their purge will. */
export interface Change {
  out: number[];
  weightless: number[];
}

/** By PG: the OSDs that CRUSH picks, and those that the PG is to be on, after upmaps and without any that are down. */
export type Placement = Map<string, { raw: number[]; up: number[] }>;

/** osdmaptool saves a map only after a change of weight. No OSD has this id, so it changes nothing. */
const noChange = '2000000000:0';

/** Where Ceph's own code places every PG of an encoded OSD map, after a change. */
export async function placementAfter(map: Buffer, { out, weightless }: Change): Promise<Placement> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'osdmap-'));
  const file = join(folder.path, 'map');
  await writeFile(file, map);
  const osdmaptool = (...args: string[]): Promise<string> =>
    run(['osdmaptool', file, ...args], { timeoutMs: 120_000 }).catch((cause: unknown) => {
      const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
      throw missing ? new Error("The remover needs osdmaptool, from the cluster's release of Ceph") : cause;
    });

  // It marks one OSD out in each run.
  const [last, ...others] = out.map((osd) => ['--mark-out', String(osd)]);
  for (const mark of others) await osdmaptool(...mark, '--adjust-crush-weight', noChange, '--save');
  const weights = [noChange, ...weightless.map((osd) => `${osd}:0`)].join(',');
  // As the monitors will: they drop each upmap to an OSD that is out or weightless.
  const cleanUp = ['--upmap-cleanup', join(folder.path, 'dropped')];
  return parsePlacement(
    await osdmaptool(...(last ?? []), '--adjust-crush-weight', weights, ...cleanUp, '--test-map-pgs-dump-all'),
  );
}

export function parsePlacement(output: string): Placement {
  const ids = (list = ''): number[] => (list === '' ? [] : list.split(',').map(Number));
  const rows = output.matchAll(/^(\d+\.[0-9a-f]+) raw \(\[([\d,]*)\], p-?\d+\) up \(\[([\d,]*)\]/gm);
  const placement: Placement = new Map(rows.map(([, pgid = '', raw, up]) => [pgid, { raw: ids(raw), up: ids(up) }]));
  const announced = output.matchAll(/^pool \d+ pg_num (\d+)$/gm).reduce((sum, [, count]) => sum + Number(count), 0);
  if (placement.size !== announced || !output.includes('#osd'))
    throw new Error(`osdmaptool placed ${placement.size} of ${announced} PGs, or its output has changed`);
  return placement;
}
