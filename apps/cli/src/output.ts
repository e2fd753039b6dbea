import type { Finding, Wait } from '@spirula/api';
import { hideSecrets } from '@spirula/runtime/secrets';
import { write } from './standard-streams.ts';

const shortEscapes: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/**
 * Escapes a line so that it cannot control the terminal, begin another line or reorder its own text, whatever names,
 * serials and logs from outside it holds. The escapes are those of JSON and YAML, so inside double quotes they stand
 * for exactly the original text.
 */
export function printable(line: string): string {
  return line.replaceAll(
    /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu,
    (sign) => shortEscapes[sign] ?? `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

const [red, green, yellow, cyan, usual] = [31, 32, 33, 36, 39];
const colours = {
  Stalled: red,
  HEALTH_ERR: red,
  FAILED: red,
  HEALTH_WARN: yellow,
  Reconciling: cyan,
  Ready: green,
  HEALTH_OK: green,
};
const coloured = new RegExp(`\\b(${Object.keys(colours).join('|')})\\b`, 'g');

/**
 * Colours the words that name a state, such as Ready or HEALTH_ERR, if the stream is a terminal and NO_COLOR is not
 * set.
 */
export function painted(text: string, stream: { isTTY?: boolean } = process.stdout, env = process.env): string {
  if (!stream.isTTY || env.NO_COLOR || env.TERM === 'dumb') return text;
  return text.replaceAll(coloured, (word) => `\u001B[${colours[word as keyof typeof colours]}m${word}\u001B[${usual}m`);
}

const textOf = (lines: string[]): string => `${lines.map(printable).join('\n')}\n`;

/**
 * Prints lines of a command's result. Each string stays on one line, so split a text that should have several lines.
 */
export function say(...lines: (string | string[])[]): void {
  write(process.stdout, painted(textOf(lines.flat())));
}

/** Prints JSON, on one line unless `indent` is given. */
export function sayJson(value: object, indent?: number): void {
  write(process.stdout, textOf(JSON.stringify(value, undefined, indent).split('\n')));
}

/** Prints text that is not the command's result. The text goes to standard error, so that the result can be piped. */
export function remark(...lines: (string | string[])[]): void {
  write(process.stderr, textOf(lines.flat().map((line) => hideSecrets(line))));
}

/** Prints an error. Every line after the first is indented, so that it cannot be mistaken for a separate message. */
export function complain(message: string): void {
  const lines = hideSecrets(message).trimEnd().split('\n');
  write(process.stderr, textOf(lines.map((line, index) => (index === 0 ? line : `  ${line}`))));
}

/** Prints an error as one line of JSON. It goes to standard error, since a result may have been printed already. */
export function complainInJson(error: { reason: string; message: string; exitCode: number }): void {
  write(process.stderr, textOf([JSON.stringify({ error: { ...error, message: hideSecrets(error.message) } })]));
}

/** Prints a command's result: as JSON under `-o json`, else as text. */
export function show({ output }: { output?: string }, value: object, lines: () => string[]): void {
  if (output === 'json') sayJson(value, 2);
  else say(lines());
}

/** Formats columns as kubectl prints them, without borders, so that grep and awk work. */
export function table(header: string[], rows: (string | number | undefined)[][]): string[] {
  const cells = [header, ...rows.map((row) => row.map((cell) => printable(String(cell ?? '')) || '-'))];
  const widths = header.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`;
  return seconds < 3 * 86_400 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

export function waitLine({ since, next }: Wait): string {
  return `Waiting for ${duration(Date.now() - Date.parse(since))}. ${next}`;
}

export function findingLines(label: 'warning' | 'error', findings: Finding[]): string[] {
  return findings.map(({ path, message }) => printable(`${label}: ${path}: ${message}`));
}
