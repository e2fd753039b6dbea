import { duration, printable } from './output.ts';
import { write } from './standard-streams.ts';

/**
 * Prints each step as a permanent line. On a terminal, the current wait is one line that is rewritten in place. On any
 * other stream, waits are printed as plain lines.
 */
export class Progress {
  readonly #stream: NodeJS.WriteStream;
  #lastWait = { reason: '', text: '', at: 0 };

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  line(text: string): void {
    this.clear();
    write(this.#stream, `${printable(text)}\n`);
  }

  wait(reason: string, text: string, waitedMs: number, bar?: string): void {
    const last = this.#lastWait;
    const fits = this.#stream.isTTY && printable(text).length + 24 < this.#stream.columns;
    if (fits) {
      this.clear();
      write(this.#stream, printable(`${duration(waitedMs).padStart(6)}  ${'waiting'.padEnd(12)}  ${text}`));
    } else if (waitedMs > 2000 && text !== last.text && (reason !== last.reason || Date.now() - last.at > 10_000)) {
      this.line(`${''.padEnd(6)}  ${'waiting'.padEnd(12)}  ${text}`);
      this.#lastWait = { reason, text, at: Date.now() };
    }
    if (fits || !this.#stream.isTTY || bar === undefined) return;
    this.clear();
    write(this.#stream, `${duration(waitedMs).padStart(6)}  ${bar}`.slice(0, this.#stream.columns - 1));
  }

  clear(): void {
    if (this.#stream.isTTY) write(this.#stream, '\r\u001B[K');
  }
}
