import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmod, mkdtemp, readdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { addPlainOsds, apply, ask, s3, startS3, state, until } from '@spirula/lab';
import { attempt, run, type RunResult } from '@spirula/runtime/exec';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import {
  addClaim,
  addPoolKey,
  change,
  checksumOf,
  createRbdPool,
  filling,
  MiB,
  rbd,
  snapshotsOf,
  untilBound,
} from '../src/images.ts';
import { cephCli, kubectl, must, namespace } from '../src/world.ts';

const password = 'correct horse';
const inBucket = (path: string): Record<string, string> => ({
  RESTIC_REPOSITORY: `s3:${s3.url}/backups/${path}`,
  RESTIC_PASSWORD: password,
  ...s3.keys,
});
const asJob = ['--ceph-secret', 'backup-key'];
type Env = Record<string, string>;

const backup = (env: Env, ...args: string[]): Promise<RunResult> => attempt(['spirula', 'backup', ...args], { env });
async function json<T>(env: Env, ...args: string[]): Promise<T> {
  return JSON.parse(await run(['spirula', 'backup', ...args, '-o', 'json'], { env })) as T;
}
interface Listed {
  id: string;
  claim: string;
  layers: number;
  readBytes: number;
}
const listed = async (env: Env): Promise<Listed[]> => (await json<{ backups: Listed[] }>(env, 'list')).backups;
const runOn = (env: Env, ...args: string[]): Promise<{ volumes: Listed[]; pruned: Listed[] }> =>
  json(env, 'run', ...asJob, ...args);

async function restoredChecksum(env: Env, id: string): Promise<string> {
  // It has the repository and its password, and no way to Kubernetes.
  await json({ ...env, KUBECONFIG: '/dev/null' }, 'restore', id, '--to-image', 'spare/restored');
  const checksum = await checksumOf('spare/restored');
  await rbd('rm', '--no-progress', 'spare/restored');
  return checksum;
}

const eventsOf = (claim: string): Promise<string> =>
  kubectl('get', 'events', '-n', 'default', `--field-selector=involvedObject.name=${claim}`);

beforeAll(async () => {
  await Promise.all([addPlainOsds(), startS3()]);
  await cephCli('osd', 'erasure-code-profile', 'set', 'coded', 'k=2', 'm=1');
  await cephCli('osd', 'pool', 'create', 'coded', '8', 'erasure', 'coded');
  await cephCli('osd', 'pool', 'set', 'coded', 'allow_ec_overwrites', 'true');
  const pools = ['fast', 'coded-metadata', 'large', 'mixed', 'small'];
  await Promise.all([...pools, 'spare'].map((pool) => createRbdPool(pool)));
  const osd = [...pools, 'coded'].map((pool) => `profile rbd pool=${pool}`).join(', ');
  await addPoolKey('backup-key', 'backup', { mon: 'profile rbd', osd });
});

