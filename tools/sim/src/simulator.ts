import type { Track } from '@spirula/bus';
import { messageOf } from '@spirula/runtime';
import { leftovers, outcomeOf, Referee } from './checks.ts';
import { Clock, current } from './clock.ts';
import { writeFaults } from './fault-kinds.ts';
import { type Fault, faultsFor, underFaults } from './faults.ts';
import type { Product } from './product.ts';
import { Random } from './random.ts';
import { sleep, Stage } from './stage.ts';
import { workflows } from './workflows/index.ts';
import { provision, sites } from './workflows/sites.ts';
import { unstartable } from './workflows/unstartable.ts';
import { volumes } from './workflows/volumes.ts';
import { type Snapshot, World } from './world.ts';

/** All that a run depends on. */
export interface Case {
  workflow: string;
  seed: number;
  faults: Fault[];
}

export interface Result {
  violation?: string;
  outcome: string;
  writes: number;
  /** The simulated time until the person was done. */
  ms: number;
  trace: string[];
}

/** Several resyncs, each of which makes up for lost hints. */
const defaultLimitMs = 2_000_000;

export class Simulator {
  readonly #products: Record<Track, Product>;
  readonly #limitMs: number;
  readonly #sites = new Map<string, Snapshot>();
  readonly #clean = new Map<string, Result>();

  constructor(products: Record<Track, Product>, limitMs = defaultLimitMs) {
    this.#limitMs = limitMs;
    this.#products = products;
  }

  async clean(workflow: string): Promise<Result> {
    const result = this.#clean.get(workflow) ?? (await this.#play({ workflow, seed: 0, faults: [] }));
    this.#clean.set(workflow, result);
    return result;
  }

  workflowOf(seed: number): string {
    const names = Object.keys(workflows);
    return names[seed % names.length] ?? '';
  }

  /** The workflow and the faults that a seed stands for. */
  async caseOf(seed: number): Promise<Case> {
    const workflow = this.workflowOf(seed);
    return { workflow, seed, faults: faultsFor(new Random(seed), await this.clean(workflow)) };
  }

  /** Yields a case for each write of a clean run and each fault that can strike it. */
  async *sweep(names: string[] | 'all'): AsyncGenerator<Case> {
    for (const workflow of names === 'all' ? Object.keys(workflows) : names)
      for (let write = 1; write <= (await this.clean(workflow)).writes; write++)
        for (const kind of writeFaults)
          if (kind !== 'freeze') yield { workflow, seed: 0, faults: [{ kind, write, ms: 0 }] };
  }

  async run(one: Case): Promise<Result> {
    const clean = await this.clean(one.workflow);
    if (clean.violation !== undefined) return clean;
    const result = await this.#play(one);
    if (result.violation !== undefined || result.outcome === clean.outcome) return result;
    const [own, wanted] = [result, clean].map(({ outcome }) => outcome.split('\n')) as [string[], string[]];
    const only = (lines: string[], others: string[]): string =>
      lines
        .filter(
          (line, index) =>
            lines.slice(0, index + 1).filter((one) => one === line).length >
            others.filter((one) => one === line).length,
        )
        .join(', ');
    return {
      ...result,
      violation: `OtherEnd: ${only(own, wanted) || 'nothing'}, where a clean run has: ${only(wanted, own) || 'nothing'}`,
    };
  }

  /** Leaves out each fault that the same kind of violation does not need. */
  async shrink(one: Case, violation: string): Promise<Case> {
    let least = one;
    for (const fault of one.faults) {
      const fewer = { ...least, faults: least.faults.filter((other) => other !== fault) };
      if ((await this.run(fewer)).violation?.split(':')[0] === violation.split(':')[0]) least = fewer;
    }
    return least;
  }

  async #site(name: keyof typeof sites): Promise<Snapshot> {
    const known = this.#sites.get(name);
    if (known) return known;
    const stage = this.#stage(0);
    const settle = async (): Promise<void> => {
      await provision(stage, sites[name]);
      await stage.until('quiet', () => leftovers(stage).length === 0);
      await sleep(10_000);
    };
    if ((await stage.world.clock.run(settle, this.#limitMs)) === 'late')
      throw new Error(
        `The site ${name} waits for ${stage.waitingFor}: ${leftovers(stage).join(', ')}\n${stage.world.trace.slice(-30).join('\n')}`,
      );
    this.#sites.set(name, stage.world.snapshot());
    return stage.world.snapshot();
  }

  #stage(seed: number, from?: Snapshot): Stage {
    // A site's uuids must not come up again in the runs that begin in it.
    current.clock = new Clock(from ? seed : -1, from?.now);
    const world = new World(this.#products, current.clock, from);
    world.startServices();
    return new Stage(world);
  }

  async #play({ workflow: name, seed, faults }: Case): Promise<Result> {
    const workflow = workflows[name] ?? unstartable[name] ?? volumes[name];
    if (!workflow) throw new Error(`There is no workflow "${name}". There are: ${Object.keys(workflows).join(', ')}.`);
    const stage = this.#stage(seed, await this.#site(workflow.site));
    const { world } = stage;
    const referee = new Referee(stage);
    const began = Date.now();
    let ms = 0;
    const play = async (): Promise<void> => {
      await underFaults(stage, faults, () => workflow.run(stage).finally(() => (ms = Date.now() - began)));
      world.writes.spareTheRest();
      const isQuiet = (): boolean => Date.now() > world.blur.until + 500 && leftovers(stage).length === 0;
      await stage.until('quiet', isQuiet);
      stage.wipeByHand();
    };
    try {
      if ((await world.clock.run(() => Promise.race([play(), referee.failed]), this.#limitMs)) === 'late')
        referee.fail(`Stuck: waiting for ${stage.waitingFor}, with ${leftovers(stage).join(', ') || 'nothing'} left`);
    } catch (error) {
      referee.fail(`Wrong: ${messageOf(error)}`);
    }
    return {
      violation: referee.violation,
      outcome: outcomeOf(stage, referee),
      writes: world.writes.count,
      ms,
      trace: world.trace,
    };
  }
}
