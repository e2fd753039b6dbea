import { spawn } from 'node:child_process';
import { hideSecrets } from './secrets.ts';

export interface RunOptions {
  input?: string;
  /** The variables that the program gets in addition to this process's environment. */
  env?: Record<string, string>;
  cwd?: string;
  timeoutMs?: number;
  /** An open file that gets the program's standard output, which is then not returned. */
  outputFd?: number;
}

export interface RunResult {
  /** The exit code. The code is 128 if any signal killed the program, including the signal that a timeout sends. */
  code: number;
  stdout: string;
  stderr: string;
}

export type Argv = readonly [string, ...string[]];

export class CommandError extends Error {
  readonly program: string;
  readonly result: RunResult;

  constructor(program: string, result: RunResult) {
    // Duplicate lines are dropped, because tools that retry print the same line many times.
    const lines = new Set(hideSecrets(result.stderr.trim() || result.stdout.trim(), process.env).split('\n'));
    super(`${program} exited with ${result.code}: ${[...lines].slice(-15).join('\n')}`);
    this.program = program;
    this.result = result;
  }
}

/** Runs a program without a shell and reports how it ended. Rejects only if the program cannot be started. */
export function attempt([program, ...args]: Argv, options: RunOptions = {}): Promise<RunResult> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, {
      // The chart sets these two for Node. They would make osdmaptool four times as slow on a large map.
      env: { ...process.env, MALLOC_ARENA_MAX: undefined, MALLOC_MMAP_THRESHOLD_: undefined, ...options.env },
      cwd: options.cwd,
      timeout: options.timeoutMs,
      killSignal: 'SIGKILL',
      stdio: ['pipe', options.outputFd ?? 'pipe', 'pipe'],
    });
    let stdout = '';
    let stderr = '';
    child.stdout?.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    child.on('error', reject);
    child.on('close', (code) => resolve({ code: code ?? 128, stdout, stderr }));
    // A program may exit without reading its input. The write error is ignored, because the exit code reports any
    // failure.
    child.stdin?.on('error', () => {}).end(options.input);
  });
}

/** Runs a program without a shell and returns its output, or throws a CommandError. */
export async function run(argv: Argv, options: RunOptions = {}): Promise<string> {
  const result = await attempt(argv, options);
  if (result.code !== 0) throw new CommandError(argv[0], result);
  return result.stdout;
}
