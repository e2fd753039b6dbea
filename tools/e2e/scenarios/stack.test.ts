import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { repository, state } from '@spirula/lab';
import { attempt, run, type RunResult } from '@spirula/runtime/exec';
import { describe, expect, test } from 'vitest';
import { kubectl } from '../src/world.ts';

const crds = join(state, 'crds/rook.yaml');
const example = (name: string): string => join(repository, 'examples/stack', name);
const stack = (...args: string[]): Promise<RunResult> => attempt(['spirula', 'stack', ...args]);

async function fileWith(text: string): Promise<string> {
  const file = join(await mkdtemp('/tmp/stack-'), 'stack.yaml');
  await writeFile(file, text);
  return file;
}

async function homeWith(from: string | RegExp, to: string): Promise<string> {
  return fileWith((await readFile(example('home.yaml'), 'utf8')).replace(from, to));
}

/** Read by kubectl, from what `render` prints. */
async function versionsOf(file: string): Promise<string> {
  const input = await run(['spirula', 'stack', 'render', file]);
  return run(['kubectl', 'get', '-f', '-', '-o', 'jsonpath={.items[*].metadata.resourceVersion}'], { input });
}

async function expectSettles(file: string, ...flags: string[]): Promise<void> {
  expect(await stack('apply', file, ...flags)).toMatchObject({ code: 0, stderr: '' });
  const before = await versionsOf(file);
  expect((await stack('apply', file)).stdout).toMatch(/^0 created, 0 updated, \d+ unchanged/);
  expect((await stack('diff', file, '--exit-code')).code).toBe(0);
  expect(await versionsOf(file)).toBe(before);
}

test("without Rook's CRDs, nothing is applied", async () => {
  expect(await stack('apply', example('home.yaml'))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Nothing was changed.*Install Rook first/s),
  });
  expect(await kubectl('get', 'namespace', 'home', '--ignore-not-found')).toBe('');
});

describe.skipIf(!existsSync(crds))("with Rook's real CRDs (needs SPIRULA_CORPUS)", () => {
  test('release manifests are applied with their CRDs first', async () => {
    const files = [join(repository, 'infra/stack/test/release.yaml'), crds];
    const manifests = await Promise.all(
      files.map(async (file) => ({
        file,
        sha256: createHash('sha256')
          .update(await readFile(file))
          .digest('hex'),
      })),
    );
    const osds = { storage: { nodes: [{ name: 'a' }, { name: 'b' }, { name: 'c' }], useAllDevices: true } };
    const parts = [
      { kind: 'ReplicatedPool', cluster: 'first', name: 'first' },
      { kind: 'Cluster', name: 'first', image: 'ceph:v20', osds, rook: { mon: { count: 1 } } },
      { kind: 'Operator', namespace: 'operator', manifests },
    ];
    const file = await fileWith(JSON.stringify(parts));
    // The lab has made a stand-in for one of them.
    expect((await stack('apply', file)).stderr).toMatch(/cephclusters.*--force-conflicts/s);
    await expectSettles(file, '--force-conflicts');
  });

  test('a field that Rook does not know stops everything, also before the namespace exists', async () => {
    const file = await homeWith('  osds:', '  rook: { mon: { cuont: 3 } }\n  osds:');
    expect(await stack('apply', file)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Nothing was changed.*CephCluster home\/home.*cuont/s),
    });
    expect((await stack('apply', example('home.yaml'), '--dry-run')).stdout).toContain(
      'CephBlockPool home/media would be created',
    );
    expect(await kubectl('get', 'namespace', 'home', '--ignore-not-found')).toBe('');
  });

  test.each(['home.yaml', 'two-sites.ts'])('%s applies, and a second apply changes nothing', (name) =>
    expectSettles(example(name)),
  );

  test('a change is shown before it is made, and one that Kubernetes refuses stops the others', async () => {
    const smaller = await homeWith('  name: block', '  name: block\n  size: 2');
    expect(await stack('diff', smaller, '--exit-code')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/CephBlockPool home\/block.*- +size: 3\n\+ +size: 2\n.*1 to update/s),
    });
    const refused = await homeWith('{ isDefault: true }', '{ isDefault: true, fsType: xfs }\n  size: 2');
    expect((await stack('apply', refused)).stderr).toContain('Delete the StorageClass');
    expect((await stack('diff', example('home.yaml'), '--exit-code')).code).toBe(0);
  });

  test('what leaves the stack is named, and stays', async () => {
    const before = await versionsOf(example('home.yaml'));
    const { stdout } = await stack('apply', await homeWith(/- kind: ErasureCodedPool.*/s, ''));
    for (const name of ['CephBlockPool home/media', 'CephObjectZone home/main', 'CronJob home/spirula-backup'])
      expect(stdout).toContain(`${name} is no longer in the stack`);
    expect(await versionsOf(example('home.yaml'))).toBe(before);
  });
});
