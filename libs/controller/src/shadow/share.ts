import type { Key, ShadowCase } from '@spirula/bus';
import type { Rules } from '../pass.ts';
import { recorded } from './recording.ts';

/** The stable track's side of a shadow. It decides as usual, and then sends the facts and the step to the shadow. */
export class Shadowing {
  readonly #canary: string;
  readonly #send: (shadowCase: ShadowCase) => void;
  readonly #onFailure: (error: unknown) => void;

  constructor(canary: string, send: (shadowCase: ShadowCase) => void, onFailure: (error: unknown) => void) {
    this.#canary = canary;
    this.#send = send;
    this.#onFailure = onFailure;
  }

  decide<Args extends unknown[], Step>(key: Key, rules: Rules<Args, Step>, args: Args): Step {
    const { name, foreign } = rules;
    const { live, sent } = recorded(args);
    const step = rules.decide(...(live as Args));
    import('./codec.ts')
      .then(({ encode }) => {
        const [facts, taken] = [encode(sent, foreign), encode(step, foreign)];
        this.#send({ canary: this.#canary, key, decider: name, facts, step: taken });
      })
      .catch(this.#onFailure);
    return step;
  }
}
