import { type Command, Option } from 'commander';

// The files of this folder declare the commands' words and flags. What a command does is in ../commands.

export type AddCommand = (usage: string, description: string) => Command;

export const dryRun = ['--dry-run', 'say what would be done, and change nothing'] as const;
export const nats = (): Option => new Option('--nats <url>', 'the address of NATS').env('SPIRULA_NATS_URL');
