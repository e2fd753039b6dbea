import { leaseMs, type SpirulaEvent, type Track } from '@spirula/bus';
import { pino } from 'pino';
import { Clock } from './clock.ts';
import type { Strike, Weather } from './fault-kinds.ts';
import { BusModel } from './models/bus.ts';
import { CephCommands } from './models/ceph-commands.ts';
import { CephModel } from './models/ceph.ts';
import { type Cluster, newCluster } from './models/cluster.ts';
import { Controllers } from './models/controllers.ts';
import { Hardware, type HardwareState } from './models/hardware.ts';
import { KubeModel } from './models/kube.ts';
import { type Container, Kubelets } from './models/kubelets.ts';
import { agentProgram } from './models/programs.ts';
import type { Time } from './models/time.ts';
import type { Product } from './product.ts';
import { Running, type Surroundings, writeMs } from './running.ts';
import { Writes } from './writes.ts';

/** Everything that outlasts the processes. */
export interface Snapshot {
  now: number;
  kube: KubeModel['state'];
  ceph: Cluster;
  hardware: HardwareState;
}

const log = pino({ enabled: false });

/** The models, the product's processes on them, and what goes wrong between the two. */
export class World implements Surroundings {
  readonly clock: Clock;
  readonly kube: KubeModel;
  readonly bus: BusModel;
  readonly ceph: CephModel;
  readonly commands: CephCommands;
  readonly hardware: Hardware;
  readonly kubelets: Kubelets;
  readonly weather = new Set<Weather>();
  readonly writes = new Writes();
  /** The events that the bus has stored. */
  readonly events: SpirulaEvent[] = [];
  /** Every write so far, and each other thing of note. */
  readonly trace: string[] = [];
  /** The last time in which some process could not see or act. */
  blur = { from: 0, until: 0 };
  readonly #products: Record<Track, Product>;
  readonly #spares = new Set<Running>();
  readonly #began: number;

  constructor(products: Record<Track, Product>, clock: Clock, from?: Snapshot) {
    const time: Time = {
      soon: (least, most, work) => void clock.after(clock.random.between(least, most), undefined, work),
      uuid: () => clock.random.uuid(),
    };
    this.#products = products;
    this.#began = clock.now;
    this.clock = clock;
    this.kube = new KubeModel(time, from?.kube);
    this.bus = new BusModel(time);
    this.ceph = new CephModel(time, from ? structuredClone(from.ceph) : newCluster(time.uuid()));
    this.commands = new CephCommands(this.ceph);
    this.hardware = new Hardware(
      this.kube,
      time,
      this.ceph,
      from ? structuredClone(from.hardware) : { machines: new Map(), volumes: new Map() },
    );
    const program = agentProgram(this.kube, time, this.hardware, (container) => this.#prepare(container));
    this.kubelets = new Kubelets(this.kube, time, this.ceph, this.hardware, program);
    new Controllers(this.kube, time);
  }

  snapshot(): Snapshot {
    return { now: this.clock.now, kube: this.kube.state, ceph: this.ceph.state, hardware: this.hardware.state };
  }

  note(who: { name: string } | string, what: string): void {
    this.trace.push(`${(this.clock.now - this.#began) / 1000} ${typeof who === 'string' ? who : who.name}: ${what}`);
  }

  startServices(): void {
    for (const name of this.#products.stable.services.keys()) this.start(name);
  }

  start(name: string, track: Track = 'stable', afterMs = 0): Running {
    const running = new Running(this, name, track);
    this.clock.after(afterMs, running, () => {
      process.env.SPIRULA_TRACK = track;
      const host = { log, signal: new AbortController().signal, readyWhen() {}, serve() {} };
      void this.#products[track].services.get(name)?.(host);
    });
    return running;
  }

  restartSoon({ name, track }: Running): void {
    this.blurFor(leaseMs);
    this.start(name, track, this.clock.random.between(200, 2000));
  }

  /** Another replica takes its work meanwhile. */
  freeze(running: Running, { ms, until }: Strike): void {
    let end = this.clock.now + ms;
    // The clock cannot wake a process early, so a freeze that may end early is made of short ones.
    const extend = (): void => {
      const slice = until === undefined ? ms : Math.min(10, end - this.clock.now);
      if (slice <= 0) return;
      running.frozenUntil = this.clock.now + slice + (until === undefined ? 0 : 1);
      this.blurFor(slice + 1);
      if (until !== undefined) this.clock.after(slice, undefined, extend);
    };
    if (until !== undefined) this.writes.onWrite(until, () => void (end = this.clock.now + writeMs));
    extend();
    if (!running.container) this.#spares.add(this.start(running.name, running.track));
  }

  blurFor(ms: number): void {
    const { from, until } = this.blur;
    const { now } = this.clock;
    this.blur = { from: until > now ? from : now, until: Math.max(until, now + ms) };
  }

  isSpare(running: Running): boolean {
    return this.#spares.has(running);
  }

  nextWrite(running: Running, what: string, body?: object): Strike | undefined {
    const due = this.writes.next(`${running.name}: ${what}`, body);
    // A worker that dies between a late command and taking it back leaves that command standing. The manual says so.
    // Crypt-close sends nothing to Ceph, and so is not spared.
    const isSpared = running.frozenUntil > 0 && running.name !== 'crypt-close';
    const strike = isSpared && due?.kind.startsWith('crash') ? undefined : due;
    this.note(running, `#${this.writes.count} ${what}${strike ? ` ← ${strike.kind}` : ''}`);
    return strike;
  }

  #prepare(container: Container): Promise<string> {
    return new Promise((resolve, reject) => {
      this.clock.after(0, new Running(this, `agent on ${container.machine.name}`, 'stable', container), () => {
        const { SPIRULA_NAMESPACE, SPIRULA_OSD_NODE, SPIRULA_JOB } = container.env;
        Object.assign(process.env, { SPIRULA_NAMESPACE, SPIRULA_OSD_NODE, SPIRULA_JOB });
        this.#products.stable.prepare().then(() => resolve(''), reject);
      });
    });
  }
}
