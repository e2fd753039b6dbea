// Inside a lab without nodes: gives the real monitor and manager the OSDs and PGs of a large cluster. It saves their OSD
// map and the shapes of their replies for the model, and prints what Spirula's questions cost them.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { CephError, type Commands, Rados } from '@spirula/ceph';
import { addPlainOsds, ask, monitor, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { crushMapOf } from '@spirula/sim/scale';
import pMap from 'p-map';
import { z } from 'zod';
import { median } from '../median.ts';
import { mapFile, perNode, racks, shapesFile } from './layout.ts';

type Command = Parameters<Commands['send']>[1];

const osds = Number(process.argv[2]);
const cli = async (...args: string[]): Promise<string> => (await run(['ceph', ...args])).trim();
const key = await cli('auth', 'get-key', 'client.admin');
const connect = (): Promise<Rados> => Rados.connect({ monHost: `[v2:${monitor}]`, user: 'client.admin', key });
let rados = await connect();

async function send(to: 'mon' | 'mgr', command: Command): Promise<Buffer> {
  if (rados.closed) rados = await connect();
  return rados.sendForBytes(to, command);
}

let timeouts = 0;

/** A monitor that is creating this many PGs can miss Spirula's deadline. The question is then asked again, as a service would. */
async function question(to: 'mon' | 'mgr', command: Command): Promise<Buffer> {
  try {
    return await send(to, command);
  } catch (error) {
    if (!(error instanceof CephError) || error.code !== 'ETIMEDOUT' || ++timeouts > 10) throw error;
    return question(to, command);
  }
}

const read = async (to: 'mon' | 'mgr', command: Command): Promise<unknown> =>
  JSON.parse((await question(to, command)).toString());

const Listed = z.object({ pg_stats: z.array(z.object({ state: z.string() })).default([]) });

async function readShapes(): Promise<Record<string, unknown>> {
  await addPlainOsds();
  await send('mon', { prefix: 'osd pool create', pool: 'shapes', pg_num: 1 });
  await until('a clean PG', async () =>
    Listed.parse(await read('mgr', { prefix: 'pg ls' })).pg_stats.some(({ state }) => state === 'active+clean'),
  );
  const questions = {
    mon: ['status', 'osd dump', 'osd stat', 'osd tree', 'osd metadata'],
    mgr: ['pg ls', 'pg stat', 'osd df', 'osd perf'],
  };
  const shapes: Record<string, unknown> = {
    'pg dump': await read('mgr', { prefix: 'pg dump', dumpcontents: ['pools'] }),
  };
  for (const to of ['mon', 'mgr'] as const)
    for (const prefix of questions[to]) shapes[prefix] = await read(to, { prefix });
  return shapes;
}

/** Only the three OSDs of the lab run, so every PG without one of them stays unknown. */
async function grow(): Promise<void> {
  const settings = {
    mon_allow_pool_delete: 'true',
    mon_max_pg_per_osd: '1000000',
    mon_max_pool_pg_num: '1000000',
    mon_osd_max_initial_pgs: '1000000',
    mon_osd_crush_smoke_test: 'false',
    mon_osd_prime_pg_temp: 'false',
    mon_osd_down_out_interval: '0',
    paxos_propose_interval: '0.05',
    paxos_min_wait: '0.01',
    'mgr/balancer/active': 'false',
    'mgr/progress/enabled': 'false',
    'mgr/devicehealth/enable_monitoring': 'false',
  };
  await pMap(Object.entries(settings), ([name, value]) =>
    send('mon', { prefix: 'config set', who: 'global', name, value }),
  );
  for (const pool of z.array(z.string()).parse(await read('mon', { prefix: 'osd pool ls' })))
    await send('mon', { prefix: 'osd pool rm', pool, pool2: pool, yes_i_really_really_mean_it: true });
  // The monitor commits many of these in one epoch. Each "osd new" would make an epoch of its own.
  const create = (): Promise<Buffer> => send('mon', { prefix: 'osd create', uuid: randomUUID() });
  await pMap(Array.from({ length: osds - 3 }), create, { concurrency: 250 });
  const placed = Array.from({ length: osds }, (_, id) => {
    const node = id % (osds / perNode);
    return { id, host: `node-${node}`, rack: `r${node % racks}` };
  });
  await writeFile(mapFile, await crushMapOf(placed));
  await cli('osd', 'setcrushmap', '-i', mapFile);
  await send('mon', { prefix: 'osd erasure-code-profile set', name: 'wide', profile: ['k=4', 'm=2'] });
  // Together these give each OSD 100 copies or shards.
  const pools = [
    { pool: 'volumes', share: 26.2, rule: 'copies' },
    { pool: 'files', share: 3.3, rule: 'copies' },
    { pool: 'objects', share: 1.92, rule: 'shards', pool_type: 'erasure', erasure_code_profile: 'wide' },
  ];
  await pMap(pools, ({ share, ...pool }) => {
    const pg_num = Math.round(share * osds);
    const args = [
      pool.pool,
      pg_num,
      pg_num,
      ...(pool.pool_type ? [pool.pool_type, pool.erasure_code_profile] : ['replicated']),
    ];
    return cli('osd', 'pool', 'create', ...args.map(String), pool.rule);
  });
}

async function costs(): Promise<Record<string, number>> {
  const ownPgs = { prefix: 'pg ls-by-osd', osd: 0 };
  const hasReported = async (): Promise<boolean> => Listed.parse(await read('mgr', ownPgs)).pg_stats.length > 70;
  await until("osd.0's PGs to report", hasReported, { timeoutMs: 300_000, everyMs: 2000 });
  const questions: [name: string, to: 'mon' | 'mgr', command: Command][] = [
    ['OsdDump', 'mon', { prefix: 'osd dump' }],
    ['PgStat', 'mgr', { prefix: 'pg stat' }],
    ['PgsByOsd', 'mgr', ownPgs],
    ['PgsByState', 'mgr', { prefix: 'pg ls', states: ['down', 'incomplete'] }],
    ['PgsBrief', 'mgr', { prefix: 'pg dump', dumpcontents: ['pgs_brief'] }],
    ['OsdDf', 'mgr', { prefix: 'osd df' }],
  ];
  const figures: Record<string, number> = {};
  for (const [name, to, command] of questions) {
    const times: number[] = [];
    while (times.length < 3) {
      const began = performance.now();
      figures[`real${name}Bytes`] = (await question(to, command)).length;
      times.push(performance.now() - began);
    }
    figures[`real${name}Ms`] = Math.round(median(times));
  }
  return figures;
}

const shapes = await readShapes();
await grow();
const figures = await costs();
await writeFile(mapFile, await question('mon', { prefix: 'osd getmap' }));
await writeFile(shapesFile, JSON.stringify({ shapes, dump: await read('mon', { prefix: 'osd dump' }) }));
await rados.close();
for (const name of ['plain-a', 'plain-b', 'plain-c', 'ceph-mgr']) await ask({ do: 'stop', name });
console.log(JSON.stringify({ ...figures, realTimeouts: timeouts }));
