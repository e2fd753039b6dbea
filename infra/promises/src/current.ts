import { readFileSync } from 'node:fs';
import { partSchemas } from '@spirula/stack';
import * as library from '@spirula/stack/library';
import { parse } from 'yaml';
import { z } from 'zod';
import { type Schema, type Surface, surfaceOf } from './surface.ts';

export const releasedFile = new URL('../released.json', import.meta.url);
export const changelogFile = new URL('../../../CHANGELOG.md', import.meta.url);

interface Crd {
  metadata: { name: string };
  spec: { scope: string; names: { kind: string }; versions: { name: string; schema: { openAPIV3Schema: Schema } }[] };
}
interface Channel {
  address: string;
  messages: Record<string, { payload: Schema }>;
}

const read = <T>(path: string): T => parse(readFileSync(new URL(`../../../${path}`, import.meta.url), 'utf8')) as T;

/** Returns what users can rely on now. It is read from the generated files, which other tests hold to the source. */
export function currentSurface(): Surface {
  const schemas: [string, Schema][] = [
    ...read<Crd[]>('infra/chart/files/crds.json').flatMap(({ metadata, spec }) =>
      spec.versions.map(({ name, schema }): [string, Schema] => [
        `${spec.scope} ${spec.names.kind} ${name}.${metadata.name}`,
        schema.openAPIV3Schema,
      ]),
    ),
    ...Object.values(read<{ channels: Record<string, Channel> }>('docs/reference/asyncapi.yaml').channels).flatMap(
      ({ address, messages }) =>
        Object.values(messages).map(({ payload }): [string, Schema] => [`message ${address}`, payload]),
    ),
    ['values', read('infra/chart/values.schema.json')],
    ...Object.entries(read<Record<string, Schema>>('infra/promises/commands.json')),
    ...Object.entries(partSchemas).map(([kind, schema]): [string, Schema] => [
      `stack ${kind}`,
      z.toJSONSchema(schema, { io: 'input' }) as Schema,
    ]),
    ...Object.keys(library).map((name): [string, Schema] => [`export ${name}`, {}]),
  ];
  return Object.assign({}, ...schemas.map(([name, schema]) => surfaceOf(name, schema))) as Surface;
}
