import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { type Argv, CommandError, type RunResult } from '@spirula/runtime/exec';
import { controlSocket } from './paths.ts';
import { Description, ExecResult, type Request } from './protocol.ts';

/** Asks the running lab's supervisor to do something, from inside the lab or outside it. */
export async function ask(what: Request): Promise<unknown> {
  const sent = request({ socketPath: controlSocket, method: 'POST', agent: false }).end(JSON.stringify(what));
  const [response] = (await once(sent, 'response').catch(() => {
    throw new Error('The lab is not running. Start it with "npm run lab -- up".');
  })) as [IncomingMessage];
  const body = await text(response);
  if (response.statusCode !== 200) throw new Error(body);
  return JSON.parse(body);
}

export async function describe(): Promise<Description> {
  return Description.parse(await ask({ do: 'describe' }));
}

export async function attemptOnNode(node: string, argv: Argv, input?: string): Promise<RunResult> {
  return ExecResult.parse(await ask({ do: 'exec', node, argv: [...argv], input }));
}

export async function runOnNode(node: string, argv: Argv, input?: string): Promise<string> {
  const result = await attemptOnNode(node, argv, input);
  if (result.code !== 0) throw new CommandError(`${argv[0]} on ${node}`, result);
  return result.stdout;
}

/**
 * Plugs a disk in. A serial that was used before keeps its contents.
 * A faulty disk reads as blank and takes 32 KiB of writes before they fail.
 * With two paths, the node sees the disk twice, as it would a multipath disk.
 */
export async function plugDisk(
  node: string,
  serial: string,
  { sizeGiB = 6, faulty = false, paths = 1 } = {},
): Promise<void> {
  await ask({ do: 'plug', node, serial, sizeGiB, faulty, paths });
}

export async function pullDisk(serial: string): Promise<void> {
  await ask({ do: 'pull', serial });
}

export async function failDisk(serial: string): Promise<void> {
  await ask({ do: 'fail', serial });
}

/** The by-id link of a disk whose serial is all hex digits. */
export function diskLink(serial: string): string {
  return `/dev/disk/by-id/wwn-0x6001405${serial.toLowerCase().padEnd(25, '0')}`;
}
