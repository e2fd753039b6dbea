import { afterEach, describe, expect, test, vi } from 'vitest';
import { Ceph, CephError, countOf, hasState, type Pg, type PgSelection, placed } from '../src/index.ts';
import type { Command } from '../src/rados.ts';
import { cephOsd, osdMap, pg, type PgChange, pgDump, pool } from './fixtures.ts';

afterEach(() => void vi.useRealTimers());

const none = 2 ** 31 - 1;
const large = pool({ pool: 2, pg_num: 8192 });
const map = osdMap({
  osds: [0, 1, 2, 3].map((id) => cephOsd({ id, up: id !== 3 })),
  pools: [pool({ pg_num: 16 }), large],
});
const pgidsOf = (pgs: { pgid: string }[]): string[] => pgs.map(({ pgid }) => pgid);

type Scripted = PgChange & { primary?: number };

/** A Ceph with these PGs, which a test may change, and with `more` PGs in each state that it only counts. */
function cephWith(pgs: Scripted[], more: Record<string, number> = {}): { ceph: Ceph; asked: string[] } {
  const asked: string[] = [];
  const list = (isListed: (report: Pg, primary?: number) => boolean): object => {
    const pg_stats = pgs.flatMap(({ primary, ...change }) =>
      isListed(pg(change), primary ?? placed(pg(change).acting)[0]) ? [pg(change)] : [],
    );
    return { pg_ready: true, ...(pg_stats.length > 0 && { pg_stats }) };
  };
  const reply = ({ prefix, osd, pool: id, pgid, states }: Command): object | undefined => {
    const isInPool = (report: Pg): boolean => id === undefined || Number.parseInt(report.pgid) === id;
    if (prefix === 'pg map') return pgs.map(pg).find((report) => report.pgid === pgid);
    if (prefix === 'pg ls-by-osd') return list(({ acting }) => acting.some((one) => one === osd));
    if (prefix === 'pg ls-by-primary') return list((report, primary) => isInPool(report) && primary === osd);
    if (prefix === 'pg ls' && !Array.isArray(states)) return list(isInPool);
    // Ceph finds the state "unknown" only when it is asked for alone.
    if (Array.isArray(states))
      return list((report) => hasState(report, ...states) && (report.state !== 'unknown' || states.length === 1));
    const counts = [...pgDump(...pgs).states.map(({ state, count }) => [state, count]), ...Object.entries(more)];
    return { pg_ready: true, pg_summary: { num_pg_by_state: counts.map(([name, num]) => ({ name, num })) } };
  };
  const send = async (_: unknown, command: Command): Promise<string> => {
    const { prefix, ...rest } = command;
    const words = Object.entries(rest).map(([key, value]) => (key === 'states' ? key : `${key}=${String(value)}`));
    asked.push([prefix, ...words].join(' '));
    return JSON.stringify(reply(command));
  };
  return { ceph: new Ceph({ send }), asked };
}

const answering = (answer: object | Error): Ceph =>
  new Ceph({
    send: () => (answer instanceof Error ? Promise.reject(answer) : Promise.resolve(JSON.stringify(answer))),
  });

