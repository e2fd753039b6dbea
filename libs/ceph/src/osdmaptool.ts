import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';

/**
 * A change to simulate. A replacement marks its OSDs out. A removal sets their CRUSH weight to 0, which places PGs as
 * the purge of those OSDs will.
 */
export interface Change {
  out?: number[];
  /** The OSDs that get the override weight 1. They must be up. */
  in?: number[];
  crushWeights?: { id: number; weight: number }[];
}

/**
 * The OSDs of each PG, by PG id. `raw` has the OSDs that CRUSH picks. `up` has the OSDs that the PG is to be on, after
 * upmaps and without any OSD that is down.
 */
export type Placement = Map<string, { raw: number[]; up: number[] }>;

/**
 * A weight adjustment that changes nothing, since no OSD has this id. osdmaptool saves a map only after an adjustment.
 */
const noChange = '2000000000:0';

/** Runs osdmaptool to find where Ceph's own code places every PG of an encoded OSD map after a change. */
export async function placementAfter(map: Buffer, change: Change): Promise<Placement> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'osdmap-'));
  const file = join(folder.path, 'map');
  await writeFile(file, map);
  const osdmaptool = (...args: string[]): Promise<string> =>
    run(['osdmaptool', file, ...args], { timeoutMs: 120_000 }).catch((cause: unknown) => {
      const missing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
      throw missing ? new Error("This service needs osdmaptool, from the cluster's release of Ceph") : cause;
    });

  // osdmaptool marks only one OSD in or out in each run. Its --mark-in acts on the id that --mark-up names, as of
  // Ceph 20.2, so the two are given together.
  const [last, ...others] = (['out', 'in'] as const).flatMap((state) =>
    (change[state] ?? []).map((osd) => [
      ...(state === 'in' ? ['--mark-up', String(osd)] : []),
      `--mark-${state}`,
      String(osd),
    ]),
  );
  for (const mark of others) await osdmaptool(...mark, '--adjust-crush-weight', noChange, '--save');
  const weights = [
    noChange,
    ...(change.crushWeights ?? []).map(({ id, weight }) => `${id}:${weight.toFixed(16)}`),
  ].join(',');
  // The upmaps are cleaned up as the monitors will do it: they drop each upmap to an OSD that is out or has no weight.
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
