import { RE2JS } from 're2js';
import { z } from 'zod';
import { parseQuantity } from './quantity.ts';

// Rook wants some numbers and booleans quoted and others bare, and people write both. These schemas accept both forms.

export const text = z.union([z.string(), z.number().transform(String)], 'Expected text');

const words = new Map(
  Object.entries({
    true: true,
    yes: true,
    on: true,
    1: true,
    false: false,
    no: false,
    off: false,
    0: false,
  }),
);
export const flag = z.preprocess(
  (value) =>
    typeof value === 'object'
      ? value
      : (words.get(
          String(value as string)
            .trim()
            .toLowerCase(),
        ) ?? value),
  z.boolean('Expected true or false'),
);

function numeric(check: z.ZodNumber): z.ZodType<number> {
  return z.preprocess(
    (value) =>
      typeof value === 'string' && /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i.test(value) ? Number(value) : value,
    check,
  );
}

export function whole(min: number, max = Infinity): z.ZodType<number> {
  const error = `Expected a whole number from ${min}${max === Infinity ? ' up' : ` to ${max}`}`;
  return numeric(z.number(error).int({ error, abort: true }).min(min, error).max(max, error));
}

export function decimal(min: number, max: number): z.ZodType<number> {
  const error = `Expected a number from ${min} to ${max}`;
  return numeric(z.number(error).min(min, error).max(max, error));
}

export const quantity = text.pipe(
  z.string().refine((value) => parseQuantity(value) !== undefined, {
    error: ({ input }) => `${String(input)} is not a Kubernetes quantity, such as 4Gi or 500m`,
  }),
);

export const crushName = text.pipe(
  z.string().regex(/^\w[\w.-]*$/, 'Expected letters, digits, dots, dashes and underscores'),
);

export const textMap = z.record(z.string(), z.union([text, z.boolean().transform(String)], 'Expected text'));

export interface Pattern {
  source: string;
  test(text: string): boolean;
}

const maxPatternLength = 4096;
const maxPatternSteps = 5000;

/**
 * A regular expression in Go's syntax, as in Rook. It is matched in linear time, so that no pattern can hang a service.
 */
export const pattern = text.transform((source, context): Pattern => {
  try {
    if (source.length > maxPatternLength) throw new Error(`it is longer than ${maxPatternLength} characters`);
    const compiled = RE2JS.compile(source);
    if (compiled.programSize() > maxPatternSteps) throw new Error('it repeats too much');
    return { source, test: (candidate) => compiled.matcher(candidate).find() };
  } catch (error) {
    const cause = (error as Error).message.replace('error parsing regexp: ', '');
    context.addIssue(`Not a usable regular expression: ${cause}. Use Go's syntax, such as ^sd[b-d]$`);
    return z.NEVER;
  }
});

/**
 * A size or a range of sizes, as cephadm writes them: "2T" (to within its last digit), "1T:4T", ":4T" or "1T:". T and
 * TB are decimal units, and Ti and TiB are binary units.
 */
export const sizeRange = text.transform((source, context): { source: string; min: number; max: number } => {
  const bounds = source.split(':').map((part) => part.trim());
  const [low, high] = bounds.map(sizeOf);
  const valid = bounds.length <= 2 && bounds.some(Boolean) && bounds.every((part) => part === '' || sizeOf(part));
  const range =
    low && bounds.length === 1
      ? { min: low.bytes - low.slack, max: low.bytes + low.slack }
      : { min: low?.bytes ?? 0, max: high?.bytes ?? Infinity };
  if (valid && range.min <= range.max) return { source, ...range };
  context.addIssue(`${source} is not a size or a range of sizes, such as 4T, 1T:4T or 500G:`);
  return z.NEVER;
});

function sizeOf(part: string): { bytes: number; slack: number } | undefined {
  const [, digits, decimals = '', unit, binary] = /^(\d+(?:\.(\d+))?) ?([MGTP])(i?)B?$/i.exec(part) ?? [];
  if (unit === undefined) return undefined;
  const scale = (binary ? 1024 : 1000) ** ('KMGTP'.indexOf(unit.toUpperCase()) + 1);
  return { bytes: Number(digits) * scale, slack: scale / 10 ** decimals.length / 2 };
}
