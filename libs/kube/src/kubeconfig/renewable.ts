/** The credentials that an exec plugin or an identity provider has issued. */
export interface Issued {
  token?: string;
  cert?: string;
  key?: string;
  expiresAt: number;
}

/**
 * Caches credentials until they expire or are refused. Calls that need new credentials at the same time share one
 * renewal.
 */
export class Renewable {
  readonly #renew: () => Promise<Issued>;
  #current?: Issued;
  #pending?: Promise<Issued>;

  constructor(renew: () => Promise<Issued>) {
    this.#renew = renew;
  }

  async get(): Promise<Issued> {
    if (this.#current && this.#current.expiresAt > Date.now()) return this.#current;
    this.#pending ??= this.#renew()
      .then((issued) => (this.#current = issued))
      .finally(() => (this.#pending = undefined));
    return this.#pending;
  }

  forget(refused: Issued): void {
    if (this.#current === refused) this.#current = undefined;
  }
}
