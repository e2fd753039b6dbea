import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Forecast } from '@spirula/api';
import { expect, test } from 'vitest';

const root = join(import.meta.dirname, '../../..');
const read = (path: string): string => readFileSync(join(root, path), 'utf8');
const sources = globSync('{apps,libs}/*/src/**/*.ts', { cwd: root });

test('every reason for which something stalls or is refused has its fix in the manual', () => {
  const raising =
    /\b(?:stall|stalled|refusal)\(\s*'(\w+)'|'Stalled',\s*(?:reason: )?'(\w+)'|\brollBack\([\w.()]+,\s*'(\w+)'|\{\s*reason: '(\w+)',\s*message:[^}]*\}(?!\))/g;
  const raised = sources
    .filter((file) => !file.includes('/cli/'))
    .flatMap((file) => [...read(file).matchAll(raising)].map((match) => match.slice(1).join('')));
  const events = new Set(['KeyRotated', 'WaveDone', 'Restarting', 'ReleaseRequired', 'IdFreed', 'Aborted', 'Promoted']);
  const reasons = new Set([...raised, ...Forecast.shape.verdict.options.slice(2)]).difference(events);
  expect(reasons.size).toBeGreaterThan(60);
  expect([...reasons].filter((reason) => !read('docs/runbooks/stalled.md').includes(`\`${reason}\``))).toEqual([]);
});
