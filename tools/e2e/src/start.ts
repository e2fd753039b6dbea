import { exec, isInside, isUp, withLab } from '@spirula/lab';
import { messageOf } from '@spirula/runtime';
import { simulateIfNoLab } from './fallback.ts';

async function showTour(): Promise<number> {
  const { tour, problemsWith } = await import('./tour.ts');
  const result = await tour();
  const { id, oldUuid, newUuid, pgs, objects } = result;
  console.log(`
osd.${id} has the same id, and a new uuid: ${oldUuid} → ${newUuid}
${pgs.clean} of ${pgs.total} PGs are active+clean
${objects.intact} of ${objects.acknowledged} acknowledged objects read back with the right checksum (${result.writtenDuring} written during the replacement)`);
  const problems = problemsWith(result);
  for (const problem of problems) console.error(`FAILED: ${problem}`);
  return problems.length === 0 ? 0 : 1;
}

async function inNewLab(): Promise<number> {
  if (isUp())
    throw new Error('A lab is already running, and this needs a new one. Stop it with "npm run lab -- down".');
  const simulated = await simulateIfNoLab();
  if (simulated !== undefined) return simulated;
  return withLab({ keep: process.argv.includes('--keep') }, () => exec(['node', 'tools/e2e/src/start.ts']));
}

process.exit(
  await (isInside ? showTour() : inNewLab()).catch((error: unknown) => {
    console.error(messageOf(error));
    return 1;
  }),
);
