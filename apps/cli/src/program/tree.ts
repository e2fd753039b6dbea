import type { Command } from 'commander';

/** Returns every command below `parent`, at any depth, that the help lists, together with the words that invoke it. */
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
