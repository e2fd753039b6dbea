/** What the models need of a clock, so that they run on the real one too. */
export interface Time {
  /** Runs `work` after a delay between these two. It belongs to no process, so no crash stops it. */
  soon(leastMs: number, mostMs: number, work: () => void): void;
  uuid(): string;
}

export const realTime: Time = {
  soon: (leastMs, mostMs, work) => void setTimeout(work, leastMs + Math.random() * (mostMs - leastMs)).unref(),
  uuid: () => crypto.randomUUID(),
};

export const wait = (time: Time, leastMs: number, mostMs: number): Promise<void> =>
  new Promise((resolve) => time.soon(leastMs, mostMs, resolve));
