import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Argv } from '@spirula/runtime/exec';
import { hideSecrets } from '@spirula/runtime/secrets';

const maxKept = 8000;

export interface Started {
  child: ChildProcessWithoutNullStreams;
  /** Never rejects. A program that is not installed ends with 127, and one that is killed with 128. */
  ended: Promise<{ code: number; stderr: string }>;
}

const running = new Set<ChildProcessWithoutNullStreams>();
const interruption = new AbortController();

/** This signal is aborted once the command has been told to stop. */
export const interrupted = interruption.signal;

/** Ends the programs that are running, in the way that lets restic remove its lock. What was waiting for them cleans up. */
export function interrupt(): void {
  interruption.abort(new Error('It was interrupted'));
  for (const child of running) child.kill('SIGINT');
}

/** Starts a program whose input or output is too large to hold. */
export function start([program, ...args]: Argv, env: Record<string, string>, cwd?: string): Started {
  const child = spawn(program, args, { env: { ...process.env, ...env }, cwd });
  running.add(child.on('close', () => running.delete(child)));
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-maxKept)));
  child.stdin.on('error', () => {});
  const ended = new Promise<{ code: number; stderr: string }>((resolve) => {
    child.on('error', () =>
      resolve({ code: 127, stderr: `${program} cannot be run. Install it, or use Spirula's image.` }),
    );
    child.on('close', (code) => resolve({ code: code ?? 128, stderr }));
  });
  return { child, ended };
}

/** What a program said last, on one line and without secrets. */
export function lastWords(stderr: string, count = 3): string {
  const lines = new Set(
    hideSecrets(stderr, process.env)
      .split(/[\r\n]+/)
      .map((line) => line.trim()),
  );
  return [...lines].filter(Boolean).slice(-count).join(' ').slice(0, 1000) || 'it was killed';
}
