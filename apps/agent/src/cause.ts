import { isIoError } from '@spirula/api';
import type { CommandError } from '@spirula/runtime/exec';

/** Matches Python's stack frames, and the frames and recent debug lines that Ceph's programs dump when they crash. */
const frames = /^Traceback.*\n(?: {2}.*\n)*|^(?: stderr:)? +-?\d+[:>] .*\n/gm;

/**
 * Splits a program's output into lines, without the repeats and stack frames that would push the cause of a failure out
 * of the end of a log.
 */
export function linesOf(output: string): string[] {
  const lines = `${output}\n`.replaceAll(frames, '').split('\n');
  return [...new Set(lines.map((line) => line.trim()).filter(Boolean))];
}

/** LVM reads every disk of the node, and reports a dead disk whichever disk it was asked to work on. */
function isAboutAnotherDisk(line: string, own: string[]): boolean {
  const [, first, second] = /Error reading device (\/dev\/\S+)|(\/dev\/\S+): read failed/.exec(line) ?? [];
  const path = first ?? second;
  return path !== undefined && !own.includes(path);
}

const shorten = (line: string): string => line.slice(0, 300);

/**
 * Extracts the reason for a failure from a program's output. Programs end with something general, such as "Aborting" or
 * the name of the command that failed, so the most specific of the earlier lines is put before the last line.
 */
export function causeIn(output: string[]): string {
  const lines = output.map((line) => line.replace(/^\s*(?:-->|stderr:)?\s*/, '').trim()).filter(Boolean);
  const last = lines.at(-1) ?? 'nothing';
  const refusal = /Spirula did not let .*/.exec(last)?.[0];
  if (refusal !== undefined) return refusal.slice(0, 600);

  const errnos = lines.flatMap((line) => /\(\d+\) [A-Z][\w /]+$/.exec(line)?.[0] ?? []);
  // ceph-volume marks its own lines with an arrow, and announces each program whose error lines it passes on.
  const ofLastProgram = output.slice(output.findLastIndex((line) => line.startsWith('Running command')) + 1);
  const before = output.at(-1)?.includes('-->')
    ? ofLastProgram.map((line) => /^\s*stderr:\s*(.+)/.exec(line)?.[1]).findLast(Boolean)
    : lines.slice(0, -1).findLast((line) => !line.startsWith('WARNING'));
  const detail = errnos.findLast(isIoError) ?? lines.findLast(isIoError) ?? errnos.at(-1) ?? before;
  return detail === undefined || last.includes(detail) ? shorten(last) : `${shorten(detail)}; ${last.slice(0, 120)}`;
}

/**
 * Returns a program's failure as one sentence for a status, along with the lines that the program printed. `own` has
 * the paths of the devices that the program worked on.
 */
export function explain({ program, result }: CommandError, own: string[]): { message: string; lines: string[] } {
  const lines = linesOf(result.stderr.trim() || result.stdout);
  const relevant = lines.filter((line) => !isAboutAnotherDisk(line, own));
  const said = relevant.length > 0 ? `said: ${causeIn(relevant)}` : `exited with ${result.code} and gave no reason`;
  return { message: `${program} ${said}`, lines };
}

/**
 * Thrown when the Ceph image works but Vault does not return an OSD's key. The agent has a separate exit code for it.
 */
export class KeyUnavailableError extends Error {}
