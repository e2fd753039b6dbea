import { createInterface } from 'node:readline/promises';
import { UsageError } from '../errors.ts';
import { printable, remark } from '../output.ts';

/** Call this before any work that only a person at a terminal could confirm. */
export function requireTerminal(consequence: string): void {
  if (!process.stdin.isTTY) throw new UsageError(`${consequence} Without a terminal to ask on, pass --yes.`);
}

export async function confirm(lines: string[], question: string): Promise<void> {
  remark(...lines);
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(printable(`${question} [y/N] `)).catch(() => '');
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.');
}
