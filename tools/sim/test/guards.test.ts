import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { guards } from '../src/guards.ts';

test.each(Object.entries(guards))('the patch that takes out "%s" fits the source', (_, patches) => {
  for (const [file, from] of patches)
    expect(readFileSync(new URL(`../../..${file}`, import.meta.url), 'utf8')).toContain(from);
});