test('replicated and erasure-coded images restore byte for byte from each backup that is kept', async () => {
  const env = inBucket('main');
  const images = {
    'default/db': await addClaim('db', 'fast', 64 * MiB),
    'default/media': await addClaim('media', 'coded-metadata', 64 * MiB, 'coded'),
  };
  const edits: ((image: string) => Promise<unknown>)[] = [
    (image) => change(image, filling(48 * MiB)),
    (image) =>
      change(image, [
        { at: 5, length: 4096 },
        { at: 8 * MiB - 100, length: 70_000 },
        { at: 60 * MiB, length: 512 },
      ]),
    // A whole object, the end of one, and the middle of another.
    (image) =>
      change(
        image,
        [
          [12, 4],
          [18, 2],
          [25, 1],
        ].map(([at = 0, length = 0]) => ({ at: at * MiB, length: length * MiB, discard: true })),
      ),
    async (image) => {
      await rbd('resize', '--no-progress', '--allow-shrink', '--size=41M', image);
      await rbd('resize', '--no-progress', '--size=96M', image);
      await change(image, [{ at: 90 * MiB, length: MiB }]);
    },
    (image) => rbd('resize', '--no-progress', '--allow-shrink', '--size=30M', image),
    (image) => rbd('resize', '--no-progress', '--size=50M', image),
    async () => {},
  ];
  const checksums = new Map<string, string>();
  for (const [round, edit] of edits.entries()) {
    await Promise.all(Object.values(images).map(edit));
    const { volumes } = await runOn(env, '--pool', 'fast', 'coded', '--no-prune');
    expect(volumes.map(({ claim, layers }) => [claim, layers])).toEqual(
      Object.keys(images).map((claim) => [claim, round + 1]),
    );
    for (const [index, image] of Object.values(images).entries()) {
      const { id, readBytes } = must(volumes[index], 'result');
      checksums.set(id, await checksumOf(image));
      expect(readBytes).toBeLessThan(round === 1 ? MiB : 50 * MiB);
      expect(await snapshotsOf(image)).toHaveLength(1);
    }
  }
  for (const [id, checksum] of checksums) expect(await restoredChecksum(env, id)).toBe(checksum);

  // The first backups go, which are the ones that read the whole images.
  expect(await json(env, 'prune', '--keep', 'latest4', '--dry-run')).toMatchObject({ kept: 8 });
  expect(await listed(env)).toHaveLength(14);
  expect((await runOn(env, '--pool', 'fast', 'coded', '--keep', 'latest5')).pruned).toHaveLength(6);
  await json(env, 'prune', '--keep', 'latest4', '--yes');
  const kept = await listed(env);
  expect(kept.map(({ layers }) => layers)).toEqual([5, 6, 7, 8, 5, 6, 7, 8]);
  for (const { id, claim } of kept)
    expect(await restoredChecksum(env, id)).toBe(
      checksums.get(id) ?? (await checksumOf(images[claim as keyof typeof images])),
    );
  expect((await backup(env, 'verify')).stdout).toContain('Every part of 8 backups is there');
  expect(await eventsOf('media')).toContain('SuccessfulBackup');
});

test('a restore goes to a new claim, which is backed up in its turn, and never over what exists', async () => {
  const env = inBucket('main');
  await apply({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'coded' },
    provisioner: 'rook-ceph.rbd.csi.ceph.com',
    parameters: { clusterID: namespace, pool: 'coded-metadata', dataPool: 'coded' },
  });
  const before = await checksumOf('fast/csi-vol-db');
  for (const target of [
    ['--to-image', 'fast/csi-vol-db'],
    ['--to-claim', 'default/db'],
  ])
    expect(await backup(env, 'restore', 'default/media', ...target)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('never writes over one'),
    });
  expect(await checksumOf('fast/csi-vol-db')).toBe(before);
  expect((await backup(env, 'restore', 'default/media', '--to-image', 'spare/x', ...asJob)).stderr).toContain(
    'The Ceph key needs',
  );

  const { image } = await json<{ image: string }>(
    env,
    'restore',
    'default/media',
    '--to-claim',
    'default/again',
    ...asJob,
  );
  await untilBound('again');
  expect(await checksumOf(image)).toBe(await checksumOf('coded-metadata/csi-vol-media'));
  expect(await rbd('info', image)).toContain('data_pool: coded');
  expect((await runOn(env, '--pool', 'coded')).volumes.map(({ claim }) => claim)).toEqual([
    'default/again',
    'default/media',
  ]);

  await kubectl('delete', 'pvc', 'again', '-n', 'default');
  await kubectl('wait', '--for=jsonpath={.status.phase}=Released', `pv/${image.split('/')[1]}`);
  await runOn(env, '--pool', 'coded');
  expect(await snapshotsOf(image)).toEqual([]);
});

