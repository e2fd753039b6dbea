#!/usr/bin/env node
import { NoKubeconfigError } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { CommanderError } from 'commander';
import { UsageError } from './errors.ts';
import { remark } from './output.ts';
import { createProgram } from './program.ts';

// A reader such as `head` that has seen enough is no error.
process.stdout.on('error', () => process.exit(0));

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    remark(`spirula: ${messageOf(error)}`);
    process.exitCode = error instanceof UsageError || error instanceof NoKubeconfigError ? 2 : 1;
  }
}
