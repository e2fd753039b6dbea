import { keyText } from '@spirula/bus';
import { pause } from '@spirula/runtime';
import type { Hint } from './routes.ts';

type Send = (hints: Hint[]) => void;

/** Lets a burst of hints through at once, and then one at a time. Those for one key that wait become one. */
class Lane {
  readonly #waiting = new Map<string, Hint>();
  readonly #send: Send;
  readonly #burstMs: number;
  readonly #gapMs: number;
  /** When those that went through would have, at the slow pace. */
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
      // The upper bound is for a clock that was set back.
      this.#busyUntil = Math.min(Math.max(this.#busyUntil, Date.now()) + this.#gapMs, Date.now() + this.#burstMs);
      this.#waiting.delete(id);
      this.#send([hint]);
    }
    this.#resting = false;
  }
}

const ofWholeCluster = new Set(['cluster', 'sets', 'update', 'budget', 'health']);

/**
 * Keeps a large cluster's hints from crowding out the one that a person waits for. It drops none. Every change to an
 * OSD hints the keys of its whole cluster, and a resync hints every node.
 */
export class Pacer {
  readonly #send: Send;
  readonly #everyNode: Lane;
  readonly #lanes = new Map<string, Lane>();

  constructor(send: Send) {
    this.#send = send;
    this.#everyNode = new Lane(send, 50, 100);
  }

  add(hints: Hint[]): void {
    const fansOut = hints.filter(([, { kind }]) => kind === 'node').length > 1;
    for (const hint of hints) {
      const [service, { kind }] = hint;
      if (kind === 'node' && fansOut) this.#everyNode.add(hint);
      else if (ofWholeCluster.has(kind)) this.#laneFor(`${service} ${kind}`).add(hint);
      else this.#send([hint]);
    }
  }

  #laneFor(name: string): Lane {
    const lane = this.#lanes.get(name) ?? new Lane(this.#send, 20, 250);
    this.#lanes.set(name, lane);
    return lane;
  }
}