/** The command lines of a process and all that it has started, by their ids. */
async function family(pid: number): Promise<[number, string][]> {
  const read = (path: string): Promise<string> => readFile(`/proc/${pid}/${path}`, 'utf8').catch(() => '');
  const tasks = await readdir(`/proc/${pid}/task`).catch(() => []);
  const children = (await Promise.all(tasks.map((task) => read(`task/${task}/children`))))
    .join(' ')
    .split(' ')
    .filter(Boolean);
  return [
    [pid, (await read('cmdline')).replaceAll('\0', ' ')],
    ...(await Promise.all(children.map((child) => family(Number(child))))).flat(),
  ];
}

test('an export that is killed halfway is no backup, and the next run leaves only its own snapshot', async () => {
  const env = inBucket('killed');
  const image = await addClaim('large', 'large', 256 * MiB);
  await rbd('snap', 'create', `${image}@mine`);
  const key = await cephCli('auth', 'get-key', 'client.backup');
  const interrupt = async (whom: 'rbd' | 'everything' | 'its snapshot'): Promise<number | null> => {
    const job = spawn('spirula', ['backup', 'run', ...asJob, '--pool', 'large'], {
      env: { ...process.env, ...env },
      stdio: 'ignore',
    });
    const ended = once(job, 'exit');
    const halfway = async (): Promise<[number, string][] | undefined> => {
      const all = await family(must(job.pid, 'process'));
      const [exporter] = all.find(([, line]) => line.startsWith('rbd export-diff')) ?? [];
      const written = Number(/wchar: (\d+)/.exec(await readFile(`/proc/${exporter}/io`, 'utf8'))?.[1]);
      return exporter && written > 8 * MiB && process.kill(exporter, 'SIGSTOP') ? all : undefined;
    };
    const all = await until('the export', halfway, { everyMs: 5, timeoutMs: 120_000 });
    for (const secret of [key, password, s3.keys.AWS_SECRET_ACCESS_KEY]) expect(all.join()).not.toContain(secret);
    const [exporter, line] = must(
      all.find(([, one]) => one.startsWith('rbd export-diff')),
      'export',
    );
    if (whom === 'its snapshot') await rbd('snap', 'rm', '--no-progress', must(/\S+@\S+/.exec(line)?.[0], 'snapshot'));
    for (const pid of whom === 'everything' ? all.map(([one]) => one) : [exporter])
      process.kill(pid, whom === 'its snapshot' ? 'SIGCONT' : 'SIGKILL');
    await ended;
    return job.exitCode;
  };

  for (const backups of [0, 1]) {
    await change(image, filling(backups === 0 ? 256 * MiB : 200 * MiB));
    expect(await interrupt('rbd')).toBe(1);
    expect(await interrupt('its snapshot')).toBe(1);
    expect(await interrupt('everything')).toBeNull();
    expect(await listed(env)).toHaveLength(backups);
    expect(await snapshotsOf(image)).toHaveLength(backups + 2);

    const [made] = (await runOn(env, '--pool', 'large')).volumes;
    expect(made?.layers).toBe(backups + 1);
    expect(await snapshotsOf(image)).toEqual(['mine', expect.stringMatching(/^spirula-/)]);
    expect(await restoredChecksum(env, 'default/large')).toBe(await checksumOf(image));
  }
  expect(await eventsOf('large')).toMatch(/FailedBackup.*stopped halfway/);

  // By now the layers would hold more than the image does.
  await change(image, filling(64 * MiB));
  expect((await runOn(env, '--pool', 'large')).volumes).toMatchObject([{ layers: 1 }]);
  expect(await restoredChecksum(env, 'default/large')).toBe(await checksumOf(image));
});

