import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ask, describeLab, state, until } from '@spirula/lab';

export function pidOf(name: string): Promise<number> {
  return until(
    `${name} to run`,
    async () => (await describeLab()).processes.find((process) => process.name === name)?.pid,
  );
}

/** The lab starts each again. */
export async function kill(...names: string[]): Promise<void> {
  for (const name of names) process.kill(await pidOf(name), 'SIGKILL');
}

export async function emptyTheBus(): Promise<void> {
  await ask({ do: 'stop', name: 'nats' });
  await rm(join(state, 'nats'), { recursive: true });
  await ask({ do: 'resume', name: 'nats' });
}

/** Kills a service each time that what `look` returns has changed while `work` runs. Returns how often. */
export async function killing(
  name: string,
  look: () => Promise<string>,
  work: () => Promise<unknown>,
): Promise<number> {
  let [kills, last, done] = [0, await look(), false];
  const watch = async (): Promise<boolean> => {
    const seen = await look();
    if (seen !== last) {
      await ask({ do: 'stop', name });
      await ask({ do: 'resume', name });
      kills++;
    }
    last = seen;
    return done;
  };
  await Promise.all([
    work().finally(() => (done = true)),
    until('the work to end', watch, { everyMs: 250, timeoutMs: 3_600_000 }),
  ]);
  return kills;
}
