/** What the models need of a clock, so that they run on the real one too. */
export interface Time {
  /** Runs `work` at a moment between these two, as nobody's. */
  soon(leastMs: number, mostMs: number, work: () => void): void;
  uuid(): string;
}

export const realTime: Time = {
  soon: (leastMs, mostMs, work) => void setTimeout(work, leastMs + Math.random() * (mostMs - leastMs)).unref(),
  uuid: () => crypto.randomUUID(),
};

export const wait = (time: Time, leastMs: number, mostMs: number): Promise<void> =>
  new Promise((resolve) => time.soon(leastMs, mostMs, resolve));
