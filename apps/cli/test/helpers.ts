import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt, type RunResult } from '@spirula/runtime/exec';
import { onTestFinished } from 'vitest';

export const root = join(import.meta.dirname, '../../..');

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'spirula-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function fileWith(contents: string | Buffer): string {
  const file = join(scratch(), 'input');
  writeFileSync(file, contents);
  return file;
}

/** Runs the real command, on a machine with no kubeconfig and no cluster. */
export function spirula(...args: string[]): Promise<RunResult> {
  const env = { HOME: scratch(), KUBECONFIG: '', KUBERNETES_SERVICE_HOST: '' };
  return attempt([process.execPath, join(root, 'apps/cli/src/main.ts'), ...args], { cwd: root, env });
}
