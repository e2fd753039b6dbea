import type { Kind, Resource } from '@spirula/api';
import type { Bus, Key, Outcome, Service, SpirulaEvent, Track } from '@spirula/bus';
import { CephError, type Rados } from '@spirula/ceph';
import { type InformerOptions, Kube, NoAnswerError } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import type { Actor, Clock } from './clock.ts';
import type { Strike, Weather } from './fault-kinds.ts';
import type { BusModel } from './models/bus.ts';
import { type CephCommands, type Command, isQuestion } from './models/ceph-commands.ts';
import type { Hardware } from './models/hardware.ts';
import type { KubeModel } from './models/kube.ts';
import type { Container } from './models/kubelets.ts';
import { authorize, authorizeInCeph } from './models/rbac.ts';
import type { Writes } from './writes.ts';

/** The longest that a write takes to arrive. */
export const writeMs = 20;

/** The world, as far as a process reaches it. */
export interface Surroundings {
  readonly clock: Clock;
  readonly kube: KubeModel;
  readonly bus: BusModel;
  readonly commands: CephCommands;
  readonly hardware: Hardware;
  readonly weather: Set<Weather>;
  readonly writes: Writes;
  readonly events: SpirulaEvent[];
  nextWrite(running: Running, what: string, body?: object): Strike | undefined;
  freeze(running: Running, strike: Strike): void;
  restartSoon(running: Running): void;
  isSpare(running: Running): boolean;
  note(running: Running, what: string): void;
}

const config = { server: 'simulated' };
const kinds = new WeakMap<Kind, Kind>();

/** The model never changes an object, so each is parsed once. */
function remembering<T extends Resource>(kind: Kind<T>): Kind<T> {
  if (!kinds.has(kind)) {
    const parsed = new WeakMap<object, T>();
    const parse = (raw: object): T => parsed.get(raw) ?? (parsed.set(raw, kind.schema.parse(raw)).get(raw) as T);
    kinds.set(kind, { ...kind, schema: { parse } as unknown as Kind['schema'] });
  }
  return kinds.get(kind) as Kind<T>;
}

class RememberingKube extends Kube {}
for (const name of ['get', 'list', 'create', 'replace', 'patch', 'setStatus'] as const) {
  // oxlint-disable-next-line unbound-method
  const plain = Kube.prototype[name] as (this: Kube, kind: Kind, ...rest: unknown[]) => unknown;
  Object.assign(RememberingKube.prototype, {
    [name](this: Kube, kind: Kind, ...rest: unknown[]): unknown {
      return plain.call(this, remembering(kind), ...rest);
    },
  });
}

/** One process of the product, with its ways to the outside. Every fault of a process is made here. */
export class Running implements Actor {
  readonly name: string;
  readonly track: Track;
  readonly world: Surroundings;
  /** The container that the process runs in, if it is an agent. */
  readonly container?: Container;
  frozenUntil = 0;
  #killed = false;

  constructor(world: Surroundings, name: string, track: Track = 'stable', container?: Container) {
    this.world = world;
    this.name = name;
    this.track = track;
    this.container = container;
  }

  get dead(): boolean {
    return this.#killed || this.container?.dead === true;
  }

  kill(): void {
    this.#killed = true;
    if (this.container) this.container.crash();
    else this.world.restartSoon(this);
  }

  /** Reaches a model after a moment, and gives its answer after another. */
  call<T>(
    what: string,
    writes: boolean,
    effect: () => T,
    timeout: () => Error = () => new Error(`${what} timed out`),
    body?: object,
  ): Promise<T> {
    const { clock, weather } = this.world;
    const fault = writes ? this.world.nextWrite(this, what, body) : this.world.writes.byName(`${this.name}: ${what}`);
    return new Promise((resolve, reject) => {
      if (fault?.kind === 'crash before') return this.kill();
      if (fault?.kind === 'freeze') this.world.freeze(this, fault);
      const arrive = (): void => {
        let settle: () => void;
        try {
          const result = effect();
          settle = fault?.kind === 'timeout' ? () => reject(timeout()) : () => resolve(result);
        } catch (error) {
          settle = () => reject(error as Error);
        }
        if (fault?.kind === 'crash after') this.kill();
        else if (weather.has('slow replies')) clock.after(clock.random.between(0, 1000), this, settle);
        else settle();
      };
      clock.after(clock.random.between(1, writes ? writeMs : 8), this, arrive);
    });
  }

