import type { Strike, WriteName } from './fault-kinds.ts';

/** Counts the writes of a run, and finds the faults that are tied to them. */
export class Writes {
  count = 0;
  readonly #byNumber = new Map<number, Strike>();
  #byName: { names: RegExp[]; act: () => Strike | undefined }[] = [];

  strikeAt(number: number, strike: Strike): void {
    this.#byNumber.set(number, strike);
  }

  /** Calls `act` at the next write of this name. What it returns strikes that write. */
  onWrite(name: WriteName, act: () => Strike | undefined): void {
    this.#byName.push({ names: [name].flat().map((one) => new RegExp(one)), act });
  }

  /** Counts one more write, and returns what strikes it. */
  next(name: string, body?: object): Strike | undefined {
    const counted = this.#byNumber.get(++this.count);
    return this.byName(name, body) ?? counted;
  }

  /** Returns what strikes a read or a write by its name. */
  byName(name: string, body?: object): Strike | undefined {
    if (this.#byName.length === 0) return undefined;
    const whole = body ? `${name} ${JSON.stringify(body)}` : name;
    for (const { names } of this.#byName) if (names[0]?.test(whole)) names.shift();
    const due = this.#byName.filter(({ names }) => names.length === 0);
    this.#byName = this.#byName.filter(({ names }) => names.length > 0);
    return due.map(({ act }) => act()).find((strike) => strike !== undefined);
  }

  /** No write from now on is struck by its number. */
  spareTheRest(): void {
    this.#byNumber.clear();
  }
}
