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