describe('the PGs in trouble', () => {
  test.each(['active+clean', 'active+clean+scrubbing+deep', 'active+remapped+backfilling'])(
    'a cluster whose PGs are %s costs only the counts',
    async (state) => {
      const { ceph, asked } = cephWith([], { [state]: 300_000 });
      expect(await ceph.pgs.select(map)).toEqual({ pg_stats: [], states: [{ state, count: 300_000 }], unlisted: [] });
      expect(asked).toEqual(['pg stat']);
    },
  );

  test.each<[string, PgSelection?]>([
    ['stale+active+clean'],
    ['down'],
    ['incomplete'],
    ['peered'],
    ['peering'],
    ['activating'],
    ['creating'],
    ['unknown'],
    ['active+clean+inconsistent'],
    ['active+clean+failed_repair'],
    ['active+clean+snaptrim_error'],
    ['active+recovery_unfound'],
    ['active+backfill_unfound'],
    ['active+recovery_toofull'],
    ['active+remapped+backfill_toofull'],
    ['active+degraded'],
    ['active+undersized'],
    ['active+recovering'],
    ['active+recovery_wait'],
    ['active+remapped+backfill_wait', { moving: true }],
    ['active+clean+remapped', { moving: true }],
  ])('a PG that is %s is listed, and its clean neighbour is not', async (state, selection) => {
    const { pg_stats, unlisted } = await cephWith([{}, { pgid: '1.1', state }]).ceph.pgs.select(map, selection);
    expect([pgidsOf(pg_stats), unlisted]).toEqual([['1.1'], []]);
  });

  const troubled = ['down', 'active+clean+inconsistent', 'active+degraded', 'unknown'].map((state, index) => ({
    pgid: `1.${index}`,
    state,
  }));
  test.each<[string, Record<string, number>, string[], string[]]>([
    ['an unknown PG is asked for apart from the others', {}, ['1.0', '1.1', '1.2', '1.3'], []],
    ['5,000 are listed', { 'active+undersized': 4997 }, ['1.0', '1.1', '1.2', '1.3'], []],
    [
      'with one more, those that lack a copy are only counted',
      { 'active+undersized': 4998 },
      ['1.0', '1.1', '1.3'],
      ['active+degraded', 'active+undersized'],
    ],
    ['too many inactive ones hide no others', { peering: 5000 }, ['1.1', '1.2', '1.3'], ['down', 'peering']],
  ])('%s', async (_, more, listed, counted) => {
    const { pg_stats, unlisted } = await cephWith(troubled, more).ceph.pgs.select(map);
    expect([pgidsOf(pg_stats), unlisted.map(({ state }) => state)]).toEqual([listed, counted]);
  });

  test('too many unknown PGs are only counted', async () => {
    const { pg_stats, unlisted } = await cephWith([{ state: 'unknown' }], { unknown: 5000 }).ceph.pgs.select(map);
    expect([pg_stats, countOf(unlisted)]).toEqual([[], 5001]);
  });
});

test('an OSD that is down lists no PG, but no other failure passes for an empty list', async () => {
  const failing = (errno: number, said: string): Ceph => answering(new CephError('ask', errno, said));
  expect(await failing(-11, 'osd 3 is not up').pgs.on(3)).toEqual([]);
  await expect(failing(-11, 'try again').pgs.on(3)).rejects.toThrow('EAGAIN');
  await expect(failing(-13, 'access denied').pgs.on(3)).rejects.toThrow('EACCES');
  await expect(answering({ pg_ready: false }).pgs.on(3)).rejects.toThrow('no complete PG statistics');
});

describe('a selection', () => {
  const pgs: Scripted[] = [
    { pgid: '1.0' },
    { pgid: '2.a', acting: [1, 2, 4] },
    { pgid: '2.b', acting: [1, 0, 2] },
    { pgid: '2.c', acting: [none, 0, 2], primary: 2 },
  ];
  const byPrimary = (osd: number): string => `pg ls-by-primary osd=${osd} pool=2`;
  test.each<[string, PgSelection, string[], string[]]>([
    ["lists an OSD's PGs", { on: [4] }, ['2.a'], ['pg ls-by-osd osd=4']],
    ['lists a small pool whole for a named PG', { named: ['1.0'] }, ['1.0'], ['pg ls pool=1']],
    ['asks the primary of a PG in a large pool', { named: ['2.a'] }, ['2.a'], ['pg map pgid=2.a', byPrimary(1)]],
    ['once for PGs that share it', { named: ['2.a', '2.b'] }, ['2.a', '2.b'], ['pg map pgid=2.a', byPrimary(1)]],
    [
      'finds a primary that is not the first shard',
      { named: ['2.c'] },
      ['2.c'],
      ['pg map pgid=2.c', byPrimary(0), byPrimary(2)],
    ],
    ['does not look for a PG that it has', { on: [4], named: ['2.a'] }, ['2.a'], ['pg ls-by-osd osd=4']],
    ['nor for one that was merged, or whose pool is gone', { named: ['1.10', '9.0'] }, [], []],
  ])('%s, and reads the states last', async (_, selection, found, questions) => {
    const { ceph, asked } = cephWith(pgs);
    expect(pgidsOf((await ceph.pgs.select(map, selection)).pg_stats)).toEqual(found);
    expect(asked).toEqual([...questions, 'pg stat']);
  });
});

