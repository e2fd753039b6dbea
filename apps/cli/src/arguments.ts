import type { StringMap } from '@spirula/api';
import { InvalidArgumentError } from 'commander';
import { z } from 'zod';
import { UsageError } from './errors.ts';

const unitMs: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Parses a duration such as 30s or 2h, and returns it in milliseconds. */
export function parseDuration(flag: string, text: string): number {
  const [, amount, unit = ''] = /^(\d{1,4})([smhd])$/.exec(text) ?? [];
  const ms = unitMs[unit];
  if (ms === undefined) throw new UsageError(`${flag} ${text} is not a duration. Write it as 30s, 10m, 2h or 7d.`);
  return Number(amount) * ms;
}

export const isLabelKey = (text: string): boolean =>
  /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/.test(text);

export function parseLabels(flag: string, text: string): StringMap {
  const pairs = text.split(',').map((pair) => /^\s*([^=\s]+)==?([-\w.]{0,63})\s*$/.exec(pair)?.slice(1) ?? []);
  const keys = pairs.map(([key = '']) => key);
  if (!keys.every(isLabelKey) || new Set(keys).size < keys.length)
    throw new UsageError(`${flag} ${text} is not a list of labels. Write it as KEY=VALUE,... with each key once.`);
  return Object.fromEntries(pairs.map(([key = '', value = '']) => [key, value]));
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,4}$/.test(text)) throw new InvalidArgumentError('Expected a whole number from 1 to 99999.');
  return Number(text);
}

/**
 * Parses a time, or a duration before now, into milliseconds since the Unix epoch. A time of day must have a time zone,
 * so that it is unambiguous.
 */
export function parseMoment(flag: string, text: string): number {
  if (/^\d+[smhd]$/.test(text)) return Date.now() - parseDuration(flag, text);
  const valid = z.union([
    z.iso.date(),
    z.iso.datetime({ offset: true }),
    z.iso.datetime({ offset: true, precision: -1 }),
  ]);
  if (!valid.safeParse(text).success)
    throw new UsageError(`${flag} ${text} is no duration or time. Write it as 2h, 2026-01-31 or 2026-01-31T08:00Z.`);
  return Date.parse(text);
}