test("one volume's failure skips no other, fails the run, and stops its own pruning", async () => {
  const env = inBucket('mixed');
  const broken = await addClaim('broken', 'mixed', 8 * MiB);
  await addClaim('sound', 'mixed', 8 * MiB);
  for (const _ of [1, 2]) await runOn(env, '--pool', 'mixed');
  await rbd('rename', broken, 'mixed/elsewhere');
  const lastGood = async (): Promise<Record<string, string>> =>
    JSON.parse(await kubectl('get', 'configmap', 'spirula-backups', '-o', 'jsonpath={.data}')) as Env;
  const before = await lastGood();

  const { code, stdout } = await backup(
    env,
    'run',
    ...asJob,
    '--pool',
    'mixed',
    '--parallel',
    '1',
    '--keep',
    'latest1',
  );
  expect(stdout).toMatch(/broken: FAILED.*No such file.*sound: Saved.*1 of 2 volumes.*Pruned 2 backups/s);
  expect(code).toBe(1);
  expect((await listed(env)).map(({ claim }) => claim)).toEqual(['default/broken', 'default/broken', 'default/sound']);
  expect(await eventsOf('broken')).toContain('FailedBackup');
  const after = await lastGood();
  expect(Object.keys(after).filter((claim) => after[claim] !== before[claim])).toEqual(['default.sound']);
  expect((await backup(env, 'run', ...asJob, '--pool', 'mixd')).stderr).toMatch(/mixd failed.*No such file/);
});

test('a wrong password, an unreachable bucket and a damaged pack are each named, and nothing is pruned', async () => {
  const folder = await mkdtemp(join(state, 'repository-'));
  const [bucket, path] = [inBucket('small'), { RESTIC_REPOSITORY: folder, RESTIC_PASSWORD: password }];
  const image = await addClaim('small', 'small', 8 * MiB);
  for (const _ of [1, 2]) {
    await change(image, filling(8 * MiB));
    for (const env of [bucket, path]) await runOn(env, '--pool', 'small');
  }
  const expectRefusal = async (env: Env, cause: RegExp): Promise<void> => {
    for (const args of [
      ['run', ...asJob, '--pool', 'small', '--keep', 'latest1'],
      ['prune', '--keep', 'latest1', '--yes'],
      ['verify'],
    ]) {
      const { code, stdout, stderr } = await backup(env, ...args);
      expect(stdout + stderr).toMatch(cause);
      expect(code).toBe(1);
    }
  };
  const before = await listed(bucket);
  await expectRefusal({ ...bucket, RESTIC_PASSWORD: 'wrong' }, /The password does not open/);
  await expectRefusal({ ...bucket, AWS_SECRET_ACCESS_KEY: 'wrong' }, /cannot be reached.*signature/s);
  await ask({ do: 'stop', name: 's3' });
  onTestFinished(async () => {
    await ask({ do: 'resume', name: 's3' });
  });
  await expectRefusal(bucket, /cannot be reached.*connection refused/s);
  await ask({ do: 'resume', name: 's3' });
  expect(await until('the bucket', () => listed(bucket))).toEqual(before);

  const files = (await readdir(join(folder, 'data'), { recursive: true }))
    .filter((name) => name.includes('/'))
    .map((name) => join(folder, 'data', name));
  const sizes = await Promise.all(files.map(async (file) => (await stat(file)).size));
  const pack = must(files[sizes.indexOf(Math.max(...sizes))], 'pack');
  const bytes = await readFile(pack);
  bytes.writeUInt8(bytes.readUInt8(1000) ^ 1, 1000);
  await chmod(pack, 0o600);
  await writeFile(pack, bytes);
  const kept = await listed(path);
  await expectRefusal(path, /is damaged, in the pack/);
  expect(await listed(path)).toEqual(expect.arrayContaining(kept));
  expect(await backup(path, 'restore', 'default/small', '--to-image', 'spare/damaged')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is damaged'),
  });
  expect(await rbd('ls', 'spare')).toBe('');

  // After the repair, the last backup lacks data that the next one would have linked.
  await run(['restic', 'repair', 'packs', pack.slice(-64)], { env: path, cwd: '/tmp' });
  expect((await runOn(path, '--pool', 'small', '--no-prune')).volumes).toMatchObject([{ layers: 1 }]);
  expect(await restoredChecksum(path, 'default/small')).toBe(await checksumOf(image));
});