  kube(): Kube {
    const { kube, weather } = this.world;
    const silence = (): Error => new NoAnswerError('Kubernetes does not answer');
    return new RememberingKube(config, {
      send: (method, path, body) =>
        this.call(
          `${method} ${path}`,
          method !== 'GET' && !path.includes('dryRun='),
          () => {
            if (weather.has('no Kubernetes')) throw silence();
            // A canary may come from another checkout, which has other grants.
            if (this.track === 'stable') authorize(this.name, method, path);
            return kube.handle(method, path, body);
          },
          silence,
          body,
        ),
    });
  }

  rados(): Rados {
    const { commands, weather } = this.world;
    const send = (to: 'mon' | 'mgr', command: Command): Promise<string> => {
      const silence = (): Error => new CephError(command.prefix, -110);
      const effect = (): string => {
        if (to === 'mgr' && weather.has('no manager')) throw silence();
        if (this.track === 'stable' && !isQuestion(command)) authorizeInCeph(this.name, to, command.prefix);
        return commands.run(command);
      };
      const asks = isQuestion(command);
      return this.call(asks ? command.prefix : JSON.stringify(command), !asks, effect, silence);
    };
    const rados = {
      send,
      sendForBytes: async (to: 'mon' | 'mgr', command: Command) => Buffer.from(await send(to, command)),
      closed: false,
      async close() {},
    };
    return rados as unknown as Rados;
  }

  inform<T extends Resource>(kind: Kind<T>, options: InformerOptions<T>): () => T[] {
    const { kube, clock, weather } = this.world;
    const labels = Object.entries(options.labels ?? {});
    const seen = new Map<string, T>();
    let last = 0;
    kube.watch(kind.plural, (raw, deleted) => {
      const { name, uid, labels: own } = raw.metadata;
      if (this.dead || (options.name ?? name) !== name || !labels.every(([key, value]) => own?.[key] === value)) return;
      last = Math.max(last, clock.now + clock.random.between(1, weather.has('slow replies') ? 3000 : 20));
      clock.after(last - clock.now, this, () => {
        const object = remembering(kind).schema.parse(raw);
        if (deleted) seen.delete(uid);
        else seen.set(uid, object);
        options.onChange(object, deleted);
      });
    });
    return () => [...seen.values()];
  }

  bus(): Bus {
    const { bus, clock, weather } = this.world;
    const hint = async (service: Service, key: Key, track?: Track): Promise<void> => {
      const roll = clock.random.next();
      const later = (): void =>
        void clock.after(clock.random.between(1, 20_000), undefined, () => bus.hint(service, key, track));
      if (weather.has('lost hints') && roll < 0.7) return;
      if (weather.has('late hints') || weather.has('repeated hints')) later();
      if (!weather.has('late hints')) bus.hint(service, key, track);
    };
    const work: Bus['work'] = (options) => {
      const failures = new Map<string, number>();
      const handle = async (key: Key): Promise<Outcome> => {
        const count = (failures.get(key.kind + key.name) ?? 0) + 1;
        failures.delete(key.kind + key.name);
        return options.handle(key).catch((error: unknown) => {
          this.world.note(this, `failed on ${key.kind} ${key.name}: ${messageOf(error)}`);
          failures.set(key.kind + key.name, count);
          return { againInMs: Math.min(100 * 2 ** count, 30_000) };
        });
      };
      bus.join(options.service, options.track, {
        isAlive: () => !this.dead && this.frozenUntil <= clock.now,
        take: (key) => new Promise((resolve) => clock.after(0, this, () => resolve(handle(key)))),
      });
      return new Promise(() => {});
    };
    const canaries = {
      route: async (service: string) => bus.routes.get(service),
      reclaim: async (resend: (service: Service, key: Key) => void) => bus.reclaim(resend),
      async report() {},
    };
    const holder = clock.random.uuid();
    const own = {
      hint,
      work,
      canaries,
      ensure: async () => String(bus.mark),
      // A container that restarts keeps its name, and so its lease.
      lease: async (name: string, host: string) => bus.lease(name, this.world.isSpare(this) ? holder : host),
      publish: (event: SpirulaEvent) =>
        this.call('publish', false, () => {
          if (weather.has('no event stream')) throw new Error('NATS does not store events');
          this.world.events.push(event);
        }),
    };
    return own as unknown as Bus;
  }
}
