import type { Command } from 'commander';

/** Every command under this one that its help lists, with its words. */
export function commandsUnder(parent: Command, above: string[] = []): { words: string; command: Command }[] {
  const listed = parent
    .createHelp()
    .visibleCommands(parent)
    .filter((command) => parent.commands.includes(command));
  return listed.flatMap((command) => [
    { words: [...above, command.name()].join(' '), command },
    ...commandsUnder(command, [...above, command.name()]),
  ]);
}
