import type { PrepareOutcome } from '@spirula/api';
import { messageOf } from '@spirula/runtime/errors';
import { CommandError } from '@spirula/runtime/exec';
import { explain } from '../cause.ts';
import { PassingRefusal, Refusal } from './free.ts';

export interface Attempt {
  /** Returns the paths of the devices that the attempt has found so far. */
  paths(): string[];
  /** Removes what earlier attempts left, and throws a Refusal unless the disks are free. */
  check(): Promise<void>;
  write(): Promise<void>;
  /** Removes what `write` left. */
  undo(): Promise<void>;
}

export async function runAttempt(attempt: Attempt): Promise<PrepareOutcome> {
  try {
    await attempt.check();
  } catch (error) {
    if (!(error instanceof Refusal)) return failure(error, attempt.paths(), false);
    return { state: 'Refused', message: error.message, passing: error instanceof PassingRefusal || undefined };
  }
  try {
    await attempt.write();
    return { state: 'Prepared' };
  } catch (error) {
    const undone = await attempt.undo().then(
      () => true,
      (second: unknown) => {
        console.error(`Could not undo: ${messageOf(second)}`);
        return false;
      },
    );
    return failure(error, attempt.paths(), undone);
  }
}

function failure(error: unknown, paths: string[], undone: boolean): PrepareOutcome {
  console.error(messageOf(error));
  if (!(error instanceof CommandError)) return { state: 'Failed', message: messageOf(error).slice(0, 300), undone };
  const { message, lines } = explain(error, paths);
  return {
    state: 'Failed',
    message,
    log: lines
      .slice(-15)
      .map((line) => line.slice(0, 160))
      .join('\n'),
    undone,
  };
}

export function classFlag(deviceClass: string | undefined): string[] {
  return deviceClass === undefined ? [] : ['--crush-device-class', deviceClass];
}

export function idFlag(keptId: number | undefined): string[] {
  return keptId === undefined ? [] : ['--osd-id', String(keptId)];
}
