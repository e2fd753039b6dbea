import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isFinal, OsdOperation } from '@spirula/api';
import { step, until } from '@spirula/lab';
import { fillPool, osdOn, provision, serialOf, swapDisk } from './baseline.ts';
import { pgsAtStop } from './witness.ts';
import { cephCli, cephOsd, destroysOf, kube, namespace, untilClean, untilPhase } from './world.ts';

export interface Tour {
  id: number;
  encrypted: boolean;
  oldUuid: string;
  newUuid: string;
  place: { before: string; after: string };
  pgsUncleanAtStop: string[];
  destroys: number;
  pgs: { total: number; clean: number };
  objects: { acknowledged: number; intact: number };
  writtenDuring: number;
}

/** Runs a command as an admin would, with its output on this terminal. */
async function admin(...args: string[]): Promise<void> {
  console.log(`\n$ spirula ${args.join(' ')}`);
  const child = spawn('spirula', args, { stdio: ['ignore', 'pipe', 'inherit'] });
  child.stdout.pipe(process.stdout, { end: false });
  await once(child, 'close');
  if (child.exitCode !== 0) throw new Error(`spirula ${args[0]} exited with ${child.exitCode}`);
  console.log();
}

async function placeOf(id: number): Promise<string> {
  const { crush_location } = JSON.parse(await cephCli('osd', 'find', String(id))) as { crush_location: object };
  return JSON.stringify(crush_location);
}

/** Spirula's main job from start to end: provision OSDs, then replace an encrypted one while a client writes. */
export async function tour(): Promise<Tour> {
  await step('Plug in 6 disks, apply examples/lab.yaml, and wait for 6 OSDs', () => provision({ encrypted: true }));
  await admin('disks');
  const client = await step('Create a pool and write 200 objects', () => fillPool(200));

  const osd = await osdOn('n1');
  const { id } = osd;
  const [before, destroysBefore] = [await placeOf(id), destroysOf(id)];
  const technician = async (): Promise<void> => {
    const running = async (): Promise<OsdOperation | undefined> =>
      (await kube.list(OsdOperation, namespace)).find(
        ({ spec, status }) => spec.target.osds?.includes(id) && !isFinal(status.phase),
      );
    await untilPhase((await until('the operation', running)).metadata.name, 'ReadyForSwap');
    await step(`Pull the disk ${serialOf(osd)} from n1 and plug in a blank one`, () => swapDisk(osd));
  };
  const { result, written } = await client.writeDuring(async () => {
    const [unclean] = await step(`Replace the encrypted osd.${id} while a client writes`, () =>
      Promise.all([pgsAtStop(osd), admin('replace', `osd.${id}`, '--yes'), technician()]),
    );
    return { unclean, pgs: await step('Wait until every PG is clean', untilClean) };
  });
  const objects = await step('Read every object back', () => client.verify());
  await admin('status');
  return {
    id,
    encrypted: osd.encrypted,
    oldUuid: osd.uuid,
    newUuid: (await cephOsd(id)).uuid,
    place: { before, after: await placeOf(id) },
    pgsUncleanAtStop: result.unclean,
    destroys: destroysOf(id) - destroysBefore,
    pgs: result.pgs,
    objects,
    writtenDuring: written,
  };
}

export function problemsWith({
  encrypted,
  oldUuid,
  newUuid,
  place,
  pgsUncleanAtStop,
  destroys,
  objects,
  writtenDuring,
}: Tour): string[] {
  const checks: [boolean, string][] = [
    [encrypted, 'the OSD was not encrypted'],
    [newUuid !== oldUuid, 'the uuid did not change'],
    [place.before === place.after, `the OSD moved from ${place.before} to ${place.after}`],
    [pgsUncleanAtStop.length === 0, `the OSD was stopped while it was needed by ${pgsUncleanAtStop.join(', ')}`],
    [destroys === 1, `Ceph ran ${destroys} destroys`],
    [writtenDuring > 0, 'nothing was written during the replacement'],
    [objects.intact === objects.acknowledged, `${objects.acknowledged - objects.intact} objects are lost or damaged`],
  ];
  return checks.filter(([holds]) => !holds).map(([, problem]) => problem);
}
