import { randomBytes } from 'node:crypto';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  cephImage,
  fitsTheLab,
  installRookChart,
  installSpirulaChart,
  loadChartImages,
  plugDisk,
  programImages,
  repository,
  until,
  untilReconciled,
} from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { lostBlocks, startWriter } from '../src/csi-writer.ts';

// examples/stack/home.yaml, in a lab where only Ceph-CSI runs. There is no Ceph to connect to until Rook has made it.

vi.setConfig({ testTimeout: 2_400_000 });

const hostnames = { n1: 'attic', n2: 'cellar', n3: 'garage' };
const inHome = (...args: string[]): Promise<string> => run(['kubectl', '-n', 'home', ...args]);
const untilPhase = (object: string): Promise<string> =>
  inHome('wait', '--for=jsonpath={.status.phase}=Ready', object, '--timeout=30m');

/** The example with the lab's images, and with the sizes that the lab has room for. */
async function homeForTheLab(): Promise<string> {
  const sizes = { ...fitsTheLab, mon: { count: 1 }, mgr: { count: 1 } };
  const changes = [
    ['helm: { version: v1.20.6 }', `helm: { version: v1.20.6 }\n  image: ${programImages.rook}`],
    ['quay.io/ceph/ceph:v20.2.4', `${cephImage}\n  rook: ${JSON.stringify(sizes)}`],
  ];
  let text = await readFile(join(repository, 'examples/stack/home.yaml'), 'utf8');
  for (const [from = '', to = ''] of changes) {
    expect(text).toContain(from);
    text = text.replace(from, to);
  }
  const file = join(await mkdtemp('/tmp/stack-'), 'home.yaml');
  await writeFile(file, text);
  return file;
}

test('its charts are installed and its objects applied, and Spirula makes the OSDs', async () => {
  for (const [node, hostname] of Object.entries(hostnames)) {
    await run(['kubectl', 'label', '--overwrite', 'node', node, `kubernetes.io/hostname=${hostname}`]);
    // The first is sda, which the example leaves alone.
    for (let disk = 0; disk < 3; disk++) await plugDisk(node, randomBytes(4).toString('hex'));
  }
  const images = await loadChartImages('local-path');
  const file = await homeForTheLab();
  const valuesOf = (release: string): Promise<string> => run(['spirula', 'stack', 'render', file, '--values', release]);
  await installRookChart(await valuesOf('rook'));
  await run(['kubectl', 'create', 'namespace', 'home']);
  await installSpirulaChart(images, await valuesOf('spirula'));
  await run(['spirula', 'stack', 'apply', file]);

  await untilReconciled('home', 'home');
  await inHome('wait', '--for=jsonpath={.status.up}=6', 'osdcluster/home', '--timeout=20m');
  // When Rook adds its finalizer, it drops the fields that are false. One more apply puts those back, for good.
  expect(await run(['spirula', 'stack', 'apply', file])).toContain('0 created');
  await untilReconciled('home', 'home');
  expect(await run(['spirula', 'stack', 'diff', '--exit-code', file])).toContain('0 to create, 0 to update');
});

test('a pod writes to a claim of its StorageClass', async () => {
  await untilPhase('cephblockpool/block');
  await startWriter('block', 'n4');
  expect(await lostBlocks()).toBe(0);
});

test('a client writes to its S3 store', async () => {
  await untilPhase('cephobjectstore/s3');
  const site = ['--rgw-realm=family', '--rgw-zonegroup=house', '--rgw-zone=main'];
  const created = await run(['radosgw-admin', 'user', 'create', '--uid=me', '--display-name=me', ...site]);
  const { keys } = z
    .object({ keys: z.tuple([z.object({ access_key: z.string(), secret_key: z.string() })]) })
    .parse(JSON.parse(created));
  const address = await inHome('get', 'service', 'rook-ceph-rgw-s3', '-o=jsonpath={.spec.clusterIP}');
  await until('the gateway', async () => (await fetch(`http://${address}`)).ok, { timeoutMs: 900_000, everyMs: 3000 });
  // The client is curl, in the pod that the last test has started.
  const curl = ['curl', '--silent', '--show-error', '--fail-with-body', '--aws-sigv4', 'aws:amz:house:s3'];
  const user = ['--user', `${keys[0].access_key}:${keys[0].secret_key}`];
  const s3 = (path: string, args: string[], input?: string): Promise<string> =>
    run(
      [
        'kubectl',
        '-n',
        'default',
        'exec',
        '-i',
        'writer-0',
        '--',
        ...curl,
        ...user,
        ...args,
        `http://${address}/${path}`,
      ],
      { input },
    );
  const letter = randomBytes(100_000).toString('hex');
  await s3('letters', ['-X', 'PUT']);
  await s3('letters/first', ['-X', 'PUT', '-H', 'Content-Type: text/plain', '--data-binary', '@-'], letter);
  expect(await s3('letters/first', [])).toBe(letter);
  expect((await fetch(`http://${address}/letters/first`)).status).toBe(403);
});
