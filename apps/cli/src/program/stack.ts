import type { Command } from 'commander';
import { type AddCommand, dryRun } from './options.ts';

export function addStackCommands(command: AddCommand): void {
  const stack = command('stack', 'deploy Rook, clusters, pools, S3 and backups from one TypeScript or YAML file');
  const force = ['--force-conflicts', 'take over fields that another tool has set'] as const;
  stack
    .command('render <file>')
    .description('check it, and print its objects; needs no cluster')
    .option('--values <release>', 'print the Helm values of rook, rook-csi or spirula instead')
    .action(async (file: string, _, self: Command) =>
      (await import('../commands/stack-render.ts')).renderCommand(file, self.optsWithGlobals()),
    );
  stack
    .command('diff <file>')
    .description('show what an apply would change')
    .option(...force)
    .option('--exit-code', 'exit with 1 if anything would')
    .action(async (file: string, _, self: Command) =>
      (await import('../commands/stack-apply.ts')).diffCommand(file, self.optsWithGlobals()),
    );
  stack
    .command('apply <file>')
    .description('create and update its objects; nothing is ever deleted')
    .option(...force)
    .option(...dryRun)
    .action(async (file: string, _, self: Command) =>
      (await import('../commands/stack-apply.ts')).applyCommand(file, self.optsWithGlobals()),
    );
}
