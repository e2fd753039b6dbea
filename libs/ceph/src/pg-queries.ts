import type { Age, Answers } from './answers.ts';
import { hasEveryCopy, isServing, pgExists, placed, poolsOf } from './pgs.ts';
import { CephError, type Command, type Commands } from './rados.ts';
import {
  BriefPg,
  MappedPg,
  type OsdMap,
  parseReply,
  type Pg,
  type PgCount,
  PgList,
  PgStat,
  type Pool,
  PoolStats,
} from './replies.ts';

// A PG's report is 2.6 kB, and a cluster has some 33 PGs for each OSD, so nothing here asks for all the reports of a
// large cluster. docs/reference/safety.md says why the answers are enough.

/** The most reports that one question may bring, which is a reply of 13 MB. */
export const mostListed = 5000;
/** About how many reports a question by primary OSD brings. */
const pgsOfPrimary = 32;

/** The PGs to report besides those that are inactive, damaged or short of a copy, which are always reported. */
export interface PgSelection {
  /** The PGs that have one of these OSDs in their acting set. Ceph cannot list those of an OSD that is down. */
  on?: number[];
  /** Thins out the PGs of each of those OSDs as they are read, so that those of a whole rack are never held at once. */
  thin?: (pgs: Pg[]) => Pg[];
  /** All the PGs of these pools. */
  pools?: Pool[];
  /** The PGs with these ids. */
  named?: string[];
  /** Whether to report the PGs that have every copy and are moving to other OSDs. */
  moving?: boolean;
  age?: Age;
}

export interface PgReports {
  pg_stats: Pg[];
  /** How many PGs of the whole cluster are in each state. */
  states: PgCount[];
  /** The states whose PGs were to be reported, but are too many. Some of them may be reported for another reason. */
  unlisted: PgCount[];
}

/**
 * The kinds of PG that are listed by state, with the most important first. `flags` are what "pg ls" takes to find them:
 * it lists every PG that has any of those.
 */
const kinds = {
  inactive: {
    includes: (state: string): boolean => state !== 'unknown' && !isServing(state),
    flags: ['stale', 'down', 'incomplete', 'peered', 'peering', 'activating', 'creating'],
  },
  damaged: {
    includes: (state: string): boolean => /inconsistent|failed_repair|snaptrim_error|unfound|toofull/.test(state),
    flags: [
      'inconsistent',
      'failed_repair',
      'snaptrim_error',
      'recovery_unfound',
      'backfill_unfound',
      'recovery_toofull',
      'backfill_toofull',
    ],
  },
  short: {
    includes: (state: string): boolean => isServing(state) && !hasEveryCopy(state),
    flags: ['degraded', 'undersized', 'recovering', 'recovery_wait'],
  },
  moving: {
    includes: (state: string): boolean => /remapped|backfill/.test(state),
    flags: ['remapped', 'backfilling', 'backfill_wait'],
  },
};

export const countOf = (states: PgCount[], which: (state: string) => boolean = () => true): number =>
  states.reduce((sum, { state, count }) => sum + (which(state) ? count : 0), 0);

const hasAny = (state: string, flags: string[]): boolean => state.split('+').some((part) => flags.includes(part));

function requireReady<T extends { pg_ready: boolean }>(reply: T): T {
  if (!reply.pg_ready) throw new Error('The Ceph manager has no complete PG statistics yet');
  return reply;
}

/** Asks Ceph's manager about PGs. Every method throws while the manager is starting, since it then knows too few. */
export class PgQueries {
  readonly #commands: Commands;
  readonly #answers: Answers;
  /**
   * What reports have shown and no later report can undo, by the question that it answers. It only saves questions: a
   * process that has lost it asks again.
   */
  readonly #shown = new Map<string, Set<string | number>>();

  constructor(commands: Commands, answers: Answers) {
    this.#commands = commands;
    this.#answers = answers;
  }

