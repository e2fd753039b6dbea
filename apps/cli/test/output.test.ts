import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { printable, table } from '../src/output.ts';
import { yamlLines } from '../src/yaml-text.ts';
import { apiServer, cephScript, metadataOf, osdCluster, rbdVolume } from './api-server.ts';
import { auditLogOf } from './audit-log.ts';
import { fileWith, inShell, scratch, spirula } from './helpers.ts';

const hostile = 'a\n2026-01-01T00:00:00Z  main  osd.destroyed\r\t\u001B[2J\u009B2J\u007F\u0085\u2028\u202Eé';
const harmful = /[^\P{Cc}\n]|[\u2028\u202E]/u;

test('an event is one harmless line, and its JSON parses to the very same text', async () => {
  const env = await auditLogOf([hostile]);
  const text = (await inShell('spirula audit log -f "$LOG"', env)).stdout;
  const json = (await inShell('spirula audit log -f "$LOG" -o json', env)).stdout;
  expect(text + json).not.toMatch(harmful);
  expect(text.split('\n')).toEqual([expect.stringContaining('a\\n2026'), '']);
  expect(JSON.parse(json)).toMatchObject({ data: { message: hostile } });
});

test.each(['text', 'json'])('import keeps a value as it is, and prints it harmlessly as %s', async (format) => {
  const spec = { storage: { [hostile]: 1 }, annotations: { all: { note: hostile } } };
  const file = fileWith(yamlLines({ kind: 'OsdCluster', spec }).map(printable).join('\n'));
  const { stdout, stderr } = await spirula('import', '-f', file, '-o', format);
  expect(stdout + stderr).not.toMatch(harmful);
  expect(stderr).not.toMatch(/^2026/m);
  expect(parse(stdout)).toMatchObject({ spec });
});

test('any text comes through printed YAML', async () => {
  const text = fc.string({
    unit: fc.constantFrom(...hostile.split(''), '"', '\\', '#', ' '),
    maxLength: 80,
    size: 'max',
  });
  await fc.assert(
    fc.property(text, text, (key, value) => {
      expect(
        parse(
          `${yamlLines({ [key]: value })
            .map(printable)
            .join('\n')}\n`,
        ),
      ).toEqual({ [key]: value });
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('what YAML 1.1 would read as a boolean is quoted', () => {
  expect(yamlLines({ mode: 'on', autoReplace: 'Off' })).toEqual(['mode: "on"', 'autoReplace: "Off"']);
});

test('a cell cannot add a row, or shift a column', () => {
  expect(table(['A', 'B'], [['x\ny', 'z']])).toEqual(['A     B', 'x\\ny  z']);
});

test.each([[['plan', '-f', hostile]], [[hostile]]])('an error cannot forge a line: %#', async (args) => {
  const { stderr } = await spirula(...args);
  expect(stderr).toContain('osd.destroyed');
  expect(stderr).not.toMatch(harmful);
  expect(stderr).not.toMatch(/^2026/m);
});

test.each([
  [['backup', 'list', '--password=hunter2']],
  [['backup', 'list', '--repo=rest:https://me:a/hunter2@host']],
  [['plan', '-f', 'https://me:hunter2%@a@host/values.yaml']],
])('an error repeats no password of %j', async (args) => {
  const { stderr } = await spirula(...args);
  expect(stderr).toContain('[hidden]');
  expect(stderr).not.toContain('hunter2');
});

test.each([
  ['rest:https://me:hunter2/x@127.0.0.1/', 'invalid port ":hunter2" after host', 'Percent-encode'],
  ['rest:https://me:x@hunter2/y@127.0.0.1/', 'dial tcp: lookup hunter2: no such host', 'Percent-encode'],
  ['rest:https://me:hunter2%2F@127.0.0.1/', 'no luck with $RESTIC_REPOSITORY and $RESTIC_PASSWORD', 'no luck with'],
])("neither the error nor a claim's Event has the password of %s", async (repository, said, kept) => {
  const { KUBECONFIG, created } = await apiServer((plural) => (plural === 'persistentvolumes' ? [rbdVolume('a')] : []));
  const WORK = scratch();
  writeFileSync(join(WORK, 'restic'), `#!/bin/sh\ncat >&2 <<END\nFatal: ${said}\nEND\nexit 1\n`, { mode: 0o755 });
  writeFileSync(join(WORK, 'ceph'), `#!/bin/sh\n${cephScript}\n`, { mode: 0o755 });
  const env = { KUBECONFIG, WORK, RESTIC_REPOSITORY: repository, RESTIC_PASSWORD: 'my hunter2' };
  const { stderr } = await inShell('PATH="$WORK:$PATH" spirula backup run --pool rbd', env);
  expect(stderr).toContain(kept);
  expect(created).toContainEqual(expect.objectContaining({ message: expect.stringContaining(kept) }));
  expect(stderr + JSON.stringify(created)).not.toContain('hunter2');
});

test('a report has no password, and nothing that drives a terminal', async () => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"x":"hunter2"}', note: hostile };
  const job = {
    metadata: { ...metadataOf('job'), annotations },
    args: ['--password=hunter2', '--token', 'hunter2'],
    env: [{ name: 'HTTPS_PROXY', value: 'http://me:a/b@hunter2@proxy:3128' }],
  };
  const { KUBECONFIG } = await apiServer((plural) => ({ osdclusters: [osdCluster()], jobs: [job] })[plural]);
  const { stdout } = await inShell('spirula report -f "$HOME/r" > /dev/null && tar -xzOf "$HOME/r"', { KUBECONFIG });
  expect(stdout).toContain('http://[hidden]@proxy:3128');
  expect(stdout).not.toContain('hunter2');
  expect(stdout).not.toMatch(harmful);
});
