import { keyText } from '@spirula/bus';
import { pause } from '@spirula/runtime';
import type { Hint } from './routes.ts';

type Send = (hints: Hint[]) => void;

/** Lets a burst of hints through at once, and then one hint at a time. Waiting hints for one key are merged. */
class Lane {
  readonly #waiting = new Map<string, Hint>();
  readonly #send: Send;
  readonly #burstMs: number;
  readonly #gapMs: number;
  /** The time by which the hints that were sent so far would have gone through, at one every `gapMs`. */
  #busyUntil = 0;
  #resting = false;

  constructor(send: Send, burst: number, gapMs: number) {
    this.#send = send;
    this.#burstMs = burst * gapMs;
    this.#gapMs = gapMs;
  }

  add(hint: Hint): void {
    this.#waiting.set(keyText(hint[1]), hint);
    if (!this.#resting) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#resting = true;
    for (const [id, hint] of this.#waiting) {
      if (this.#busyUntil + this.#gapMs - Date.now() > this.#burstMs) await pause(this.#gapMs);
      // The upper bound protects against a clock that was set back.
      this.#busyUntil = Math.min(Math.max(this.#busyUntil, Date.now()) + this.#gapMs, Date.now() + this.#burstMs);
      this.#waiting.delete(id);
      this.#send([hint]);
    }
    this.#resting = false;
  }
}

type Pace = [burst: number, gapMs: number];

const everyNode: Pace = [8, 100];
const routine: Pace = [8, 400];
const brisk: Pace = [20, 250];

/**
 * Returns the rate limit for a hint, or undefined unless its key stands for a whole cluster or node. A reconcile that
 * only sums up status can wait longest.
 */
function paceOf([service, { kind }]: Hint): Pace | undefined {
  if (kind === 'health') return [1, 1000];
  if (kind === 'cluster' && service === 'provisioner') return [2, 500];
  if (kind === 'node' || kind === 'clients') return [4, 250];
  if (kind === 'update') return [2, 250];
  return kind === 'cluster' || kind === 'sets' || kind === 'budget' ? brisk : undefined;
}

/**
 * Rate-limits hints, so that a large cluster's hints do not crowd out the one that a person is waiting for. No hint is
 * dropped. The limit is needed because every change to an OSD hints the keys of its node and its whole cluster, and a
 * resync hints every node.
 */
export class Pacer {
  readonly #send: Send;
  readonly #shared = new Map<string, Lane>();
  readonly #lanes = new Map<string, Lane>();

  constructor(send: Send) {
    this.#send = send;
  }

  /** Queues hints. `isRoutine` marks a periodic resync, which nobody waits for, and which is spread over minutes. */
  add(hints: Hint[], isRoutine = false): void {
    const fansOut = ['node', 'clients'].filter((kind) => hints.filter(([, key]) => key.kind === kind).length > 1);
    for (const hint of hints) {
      const pace = paceOf(hint);
      if (fansOut.includes(hint[1].kind)) this.#sharedLane(hint, isRoutine).add(hint);
      else if (pace) this.#laneFor(hint, pace).add(hint);
      else this.#send([hint]);
    }
  }

  /** Returns the lane that all nodes' keys of one kind share, when one change hints several nodes. */
  #sharedLane([, { kind }]: Hint, isRoutine: boolean): Lane {
    const name = `${kind} ${isRoutine}`;
    const lane = this.#shared.get(name) ?? new Lane(this.#send, ...(isRoutine ? routine : everyNode));
    this.#shared.set(name, lane);
    return lane;
  }

  #laneFor([service, key]: Hint, pace: Pace): Lane {
    // The map is bounded, because anyone can label a pod with any cluster name. A lane that is dropped from the map
    // still sends the hints that it holds.
    if (this.#lanes.size > 10_000) this.#lanes.clear();
    const name = `${service} ${keyText(key)}`;
    const lane = this.#lanes.get(name) ?? new Lane(this.#send, ...pace);
    this.#lanes.set(name, lane);
    return lane;
  }
}
