import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { messageOf } from '@spirula/runtime';

// An error on standard output or standard error never interrupts a command, which may be halfway through a backup. If
// the reader has closed the pipe, as "head" does, the exit code still depends only on the command's work. Any other
// write error makes the command exit with a failure.

const readerHasGone = ['EPIPE', 'ECONNRESET'];

/**
 * The streams on which a write has failed. Nothing more is written to these streams, so that a file is cut short at
 * worst, and never has a hole.
 */
const broken = new Set<NodeJS.WriteStream>();
let onlyPrints = false;

function giveUp(stream: NodeJS.WriteStream, error: NodeJS.ErrnoException): void {
  if (broken.has(stream)) return;
  broken.add(stream);
  if (!readerHasGone.includes(error.code ?? '')) {
    process.on('exit', (code) => (process.exitCode = code || 1));
    if (stream === process.stdout)
      write(
        process.stderr,
        `spirula: The output is incomplete, because standard output cannot be written (${messageOf(error)}). Make room, or send it elsewhere.\n`,
      );
  }
  if (onlyPrints && stream === process.stdout) process.exit();
}

/** Installs the error handlers of both streams. Call this function once, before anything is written. */
export function handleStreamErrors(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on('error', (error: Error) => giveUp(stream, error));
}

/**
 * Makes the process exit as soon as a write shows that nobody gets its output. Call this function only in a command
 * that changes nothing and checks nothing.
 */
export function exitWhenOutputEnds(): void {
  onlyPrints = true;
}

export function write(stream: NodeJS.WriteStream & { fd?: number }, text: string): void {
  const { fd } = stream;
  if (broken.has(stream)) return;
  if (fd === undefined || (stream as object) instanceof Socket) {
    stream.write(text);
    return;
  }
  // A file is written directly, because Node's own stream for a file ignores a short write, which is the first sign of
  // a disk that is filling up.
  try {
    writeFileSync(fd, text);
  } catch (error) {
    giveUp(stream, error as Error);
  }
}
