import { randomUUID } from 'node:crypto';
import type { Bus, Figures } from '@spirula/bus';

const examplesKept = 5;
/** Unchanged figures are sent again this often, which is well within the time after which the bus forgets them. */
const repeatMs = 60_000;

/** Counts what this process has done since its service's canary began, so that the canary can be judged. */
export class Scorecard {
  readonly #instance = randomUUID();
  readonly #service: string;
  readonly #track: string;
  #card?: { canary: string; figures: Figures };
  #sent = { text: '', at: 0 };

  constructor(service: string, track: string) {
    this.#service = service;
    this.#track = track;
  }

  count(canary: string, step: number, kind: string, ms: number, failed: boolean): void {
    const { tallies } = this.#figuresOf(canary);
    const known = tallies.find((one) => one.step === step && one.kind === kind);
    const tally = known ?? { step, kind, passes: 0, errors: 0, ms: 0 };
    if (!known) tallies.push(tally);
    tally.passes++;
    tally.errors += Number(failed);
    tally.ms += Math.round(ms);
  }

  differed(canary: string, example: Figures['examples'][number]): void {
    const figures = this.#figuresOf(canary);
    figures.differences++;
    const others = figures.examples.filter(({ key, stable }) => key !== example.key || stable !== example.stable);
    figures.examples = [...others, example].slice(-examplesKept);
  }

  unshared(canary: string): void {
    this.#figuresOf(canary).unshared++;
  }

  /** Sends the figures if they have changed or `repeatMs` has passed. If sending fails, the next call tries again. */
  async report(bus: Pick<Bus['canaries'], 'report'>): Promise<void> {
    const text = JSON.stringify(this.#card);
    if (!this.#card || (text === this.#sent.text && Date.now() - this.#sent.at < repeatMs)) return;
    await bus.report(this.#service, this.#card.canary, this.#instance, this.#card.figures).then(
      () => (this.#sent = { text, at: Date.now() }),
      () => {},
    );
  }

  #figuresOf(canary: string): Figures {
    if (this.#card?.canary !== canary)
      this.#card = { canary, figures: { track: this.#track, tallies: [], unshared: 0, differences: 0, examples: [] } };
    return this.#card.figures;
  }
}
