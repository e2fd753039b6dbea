import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fileWith, root, spirula } from './helpers.ts';

const example = ['-f', 'examples/rook-cluster.yaml'];
const disks = ['--disks', 'node-1=examples/lsblk.json'];

test('plan -o json', async () => {
  const skip = { use: 'skip', osds: 0, encrypted: false, metadataDevice: null };
  const data = {
    use: 'data',
    reason: 'free if it reads as empty, and matches deviceFilter',
    osds: 1,
    encrypted: true,
    metadataDevice: '/dev/nvme0n1',
  };
  expect(JSON.parse((await spirula('plan', ...example, ...disks, '-o', 'json')).stdout)).toEqual({
    nodes: [
      {
        name: 'node-1',
        disks: [
          { path: '/dev/nvme0n1', ...skip, use: 'metadata', reason: 'will hold the database of /dev/sdb, /dev/sdc' },
          { path: '/dev/sda', ...skip, reason: 'it has a gpt partition table' },
          { path: '/dev/sda1', ...skip, reason: 'it is mounted at /' },
          { path: '/dev/sdb', ...data },
          { path: '/dev/sdc', ...data },
          { path: '/dev/sdd', ...skip, reason: 'it holds a filesystem (xfs)' },
        ],
      },
    ],
    warnings: [
      {
        path: 'spec.storage.nodes[0].config.osdPerDevice',
        message: 'Unknown key, ignored. Did you mean osdsPerDevice?',
      },
    ],
  });
});

test('the manual shows what plan prints', async () => {
  expect(readFileSync(join(root, 'docs/guides/storage.md'), 'utf8')).toContain(
    (await spirula('plan', ...example, ...disks)).stdout,
  );
});

test('plan checks the spec without disks or a cluster', async () => {
  expect(await spirula('plan', ...example)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Did you mean osdsPerDevice?'),
    stderr: '',
  });
});

test('what import prints has the same plan', async () => {
  const { stdout } = await spirula('import', ...example);
  expect(parse(stdout)).toMatchObject({
    kind: 'OsdCluster',
    metadata: { namespace: 'rook-ceph' },
    spec: { ceph: { rookCluster: 'rook-ceph' } },
  });
  expect(await spirula('plan', '-f', fileWith(stdout), ...disks)).toEqual(await spirula('plan', ...example, ...disks));
});

test("what import prints keeps following the CephCluster's keys, probes and logs", async () => {
  const spec = {
    storage: { useAllNodes: true },
    security: { cephx: { daemon: { keyRotationPolicy: 'KeyGeneration', keyGeneration: 2 } } },
    healthCheck: { livenessProbe: { osd: { disabled: true } } },
    logCollector: { enabled: true },
  };
  const file = fileWith(
    JSON.stringify({ apiVersion: 'ceph.rook.io/v1', kind: 'CephCluster', metadata: { name: 'c' }, spec }),
  );
  expect(parse((await spirula('import', '-f', file)).stdout).spec).toEqual({
    ceph: { rookCluster: 'c' },
    storage: spec.storage,
  });
});

test('plan refuses a bad regular expression, with its path and cause', async () => {
  const file = fileWith('kind: OsdCluster\nspec: {storage: {useAllNodes: true, deviceFilter: "sd[b"}}');
  expect(await spirula('plan', '-f', file)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/spec.storage.deviceFilter: .*missing closing \]/),
  });
});

test.each([
  [['frobnicate'], 'unknown command'],
  [['replace', 'sdb'], 'Write it as osd.3'],
  [['remove'], 'Name one target'],
  [['remove', 'node-1'], 'Write it as osd.3'],
  [['remove', 'osd.1', '--node', 'node-1'], 'Name one target'],
  [['remove', '--node', ''], 'is empty'],
  [['remove', 'node-1:'], 'as NODE:DISK'],
  [['remove', 'node-1:sdb', 'osd.1'], 'Name one disk'],
  [['remove', 'osd.1', '--pace', '0'], 'from 1 to'],
  [['replace', 'osd.1', '--keep-data'], 'unknown option'],
  [['approve', '--yes'], 'name the proposal'],
  [['disks', 'reuse', 'sdb'], 'as NODE:DISK'],
  [['status'], 'There is no kubeconfig'],
  [['status', '-o', 'xml'], 'Allowed choices are'],
  [['events', '--since', 'yesterday'], 'not a duration'],
  [['plan', '-f', 'nowhere.yaml'], 'it does not exist'],
  [['plan', ...example, '--disks', 'lsblk.json'], 'is not NODE=FILE'],
  [['plan', ...example, '--disks', 'a=package.json'], 'is not the output of "lsblk'],
])('%j exits with 2, and without a stack trace', async (args, cause) => {
  const { code, stderr } = await spirula(...args);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
  expect(stderr).not.toMatch(/^\s+at /m);
});
