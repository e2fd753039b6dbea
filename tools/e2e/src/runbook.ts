import { readFileSync } from 'node:fs';
import { succeed } from './world.ts';

/** The commands under one heading of the dead-disk runbook. */
export function commandsUnder(heading: string): string[] {
  const section = readFileSync('docs/runbooks/dead-disk.md', 'utf8')
    .split(/^## /m)
    .find((part) => part.split('\n', 1)[0]?.includes(heading));
  const commands = [...(section ?? '').matchAll(/^spirula [^#\n]+/gm)].map(([line]) => line.trim());
  if (commands.length === 0) throw new Error(`The runbook has no command under "${heading}"`);
  return commands;
}

/** Runs them for another OSD or disk than those of the examples. Returns all that they printed. */
export async function follow(heading: string, names: Record<string, string>, ...flags: string[]): Promise<string> {
  let printed = '';
  for (const command of commandsUnder(heading))
    printed += await succeed(
      ...command
        .split(/ +/)
        .slice(1)
        .map((word) => names[word] ?? word),
      ...flags,
    );
  return printed;
}
