import { writeFileSync } from 'node:fs';
import { generatedFiles } from './program/reference.ts';

for (const [path, text] of Object.entries(generatedFiles()))
  writeFileSync(new URL(`../../../${path}`, import.meta.url), text);
