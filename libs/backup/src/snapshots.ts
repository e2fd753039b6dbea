import { z } from 'zod';

// What restic says of a snapshot, and how Spirula keeps fields in its tags.

export const Summary = z.object({
  files_new: z.number(),
  files_changed: z.number(),
  files_unmodified: z.number(),
  total_bytes_processed: z.number(),
});
export type Summary = z.infer<typeof Summary>;

export const Listed = z.object({
  id: z.string(),
  time: z.coerce.date(),
  hostname: z.string().default(''),
  tags: z.array(z.string()).default([]),
  original: z.string().optional(),
  summary: Summary.optional(),
});
export type Listed = z.infer<typeof Listed>;

const Made = Summary.extend({ snapshot_id: z.string() });

/** The last line of what "restic backup --json" prints. */
export function madeBy(output: string): z.infer<typeof Made> {
  return Made.parse(JSON.parse(output.trim().split('\n').at(-1) ?? ''));
}

export function tagFlags(kind: string, fields: Record<string, string | number | undefined>): string[] {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}=${encodeURIComponent(value).replaceAll('%2F', '/')}`,
  );
  return [kind, ...pairs].map((tag) => `--tag=${tag}`);
}

export const fieldsIn = (tags: string[]): Record<string, string> =>
  Object.fromEntries(new URLSearchParams(tags.join('&')));
