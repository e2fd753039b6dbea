import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ReconcileStatus, statusFor } from '@spirula/api';
import { chartTools, repository } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { LuaFactory } from 'wasmoon';
import { expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';

const example = (name: string): string => readFileSync(join(repository, 'examples/gitops', name), 'utf8');

test.each([
  ['argocd.yaml', ['spec', 'source', 'path'], ['spec', 'source', 'helm', 'valuesObject']],
  ['flux.yaml', ['spec', 'chart', 'spec', 'chart'], ['spec', 'values']],
])('the chart that %s names takes its values', async (name, chart, values) => {
  const release = parseAllDocuments(example(name)).at(-1);
  const helm = [join(await chartTools(), 'helm'), 'template', join(repository, String(release?.getIn(chart)))] as const;
  const input = JSON.stringify(release?.getIn(values));
  expect(await run([...helm, '-n', 'spirula-system', '-f', '-'], { input })).toContain('registry.example.com/spirula');
});

const answered = (state: ReconcileStatus['state'], generation = 2): object =>
  statusFor({ state, reason: 'Reason', message: 'The message.' }, {}, generation, new Date());

test.each<[string, object | undefined, object]>([
  ['Ready', answered('Ready'), { status: 'Healthy', message: 'The message.' }],
  ['Reconciling', answered('Reconciling'), { status: 'Progressing', message: 'The message.' }],
  ['Stalled', answered('Stalled'), { status: 'Degraded', message: 'The message.' }],
  ['Ready for an earlier spec', answered('Ready', 1), { status: 'Progressing' }],
  ['new', undefined, { status: 'Progressing' }],
])("Argo CD's health check, for a resource that is %s", async (_, status, health) => {
  const { data } = parse(example('argocd-health.yaml')) as { data: Record<string, string> };
  const checks = parse(data['resource.customizations'] ?? '') as Record<string, Record<string, string>>;
  // As in Argo CD, the object is a plain table.
  const lua = await new LuaFactory().createEngine({ enableProxy: false });
  onTestFinished(() => lua.global.close());
  lua.global.set('obj', { metadata: { generation: 2 }, status });
  expect(await lua.doString(checks['spirula.dev/*']?.['health.lua'] ?? '')).toMatchObject(health);
});
