import { messageOf, pause } from '@spirula/runtime';
import { readCatalogue } from './catalogue.ts';
import type { Catalogue } from './notes.ts';
import { interrupted } from './program.ts';
import { NoRepositoryError, type Restic } from './restic.ts';

// Two "restic init" at once leave two master keys, and a repository that opens only by chance. The runs may be those of
// different clusters, and share nothing but the repository's folder. So they first race for an empty repository inside
// it. Each writes its key there before it looks, so at most one can find its own key alone. That one makes the real one.

/** How long the others give the winner, before they take it for dead and race again. */
const patienceMs = 60_000;
const maxRaces = 10;

async function wins(restic: Restic, race: number): Promise<boolean> {
  const trial = restic.within(`first-run-${race}`);
  try {
    await trial.run(['init']).catch(async (error: unknown) => {
      // Another run may have made the bucket in the same moment. If it belongs to someone else, this fails again.
      if (!messageOf(error).includes('MakeBucket')) throw error;
      await pause(1000, interrupted);
      await trial.run(['init']);
    });
  } catch (error) {
    if (/already|permission denied.*config|config.*permission denied/i.test(messageOf(error))) return false;
    throw error;
  }
  const keys = await trial.run(['list', 'keys', '--no-lock']).catch(() => '');
  return keys.split('\n').filter(Boolean).length === 1;
}

function tryToOpen(restic: Restic): Promise<Catalogue | undefined> {
  return readCatalogue(restic).catch((error: unknown) => {
    if (error instanceof NoRepositoryError) return undefined;
    throw error;
  });
}

export async function openOrCreate(restic: Restic, warn: (message: string) => void): Promise<Catalogue> {
  let catalogue = await tryToOpen(restic);
  for (let race = 1; !catalogue && race <= maxRaces; race++) {
    if (await wins(restic, race)) {
      await restic.run(['init']);
      warn(`Made a new repository at ${restic.name}. Keep its password outside the cluster.`);
      return { backups: [], notes: [] };
    }
    warn(`Another run may be making the repository ${restic.name}. Waiting for it.`);
    // Runs that have all lost must not meet again in the next race.
    const until = Date.now() + patienceMs * (1 + Math.random() / 2);
    while (!catalogue && Date.now() < until) {
      await pause(2000, interrupted);
      catalogue = await tryToOpen(restic);
    }
  }
  if (!catalogue)
    throw new Error(`No run has managed to make the repository ${restic.name}. Make it with "restic init".`);
  return catalogue;
}