describe('after osd.3 went out in epoch 10', () => {
  test.each<[string, PgChange, string, boolean]>([
    ['has reported from other OSDs', { reported_epoch: 10 }, '1.0', false],
    ['has only an older report', { reported_epoch: 9 }, '1.0', true],
    ['is still served by it', { up: [0, 1, 2], acting: [0, 1, 3] }, '1.0', true],
    ['is still meant for it', { up: [0, 1, 3] }, '1.0', true],
    ['has no report', {}, '1.1', true],
    ['has been merged into another', {}, '1.10', false],
  ])('a PG that %s', async (_, change, pgid, isAwaited) => {
    expect(await cephWith([change]).ceph.pgs.notYetOff(map, [pgid], [3], 10)).toEqual(isAwaited ? [pgid] : []);
  });

  test('a PG that has left is not asked about again, unless for a later out or another OSD', async () => {
    const { ceph, asked } = cephWith([{}]);
    await ceph.pgs.notYetOff(map, ['1.0'], [3], 10);
    expect(await ceph.pgs.notYetOff(map, ['1.0'], [3], 10)).toEqual([]);
    expect(asked).toEqual(['pg ls pool=1']);
    expect(await ceph.pgs.notYetOff(map, ['1.0'], [3], 12)).toEqual(['1.0']);
    expect(await ceph.pgs.notYetOff(map, ['1.0'], [2], 10)).toEqual(['1.0']);
  });
});

describe('the OSDs that may lack a map', () => {
  test.each<[string, PgChange, number[]]>([
    ['has reported since', {}, []],
    ['has not', { reported_epoch: 10 }, [0]],
    ['has not, and is inactive', { reported_epoch: 10, state: 'down' }, []],
    ['has not, and is stale', { reported_epoch: 10, state: 'stale+active+clean' }, []],
    ['has not, and whose primary is down', { reported_epoch: 10, acting: [3, 0, 1] }, []],
  ])('with a PG that %s', async (_, change, behind) => {
    vi.useFakeTimers();
    expect(await cephWith([change]).ceph.pgs.osdsBehind(map, 11)).toEqual(behind);
  });

  test('an OSD that has shown nothing is asked again, and one that the manager takes for down is behind', async () => {
    let reply: object | Error = new CephError('ask', -11, 'osd 0 is not up');
    const { pgs } = new Ceph({
      send: () => (reply instanceof Error ? Promise.reject(reply) : Promise.resolve(JSON.stringify(reply))),
    });
    expect(await pgs.osdsBehind(map, 11)).toContain(0);
    reply = { pg_ready: true, pg_stats: [pg({ state: 'peering', reported_epoch: 9 })] };
    expect(await pgs.osdsBehind(map, 11)).toEqual([]);
    reply = { pg_ready: true, pg_stats: [pg({ reported_epoch: 10 })] };
    expect(await pgs.osdsBehind(map, 11)).toContain(0);
  });

  test('a slow manager is asked about a few at a time, and about none that has the map', async () => {
    vi.useFakeTimers();
    const send = async (): Promise<string> => (vi.advanceTimersByTime(600), '{"pg_ready":true}');
    const { pgs } = new Ceph({ send });
    expect(await pgs.osdsBehind(map, 11)).toEqual([2]);
    expect(await pgs.osdsBehind(map, 11)).toEqual([]);
    expect(await pgs.osdsBehind(map, 12)).toEqual([2]);
  });
});

test('the brief dump gives only the wanted PGs, and is no answer while the manager starts', async () => {
  const briefs = ['1.0', '1.1', '1.10'].map((pgid) => ({ pgid, state: 'active', up: [0, none], acting: [0, 1] }));
  const pg_stats = briefs.map((one) => ({ ...one, up_primary: 0, acting_primary: 0 }));
  const brief = (pg_ready: boolean): Promise<unknown> =>
    answering({ pg_ready, pg_stats }).pgs.brief((pgid) => pgid !== '1.1');
  expect(await brief(true)).toEqual([briefs[0], briefs[2]]);
  await expect(brief(false)).rejects.toThrow('no complete PG statistics');
});
