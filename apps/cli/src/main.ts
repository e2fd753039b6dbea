#!/usr/bin/env node
import { NoKubeconfigError } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { type Command, CommanderError } from 'commander';
import { UsageError } from './errors.ts';
import { complain } from './output.ts';
import { createProgram } from './program/program.ts';
import { handleStreamErrors, write } from './standard-streams.ts';

/**
 * Sends Commander's output through the CLI's own functions, which hide secrets in errors. Commander's errors repeat
 * what the user typed, which may be a password.
 */
function withOwnOutput(command: Command): Command {
  command.commands.forEach(withOwnOutput);
  return command.configureOutput({
    writeOut: (text) => write(process.stdout, text),
    writeErr: (text) => write(process.stderr, text),
    outputError: complain,
  });
}

handleStreamErrors();
// Node's default handler would print every field of the error, such as a URL with its password.
process.on('uncaughtException', (error) => {
  complain(`spirula: ${messageOf(error)}`);
  process.exit(1);
});

try {
  await withOwnOutput(createProgram()).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    complain(`spirula: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError || error instanceof NoKubeconfigError ? 2 : 1;
  }
}