  /**
   * Returns the reports of the selected PGs. Those that are listed by state are read last, so a PG that leaves one of the
   * OSDs meanwhile is not missed if it is left short of a copy.
   */
  async select(map: OsdMap, selection: PgSelection = {}): Promise<PgReports> {
    const { on = [], thin = (all: Pg[]): Pg[] => all, pools = [], named = [], moving, age } = selection;
    const found = new Map<string, Pg>();
    const add = (pgs: Pg[]): void => pgs.forEach((pg) => found.set(pg.pgid, pg));
    for await (const [, pgs] of this.onEach(on, age)) add(thin(pgs));
    for (const { pool } of pools) add(await this.#list({ prefix: 'pg ls', pool }, age));
    await this.#find(map, new Set(named.filter((pgid) => pgExists(map, pgid))).difference(found), add, age);
    const { pg_stats, states, unlisted } = await this.#byState(moving === true, age);
    add(pg_stats);
    return { pg_stats: [...found.values()], states, unlisted };
  }

  /** Returns the PGs that have an OSD in their acting set. For an OSD that is down it returns none. */
  on(osd: number, age?: Age): Promise<Pg[]> {
    return this.#list({ prefix: 'pg ls-by-osd', osd }, age);
  }

  /** Yields each OSD with its PGs. Of many OSDs a few are asked about at once, so that the manager works while a reply is parsed. */
  async *onEach(osds: number[], age?: Age): AsyncGenerator<readonly [osd: number, pgs: Pg[]]> {
    const atOnce = osds.length > 20 ? 3 : 1;
    for (let at = 0; at < osds.length; at += atOnce)
      yield* await Promise.all(osds.slice(at, at + atOnce).map(async (osd) => [osd, await this.on(osd, age)] as const));
  }

  /**
   * Returns those of these PGs that have yet to send a report, of the epoch `since` or a later one, that names none of
   * the OSDs. The manager never replaces a report with an older one, so a PG that has sent one is not asked about again.
   */
  async notYetOff(map: OsdMap, pgids: string[], osds: number[], since: number): Promise<string[]> {
    const gone = this.#shownFor(`off ${osds.join()} since ${since}`);
    const open = new Set(pgids.filter((pgid) => pgExists(map, pgid))).difference(gone);
    await this.#find(map, open, (pgs) => {
      for (const { pgid, up, acting, reported_epoch } of pgs)
        if (open.has(pgid) && reported_epoch >= since && ![...up, ...acting].some((osd) => osds.includes(osd)))
          gone.add(pgid);
    });
    return [...open.difference(gone)];
  }

  /**
   * Returns the OSDs that are not known to have the map of this epoch. An OSD has it once all the active PGs whose primary
   * it is have reported since. Each OSD is asked about until it has, and a call ends after a second, so that a large
   * cluster is gone through in several calls. An OSD without such a PG shows nothing, and is asked about again at the end.
   */
  async osdsBehind(map: OsdMap, epoch: number): Promise<number[]> {
    const [current, idle] = [this.#shownFor(`map ${epoch}`), this.#shownFor(`idle ${epoch}`)];
    const ask = async (osd: number): Promise<void> => {
      const pgs = await this.#listIfUp({ prefix: 'pg ls-by-primary', osd });
      const serving = pgs?.filter(({ state }) => isServing(state));
      idle.delete(osd);
      if (serving?.every(({ reported_epoch }) => reported_epoch >= epoch))
        (serving.length > 0 ? current : idle).add(osd);
    };
    const open = (): number[] => map.osds.filter(({ id, up }) => up && !current.has(id)).map(({ id }) => id);
    const behind = (): number[] => open().filter((id) => !idle.has(id));
    const earlier = open().filter((id) => idle.has(id));
    const ends = Date.now() + 1000;
    for (const osd of behind()) if (Date.now() <= ends) await ask(osd);
    if (behind().length === 0) for (const osd of earlier) await ask(osd);
    return behind();
  }

  /**
   * Returns the state and the OSDs of the wanted PGs, however many those are. The reply has 130 bytes for every PG of the
   * cluster, so this is for steps that run osdmaptool over all of them anyway.
   */
  async brief(isWanted: (pgid: string) => boolean): Promise<BriefPg[]> {
    const text = await this.#commands.send('mgr', { prefix: 'pg dump', dumpcontents: ['pgs_brief'] });
    // Parsing the whole reply would take ten times its size in memory.
    requireReady({ pg_ready: text.startsWith('{"pg_ready":true') });
    const records = text.matchAll(/\{"pgid":"([^"]+)"[^}]*\}/g).filter(([, pgid = '']) => isWanted(pgid));
    return records.map(([record]) => parseReply(BriefPg, record)).toArray();
  }

  /** Returns what an average PG of each pool holds, by the pool's id. */
  async averages(): Promise<Map<number, PoolStats['pool_stats'][number]>> {
    const reply = await this.#answers.ask('mgr', PoolStats, { prefix: 'pg dump', dumpcontents: ['pools'] });
    return new Map(requireReady(reply).pool_stats.map((average) => [average.pool, average]));
  }

  async #byState(withMoving: boolean, age?: Age): Promise<PgReports> {
    const { states } = requireReady(await this.#answers.poll('mgr', PgStat, { prefix: 'pg stat' }));
    const wanted = [kinds.inactive, kinds.damaged, kinds.short, ...(withMoving ? [kinds.moving] : [])];
    const isWanted = (state: string): boolean => state === 'unknown' || wanted.some((kind) => kind.includes(state));
    if (countOf(states, isWanted) === 0) return { pg_stats: [], states, unlisted: [] };

    let flags: string[] = [];
    for (const kind of wanted) {
      const more = [...flags, ...kind.flags];
      if (countOf(states, (state) => hasAny(state, more)) <= mostListed) flags = more;
    }
    // The state "unknown" is the absence of all flags, and Ceph finds it only when it is asked for alone.
    const unknown = countOf(states, (state) => state === 'unknown');
    const questions = [flags, unknown > 0 && unknown <= mostListed ? ['unknown'] : []].filter((one) => one.length > 0);
    const lists = await Promise.all(questions.map((one) => this.#list({ prefix: 'pg ls', states: one }, age)));
    const unlisted = states.filter(({ state }) => isWanted(state) && !hasAny(state, questions.flat()));
    return { pg_stats: lists.flat(), states, unlisted };
  }

  /** Passes on lists of reports, among which are those of these PGs. Ceph has no question for one PG's report. */
  async #find(map: OsdMap, pgids: Set<string>, onFound: (pgs: Pg[]) => void, age?: Age): Promise<void> {
    for (const [pool, own] of Map.groupBy(pgids, poolsOf(map))) {
      if (!pool) continue;
      if (pool.pg_num <= Math.min(mostListed, own.length * pgsOfPrimary)) {
        onFound(await this.#list({ prefix: 'pg ls', pool: pool.pool }, age));
        continue;
      }
      const missing = new Set(own);
      for (const pgid of missing) {
        const { acting } = await this.#answers.ask('mon', MappedPg, { prefix: 'pg map', pgid });
        // The first OSD is the primary, unless primary affinity has chosen another for an erasure-coded PG.
        for (const osd of placed(acting)) {
          const pgs = await this.#list({ prefix: 'pg ls-by-primary', osd, pool: pool.pool }, age);
          onFound(pgs.filter((pg) => missing.delete(pg.pgid)));
          if (!missing.has(pgid)) break;
        }
      }
    }
  }

  async #list(command: Command, age?: Age): Promise<Pg[]> {
    return (await this.#listIfUp(command, age)) ?? [];
  }

  async #listIfUp(command: Command, age?: Age): Promise<Pg[] | undefined> {
    try {
      return requireReady(await this.#answers.poll('mgr', PgList, command, age)).pg_stats;
    } catch (error) {
      const isDown = 'osd' in command && error instanceof CephError && error.message.endsWith('is not up');
      if (isDown) return undefined;
      throw error;
    }
  }

  #shownFor(question: string): Set<string | number> {
    const known = this.#shown.get(question) ?? new Set();
    this.#shown.delete(question);
    this.#shown.set(question, known);
    const [oldest = ''] = this.#shown.keys();
    if (this.#shown.size > 64) this.#shown.delete(oldest);
    return known;
  }
}
