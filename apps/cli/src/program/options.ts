import { type Command, Option } from 'commander';

// The files of this folder declare the commands' words and flags. What a command does is in ../commands.

export type AddCommand = (usage: string, description: string) => Command;

export const dryRun = ['--dry-run', 'say what would be done, and change nothing'] as const;
export const nats = (): Option =>
  new Option('--nats <url>', "the address of NATS (default: the chart's, through kubectl)").env('SPIRULA_NATS_URL');
export const yes = ['-y, --yes', 'do not ask'] as const;
export const until = (...choices: string[]): Option =>
  new Option('--wait <until>', 'when to return').choices(choices).default('done');
export const now = ['--now', 'move the data at once, whatever policy.windows says; also for a running one'] as const;
