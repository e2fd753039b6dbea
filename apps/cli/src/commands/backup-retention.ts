import { parseRule, retained, type Rule, RuleError } from '@spirula/backup/retention';
import { z } from 'zod';
import { UsageError } from '../errors.ts';
import { readText } from '../files/text.ts';
import { say, show } from '../output.ts';
import type { GlobalOptions } from '../session.ts';

export function ruleFrom(text: string): Rule {
  try {
    return parseRule(text);
  } catch (error) {
    throw error instanceof RuleError ? new UsageError(error.message) : error;
  }
}

/** A time without a zone is local, as the rule's calendar is. */
function timeFrom(text: string, what: string): Date {
  const [, day = '', clock = '00:00', zone = ''] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/.exec(text.toUpperCase()) ??
    [];
  const time = new Date(`${day}T${clock}${zone.length === 3 ? `${zone}:00` : zone}`);
  if (!z.iso.date().safeParse(day).success || Number.isNaN(time.getTime()))
    throw new UsageError(`${what}, "${text.slice(0, 60)}", is not a time. Write it as 2026-01-31T00:42:00Z.`);
  return time;
}

export async function tryRetention(text: string, options: GlobalOptions & { now?: string }): Promise<void> {
  const rule = ruleFrom(text);
  const now = options.now === undefined ? new Date() : timeFrom(options.now, '--now');
  if (process.stdin.isTTY) throw new UsageError('Give the times of the backups on standard input, one on each line.');
  const backups = (await readText('-'))
    .split('\n')
    .map((line) => line.trim())
    .flatMap((line, index) => (line === '' ? [] : { line, time: timeFrom(line, `Line ${index + 1}`) }));
  const keep = retained(backups, rule, now);
  const linesWhere = (wanted: boolean): string[] =>
    backups.filter((one) => keep.has(one) === wanted).map(({ line }) => line);
  const kept = linesWhere(true);
  if (options.output === 'json') show(options, { kept, removed: linesWhere(false) }, () => []);
  else if (kept.length > 0) say(kept);
}
