import { mkdtempDisposable, open, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { parsePlacement, type Placement } from './placement.ts';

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
 * A weight adjustment that changes nothing, since no OSD has this id. osdmaptool saves a map only after an adjustment.
 */
const noChange = '2000000000:0';

/**
 * Runs osdmaptool to find where Ceph's own code places every PG of an encoded OSD map after a change. Telling `raw` from
 * `up` makes it run CRUSH twice for each PG, so a caller that can do without passes `withRaw` as false.
 */
export async function placementAfter(map: Buffer, change: Change, withRaw = true): Promise<Placement> {
  await using folder = await mkdtempDisposable(join(tmpdir(), 'osdmap-'));
  const file = join(folder.path, 'map');
  await writeFile(file, map);
  const osdmaptool = (args: string[], outputFd?: number): Promise<string> =>
    run(['osdmaptool', file, ...args], { timeoutMs: 300_000, outputFd }).catch((cause: unknown) => {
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
  for (const mark of others) await osdmaptool([...mark, '--adjust-crush-weight', noChange, '--save']);
  const weights = [
    noChange,
    ...(change.crushWeights ?? []).map(({ id, weight }) => `${id}:${weight.toFixed(16)}`),
  ].join(',');
  // The upmaps are cleaned up as the monitors will do it: they drop each upmap to an OSD that is out or has no weight.
  const cleanUp = ['--upmap-cleanup', join(folder.path, 'dropped')];
  const dump = withRaw ? ['--test-map-pgs-dump-all'] : ['--clear-temp', '--test-map-pgs-dump'];
  // osdmaptool flushes every line, and reading those one by one from a pipe would take longer than it runs.
  const outputFile = join(folder.path, 'output');
  await using output = await open(outputFile, 'w');
  await osdmaptool([...(last ?? []), '--adjust-crush-weight', weights, ...cleanUp, ...dump], output.fd);
  return parsePlacement(await readFile(outputFile));
}
