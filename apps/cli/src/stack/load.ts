import { dirname, resolve } from 'node:path';
import type { Finding } from '@spirula/api';
import type { Host } from '@spirula/disks';
import { messageOf } from '@spirula/runtime';
import { checkStack, type KubeObject, parseStack, render, type Stack, StackError } from '@spirula/stack';
import * as library from '@spirula/stack/library';
import { UsageError } from '../errors.ts';
import { readText } from '../files/text.ts';
import { parseYaml } from '../files/yaml.ts';

export interface Loaded {
  stack: Stack;
  objects: KubeObject[];
  warnings: Finding[];
}

/**
 * Runs a TypeScript or JavaScript stack file, and returns the parts that it exports. Wherever the file is, its import
 * of "spirula/stack" resolves to the library of this version of Spirula.
 */
async function partsOfModule(file: string): Promise<unknown> {
  const { createJiti } = await import('jiti/static');
  const jiti = createJiti(resolve(file), {
    fsCache: false,
    interopDefault: false,
    virtualModules: { 'spirula/stack': library },
  });
  const { default: parts } = await jiti.import<{ default?: unknown }>(resolve(file)).catch((error: unknown) => {
    throw new UsageError(`${file} does not run: ${messageOf(error)}`);
  });
  if (!Array.isArray(parts))
    throw new UsageError(`${file} exports no stack. End it with "export default [...]", the list of its parts.`);
  return JSON.parse(JSON.stringify(parts));
}

/** Reads, checks and renders a stack file. `hosts` is called only after the file has been found to be well formed. */
export async function loadStack(file: string, hosts?: () => Promise<Host[] | undefined>): Promise<Loaded> {
  const text = await readText(file);
  const documents = /\.[cm]?[jt]s$/.test(file)
    ? [{ value: await partsOfModule(file), warnings: [] }]
    : parseYaml(text, file);
  try {
    const repeated = documents.flatMap(({ warnings }) => warnings);
    if (repeated.length > 0) throw new StackError(repeated);
    const stack = parseStack(documents.map(({ value }) => value));
    const warnings = checkStack(stack, await hosts?.());
    return { stack, objects: render(stack, dirname(resolve(file))), warnings };
  } catch (error) {
    throw error instanceof StackError ? new UsageError(`${file} is refused:\n${error.message}`) : error;
  }
}
