import type { StringMap } from '@spirula/api';
import { z } from 'zod';
import type { Sender } from './transport.ts';

export const pageSize = 500;

const Page = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});

export interface Listed<T> {
  metadata: { resourceVersion: string };
  items: T[];
}

export async function readPage(transport: Sender, path: string, query: StringMap): Promise<z.infer<typeof Page>> {
  let search = '';
  for (const [name, value] of Object.entries(query)) if (value) search += `&${name}=${encodeURIComponent(value)}`;
  return Page.parse(await transport.send('GET', `${path}?${search.slice(1)}`));
}

/**
 * Reads a whole list, page by page. `read` converts the objects of each page as it arrives, so that at most one page of
 * raw objects is held in memory.
 */
export async function readPages<T>(
  transport: Sender,
  path: string,
  query: StringMap & { limit: string },
  read: (raw: unknown) => T,
): Promise<Listed<T>> {
  const items = [];
  for (let next = ''; ;) {
    const page = await readPage(transport, path, { ...query, continue: next });
    items.push(...page.items.map((raw) => read(raw)));
    next = page.metadata.continue ?? '';
    if (next === '') return { metadata: page.metadata, items };
  }
}
