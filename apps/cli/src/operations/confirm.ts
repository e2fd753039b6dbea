import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import type { Kube } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { printable, remark } from '../output.ts';

/**
 * Throws unless standard input is a terminal. Call this function before any work that a person would have to confirm.
 */
export function requireTerminal(consequence: string): void {
  if (!process.stdin.isTTY) throw new UsageError(`${consequence} Without a terminal to ask on, pass --yes.`);
}

/** Asks a question on the terminal, and throws unless the answer is yes. For a change to a cluster, use `confirm`. */
export async function ask(lines: string[], question: string): Promise<void> {
  remark(...lines);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Older versions of Node leave the question pending for ever after Ctrl-C or Ctrl-D, and no version settles the
  // question when the input ends.
  const closed = once(terminal, 'close').then(() => '');
  const answer = await Promise.race([terminal.question(printable(`${question} [y/N] `)), closed]).catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.');
}

/**
 * Asks before a change to a cluster or, with --yes, prints what is being done. Both messages name the kubeconfig
 * context and also its server, because installers give the contexts of different clusters the same name.
 */
export async function confirm(
  { config: { context, server } }: Kube,
  { yes }: { yes?: boolean },
  lines: string[],
  question: string,
): Promise<void> {
  const located = `${context === undefined ? "This pod's cluster" : `Context ${context}`} (${server}): ${question}`;
  if (yes) remark(`${located} Yes, by --yes.`);
  else await ask(lines, located);
}
