import type { Command, Option } from 'commander';
import { examplesOf } from './examples.ts';
import { createProgram } from './program.ts';
import { commandsUnder } from './tree.ts';

const cell = (text: string): string => text.replaceAll('|', '\\|').replaceAll('<', '&lt;');

function flagRows(command: Command): string[] {
  const row = (option: Option): string =>
    `| \`${option.flags}\` | ${cell(command.createHelp().optionDescription(option))} |`;
  return command.options.length > 0 ? ['| Flag | Meaning |', '| --- | --- |', ...command.options.map(row), ''] : [];
}

function page(program: Command): string {
  const sections = commandsUnder(program).flatMap(({ words, command }) => {
    const [example] = examplesOf(words);
    if (command.commands.length > 0 && command.registeredArguments.length === 0) return [];
    const usage = command.registeredArguments.map(
      (one) => ` ${one.required ? '<' : '['}${one.name()}${one.variadic ? '...' : ''}${one.required ? '>' : ']'}`,
    );
    const text = command.description().replace(/^./, (first) => first.toUpperCase());
    return [
      `## ${words}`,
      '',
      `\`spirula ${words}${usage.join('')}\`: ${text}.`,
      '',
      '```sh',
      example ?? '',
      '```',
      '',
      ...flagRows(command),
    ];
  });
  const intro =
    'The exit code is 0 for done, 1 for refused or failed, and 2 for bad usage or input. Every command takes:';
  return [
    '<!-- Written by "npm run generate" from apps/cli. -->',
    '',
    '# Commands',
    '',
    intro,
    '',
    ...flagRows(program),
    ...sections,
  ].join('\n');
}

/**
 * Describes the commands and their flags as JSON schemas, so that they are checked for compatibility like every other
 * schema in infra/promises.
 */
function schemaOf(program: Command): object {
  const of = (command: Command): object => {
    const flags = command.options.flatMap((option) =>
      [option.long ?? [], option.short ?? []].flat().map((flag) => {
        const type = option.variadic ? 'array' : option.required ? 'string' : 'boolean';
        return [
          flag,
          { type, enum: option.argChoices, default: option.defaultValue as unknown },
          option.mandatory,
        ] as const;
      }),
    );
    const operands = command.registeredArguments.map(
      (one, index) =>
        [`$${index + 1}`, { type: one.variadic ? 'array' : 'string', enum: one.argChoices }, one.required] as const,
    );
    const all = [...flags, ...operands];
    return {
      properties: Object.fromEntries(all.map(([name, schema]) => [name, schema])),
      required: all.flatMap(([name, , required]) => (required ? name : [])),
    };
  };
  return Object.fromEntries([
    ['spirula', of(program)],
    ...commandsUnder(program).map(({ words, command }) => [`spirula ${words}`, of(command)]),
  ]) as object;
}

/**
 * Returns the contents of every file that is generated from the commands, keyed by the file's path in the repository.
 */
export function generatedFiles(): Record<string, string> {
  const program = createProgram();
  const lines = Object.entries(schemaOf(program)).map(
    ([name, schema]) => `${JSON.stringify(name)}: ${JSON.stringify(schema)}`,
  );
  return {
    'docs/reference/commands.md': page(program),
    'infra/promises/commands.json': `{\n${lines.join(',\n')}\n}\n`,
  };
}
