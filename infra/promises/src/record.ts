// Adds what is new to the promises. It takes one back only if the changelog gives the upgrade step.
import { readFileSync, writeFileSync } from 'node:fs';
import { changelogFile, currentSurface, releasedFile } from './current.ts';
import { breaksOf, type Surface, withoutUpgradeStep } from './surface.ts';

const current = currentSurface();
const released = JSON.parse(readFileSync(releasedFile, 'utf8')) as Surface;
const breaks = withoutUpgradeStep(breaksOf(released, current), readFileSync(changelogFile, 'utf8'));
if (breaks.length > 0) {
  console.error(
    [
      'Nothing was recorded, because programs would stop working, and CHANGELOG.md gives no upgrade step:',
      ...breaks,
    ].join('\n  '),
  );
  process.exit(1);
}
const lines = Object.entries(current).map(([path, terms]) => `${JSON.stringify(path)}: ${JSON.stringify(terms)}`);
writeFileSync(releasedFile, `{\n${lines.toSorted().join(',\n')}\n}\n`);
