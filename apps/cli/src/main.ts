#!/usr/bin/env node
import { isForbidden, isOutage, NoKubeconfigError } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { type Command, CommanderError } from 'commander';
import { OperationError, UsageError } from './errors.ts';
import { complain, complainInJson } from './output.ts';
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
    outputError: (text) => (wantsJson() ? fail('Usage', text.replace(/^error: /, '').trim()) : complain(text)),
  });
}

const wantsJson = (): boolean => program.getOptionValue('output') === 'json';

function reasonOf(error: unknown): string {
  if (error instanceof UsageError || error instanceof NoKubeconfigError) return 'Usage';
  if (error instanceof OperationError) return error.reason;
  return isOutage(error) ? 'KubernetesUnreachable' : isForbidden(error) ? 'Forbidden' : 'Failed';
}

function fail(reason: string, message: string): void {
  const exitCode = reason === 'Usage' ? 2 : 1;
  process.exitCode = exitCode;
  if (wantsJson()) complainInJson({ reason, message, exitCode });
  else complain(`spirula: ${message}`);
}

handleStreamErrors();
// Node's default handler would print every field of the error, such as a URL with its password.
process.on('uncaughtException', (error) => {
  complain(`spirula: ${messageOf(error)}`);
  process.exit(1);
});

const program = withOwnOutput(createProgram());
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) fail(reasonOf(error), messageOf(error));
  else if (error.exitCode !== 0) process.exitCode = 2;
}
