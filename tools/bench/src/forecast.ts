import { isDeepStrictEqual } from 'node:util';
import { type Forecast, OsdOperation } from '@spirula/api';
import {
  bothPools,
  ceph,
  cephCli,
  kube,
  kubectl,
  layoutOf,
  must,
  namespace,
  osdOn,
  plug,
  succeed,
  untilReady,
  writeObjects,
} from '@spirula/e2e';
import { step, until } from '@spirula/lab';
import { z } from 'zod';

const node = 'n4';
const objectsPerPool = 256;

type Layout = Map<string, number[]>;

const Counters = z.object({ bluestore: z.object({ write_big_bytes: z.number(), write_small_bytes: z.number() }) });

/** What BlueStore has written on every OSD but one. No client writes meanwhile, so its growth is what Ceph moved. */
async function bytesWritten(except: number): Promise<number> {
  let sum = 0;
  for (const { id } of (await ceph.osdMap()).osds.filter((osd) => osd.id !== except)) {
    const { bluestore } = Counters.parse(JSON.parse(await cephCli('tell', `osd.${id}`, 'perf', 'dump', 'bluestore')));
    sum += bluestore.write_big_bytes + bluestore.write_small_bytes;
  }
  return sum;
}

async function moved(
  id: number,
  work: () => Promise<unknown>,
): Promise<{ before: Layout; pgs: string[]; bytes: number }> {
  const [before, written] = [await layoutOf(), await bytesWritten(id)];
  await work();
  const after = await layoutOf();
  const pgs = [...after].filter(([pgid, osds]) => !isDeepStrictEqual(osds, before.get(pgid))).map(([pgid]) => pgid);
  return { before, pgs, bytes: (await bytesWritten(id)) - written };
}

async function setUp(): Promise<void> {
  // The balancer would move PGs of its own accord, at any moment.
  await cephCli('balancer', 'off');
  await Promise.all([plug(node), plug(node)]);
  await bothPools();
  const addNode = [{ op: 'add', path: '/spec/storage/nodes/-', value: { name: node } }];
  await kubectl('patch', 'osdcluster', 'main', '--type=json', '-p', JSON.stringify(addNode));
  await untilReady('main', 8);
  for (const pool of ['data', 'coded']) await writeObjects(pool, objectsPerPool, '256K');
}

/** As the balancer does, sends some PGs to the OSD that is to go, and some away from it. */
async function addUpmaps(id: number, sibling: number): Promise<void> {
  const layout = [...(await layoutOf())];
  for (const [from, to] of [
    [id, sibling],
    [sibling, id],
  ] as const) {
    for (const [pgid] of layout.filter(([, osds]) => osds.includes(from)).slice(0, 2))
      await cephCli('osd', 'pg-upmap-items', pgid, String(from), String(to));
  }
}

async function forecastOf(view: string): Promise<Forecast> {
  const { name } = JSON.parse(view) as { name: string };
  return must((await kube.get(OsdOperation, namespace, name))?.status.forecast, 'forecast');
}

export async function measure(): Promise<Record<string, number>> {
  await step('Provision 8 OSDs on 4 nodes, and fill two pools', setUp);
  const { id, disk } = await osdOn(node);
  const sibling = must(
    (await ceph.crush()).osdsOn(node).find((other) => other !== id),
    'second OSD',
  );
  await addUpmaps(id, sibling);

  const forecasts: Forecast[] = [];
  const removal = await step(`Remove osd.${id}`, () =>
    moved(id, async () =>
      forecasts.push(await forecastOf(await succeed('remove', `osd.${id}`, '--yes', '-o', 'json'))),
    ),
  );
  await step('Bring it back as it was', async () => {
    await succeed('disks', 'reuse', `${node}:${disk?.serial}`);
    await untilReady('main', 8);
    for (const pgid of (await ceph.osdMap()).redirects.keys()) await cephCli('osd', 'rm-pg-upmap-items', pgid);
    await addUpmaps(id, sibling);
  });

  const out = await step('Mark it out by hand', () =>
    moved(id, async () => {
      const { forecast } = JSON.parse(await succeed('replace', `osd.${id}`, '--dry-run', '-o', 'json')) as {
        forecast: Forecast;
      };
      forecasts.push(forecast);
      await ceph.mark(id, 'out');
    }),
  );
  const purge = await step('Purge it by hand', () =>
    moved(id, async () => {
      await succeed('pause', `osd.${id}`);
      await kubectl('delete', 'deployment', `spirula-main-osd-${id}`);
      await until('the purge', () => cephCli('osd', 'purge', String(id)));
    }),
  );
  if (!isDeepStrictEqual(out.before, removal.before))
    throw new Error('The two ways did not begin from the same placement');

  const misses = [removal, out].map(({ pgs, bytes }, index) => {
    const forecast = must(forecasts[index], 'forecast');
    return {
      pgs: new Set(pgs).symmetricDifference(new Set(forecast.pgIds)).size,
      bytes: Math.abs(forecast.bytes - bytes) / bytes,
    };
  });
  return {
    pgMismatches: misses.reduce((sum, { pgs }) => sum + pgs, 0),
    bytesError: Number(Math.max(...misses.map(({ bytes }) => bytes)).toFixed(4)),
    pgs: removal.before.size,
    removalPgs: removal.pgs.length,
    removalForecastBytes: forecasts[0]?.bytes ?? NaN,
    removalBytes: removal.bytes,
    outPgs: out.pgs.length,
    outForecastBytes: forecasts[1]?.bytes ?? NaN,
    outBytes: out.bytes,
    outThenPurgeBytes: out.bytes + purge.bytes,
  };
}
