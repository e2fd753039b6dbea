// Adds what is new to the promises. It refuses to take any back.
import { readFileSync, writeFileSync } from 'node:fs';
import { currentSurface, releasedFile } from './current.ts';
import { breaksOf, type Surface } from './surface.ts';

const current = currentSurface();
const breaks = breaksOf(JSON.parse(readFileSync(releasedFile, 'utf8')) as Surface, current);
if (breaks.length > 0) {
  console.error(['Nothing was recorded, because programs would stop working:', ...breaks].join('\n  '));
  process.exit(1);
}
const lines = Object.entries(current).map(([path, terms]) => `${JSON.stringify(path)}: ${JSON.stringify(terms)}`);
writeFileSync(releasedFile, `{\n${lines.toSorted().join(',\n')}\n}\n`);
