import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '@spirula/runtime/exec';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import type { manifestFiles } from '../build/rook.ts';
import { state } from '../paths.ts';

/** The lab's copy of the folder that SPIRULA_ROOK names. Only a lab that was started with --rook has it. */
export const rookCopy = join(state, 'rook');

export const hasRook = (): boolean => existsSync(rookCopy);

const Manifest = z.looseObject({ kind: z.string(), metadata: z.looseObject({ name: z.string() }) });
export type Manifest = z.infer<typeof Manifest>;

const Container = z.looseObject({
  name: z.string(),
  image: z.string(),
  args: z.array(z.string()).default([]),
  env: z.array(z.looseObject({ name: z.string(), value: z.string().optional() })).default([]),
});

/** A Deployment or a DaemonSet. */
export const Workload = Manifest.extend({
  spec: z.looseObject({ template: z.looseObject({ spec: z.looseObject({ containers: z.array(Container) }) }) }),
});
export type Workload = z.infer<typeof Workload>;

/** The objects in one of Rook's or Ceph-CSI's own manifests. `edit` changes the text before it is parsed. */
export async function objectsIn<Owner extends keyof typeof manifestFiles>(
  owner: Owner,
  name: (typeof manifestFiles)[Owner][number],
  edit: (text: string) => string = (text) => text,
): Promise<Manifest[]> {
  const text = await readFile(join(rookCopy, 'manifests', owner, `${name}.yaml`), 'utf8');
  const values = parseAllDocuments(edit(text)).map((document): unknown => document.toJS());
  return z.array(Manifest).parse(values.filter((value) => value !== null));
}

/** Rook's CRDs are too large for the annotation that a client-side apply keeps. */
export async function applyOnServer(objects: object[]): Promise<void> {
  await run(['kubectl', 'apply', '--server-side', '--force-conflicts', '-f', '-'], {
    input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }),
  });
}
