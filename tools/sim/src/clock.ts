import crypto from 'node:crypto';
import channels from 'node:diagnostics_channel';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import Queue from 'tinyqueue';
import { Random } from './random.ts';

/** A simulated process. The code of a dead one never runs again, and the timers and replies of a frozen one wait. */
export interface Actor {
  name: string;
  dead?: boolean;
  frozenUntil?: number;
}

interface Timer {
  at: number;
  order: number;
  actor?: Actor;
  run?: () => void;
}

export const epoch = Date.UTC(2026, 0, 1);

/**
 * Virtual time. One timer runs at a time, and all the promises that it settles before the next, so a run depends on
 * its seed alone, and `actor` is right throughout.
 */
export class Clock {
  now: number;
  actor: Actor | undefined;
  readonly random: Random;
  readonly #timers = new Queue<Timer>([], (a, b) => a.at - b.at || a.order - b.order);
  #order = 0;

  constructor(seed: number, now = epoch) {
    this.random = new Random(seed);
    this.now = now;
  }

  /** Sets a timer. One that has no actor belongs to the simulated world, and no crash or freeze stops it. */
  after(ms: number, actor: Actor | undefined, run: () => void): Timer {
    const timer = { at: this.now + Math.max(0, Math.round(ms)), order: this.#order++, actor, run };
    this.#timers.push(timer);
    return timer;
  }

  /** Runs timers until `work` has ended, or it is too late. */
  async run(work: () => Promise<void>, limitMs: number): Promise<'ended' | 'late'> {
    // oxlint-disable-next-line no-this-alias
    current.clock = this;
    const limit = this.now + limitMs;
    const { promise, resolve, reject } = Promise.withResolvers<'ended' | 'late'>();
    let over = false;
    work()
      .finally(() => (over = true))
      .then(() => resolve('ended'), reject);
    const [settled, onward] = [Promise.resolve(), (): void => process.nextTick(step)];
    const step = (): void => {
      if (over) return;
      const timer = this.#next();
      if (!timer || timer.at > limit) return resolve('late');
      [this.now, this.actor] = [timer.at, timer.actor];
      // Node runs the promises first that are ready, and only then the next tick.
      void settled.then(onward);
      timer.run?.();
    };
    void settled.then(onward);
    return promise;
  }

  #next(): Timer | undefined {
    for (let timer; (timer = this.#timers.pop());) {
      if (!timer.run || timer.actor?.dead) continue;
      const thaw = timer.actor?.frozenUntil ?? 0;
      if (thaw <= timer.at) return timer;
      this.#timers.push(Object.assign(timer, { at: thaw }));
    }
    return undefined;
  }
}

export const current = { clock: new Clock(0) };

/** Gives this whole process the current clock's time and randomness. It cannot be undone. */
export function takeOverTime(): void {
  globalThis.Date = class extends Date {
    constructor(time: number | string | Date = current.clock.now) {
      super(time);
    }

    static override now(): number {
      return current.clock.now;
    }
  } as DateConstructor;
  const after = (run: () => void, ms = 0): Timer => current.clock.after(ms, current.clock.actor, run);
  Object.assign(globalThis, { setTimeout: after, clearTimeout: (timer?: Timer) => timer && (timer.run = undefined) });
  const sleep = (ms: number, _: unknown, { signal }: { signal?: AbortSignal } = {}): Promise<void> =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      // A process is killed and never told to stop, so only the signals of short waits matter.
      after(resolve, ms);
    });
  Object.assign(timers, { setTimeout: sleep });
  const randomBytes = (length: number): Buffer => {
    const bytes = Buffer.allocUnsafe(length);
    for (let at = 0; at < length; at++) bytes[at] = current.clock.random.between(0, 255);
    return bytes;
  };
  Object.assign(crypto, { randomUUID: () => current.clock.random.uuid(), randomBytes });
  // Each service would stay subscribed after its run.
  Object.assign(channels, { subscribe() {} });
  syncBuiltinESMExports();
}
