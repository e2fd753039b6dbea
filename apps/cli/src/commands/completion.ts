import { canaryServices } from '@spirula/api';
import type { Command, Option } from 'commander';
import { commandsUnder } from '../program/tree.ts';
import { Session } from '../session.ts';

/**
 * The completion script for each shell. Each script calls "spirula complete" with the words typed so far, and falls
 * back on file names.
 */
export const scripts = {
  bash: [
    `_spirula() { mapfile -t COMPREPLY < <(spirula complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); }`,
    'complete -o default -F _spirula spirula',
  ],
  zsh: [
    `_spirula() { compadd -- \${(f)"$(spirula complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"} || _files; }`,
    '(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }',
    'compdef _spirula spirula',
  ],
  fish: [
    `complete -c spirula -a '(set -l last (commandline -ct); spirula complete -- (commandline -opc)[2..] "$last" 2>/dev/null)'`,
  ],
};

/** Returns the names of the services, nodes or OSDs that fit the argument or option called `what`. */
async function namesFor(what: string, program: Command, words: string[]): Promise<string[]> {
  if (what === 'service') return [...canaryServices];
  const [osds, nodes] = [/osd|target|subject/.test(what), /node|subject/.test(what)];
  if (!osds && !nodes) return [];
  const valueOf = (flag: string): string | undefined => {
    const option = program.options.find(({ long }) => long === flag);
    // bash passes --context=prod as three words, and the other shells pass it as one word.
    const parts = words.flatMap((word) => (word === '=' ? [] : (/^(--[^=]+)=(.*)/.exec(word)?.slice(1) ?? word)));
    return parts.findLast((_, index) => index > 0 && [option?.long, option?.short].includes(parts[index - 1]));
  };
  const session = await Session.open({
    namespace: valueOf('--namespace'),
    kubeconfig: valueOf('--kubeconfig'),
    context: valueOf('--context'),
    cluster: valueOf('--cluster'),
  });
  return (await session.nodes()).flatMap(({ spec, status }) => [
    ...(nodes ? [spec.node] : []),
    ...(osds ? (status.osds ?? []).map(({ id }) => `osd.${id}`) : []),
  ]);
}

/** Returns the possible completions of the last of `words`. */
export async function completionsOf(program: Command, words: string[]): Promise<string[]> {
  const [before, last = ''] = [words.slice(0, -1), words.at(-1)];
  const chain = [program];
  const optionOf = (word?: string): Option | undefined =>
    chain
      .flatMap(({ options }) => options)
      .find(({ long, short }) => word !== undefined && [long, short].includes(word));
  for (const [index, word] of before.entries()) {
    const next = optionOf(before[index - 1])?.required
      ? undefined
      : chain[0]?.commands.find((command) => command.name() === word);
    if (next) chain.unshift(next);
  }
  const [command = program] = chain;
  const option = optionOf(before.at(-1));
  const [argument] = command.registeredArguments;
  const all = async (): Promise<string[]> => {
    if (option?.required)
      return option.argChoices ?? (option.long === '--node' ? namesFor('node', program, before) : []);
    if (last.startsWith('-'))
      return ['--help', ...chain.flatMap(({ options }) => options.flatMap(({ long }) => long ?? []))];
    const verbs = commandsUnder(command).flatMap((one) => (one.words.includes(' ') ? [] : one.words));
    return [
      ...verbs,
      ...(argument?.argChoices ?? (await namesFor(argument?.name() ?? '', program, before).catch(() => []))),
    ];
  };
  return (await all().catch(() => [])).filter((word) => word.startsWith(last));
}
