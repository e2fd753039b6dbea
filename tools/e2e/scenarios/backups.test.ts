import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { addPlainOsds, ask, s3, startS3, until } from '@spirula/lab';
import { attempt, run } from '@spirula/runtime/exec';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import {
  asJob,
  atNewPath,
  backup,
  damageLargestPack,
  type Env,
  eventsOf,
  inBucket,
  json,
  listed,
  password,
  restoredChecksum,
  runOn,
} from '../src/backups.ts';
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
} from '../src/images.ts';
import { cephCli, kubectl, must } from '../src/world.ts';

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
    'default/media': await addClaim('media', 'coded-metadata', 64 * MiB, { dataPool: 'coded' }),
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
    const { volumes } = await runOn(env, ...asJob, '--pool', 'fast', 'coded', '--no-prune');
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
  expect(await Promise.all(checksums.keys().map((id) => restoredChecksum(env, id)))).toEqual([...checksums.values()]);

  // The first backups go, which are the ones that read the whole images.
  expect(await json(env, 'prune', '--keep', 'latest4', '--dry-run')).toMatchObject({ kept: 8 });
  expect(await listed(env)).toHaveLength(14);
  expect((await runOn(env, ...asJob, '--pool', 'fast', 'coded', '--keep', 'latest5')).pruned).toHaveLength(6);
  await json(env, 'prune', '--keep', 'latest4', '--yes');
  const kept = await listed(env);
  expect(kept.map(({ layers }) => layers)).toEqual([5, 6, 7, 8, 5, 6, 7, 8]);
  const expected = kept.map(
    async ({ id, claim }) => checksums.get(id) ?? checksumOf(images[claim as keyof typeof images]),
  );
  expect(await Promise.all(kept.map(({ id }) => restoredChecksum(env, id)))).toEqual(await Promise.all(expected));
  expect((await backup(env, 'verify')).stdout).toContain('Every part of 8 backups is there');
  expect(await eventsOf('media')).toContain('SuccessfulBackup');
});

test('a restore never goes over what exists', async () => {
  const env = inBucket('main');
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

const inScratch = async (): Promise<string[]> =>
  (await readdir('/dev/shm')).filter((name) => name.startsWith('spirula'));

test('an export that is killed halfway is no backup, and the next run leaves only its own snapshot', async () => {
  const env = inBucket('killed');
  const image = await addClaim('large', 'large', 256 * MiB);
  await rbd('snap', 'create', `${image}@mine`);
  const key = await cephCli('auth', 'get-key', 'client.backup');
  const interrupt = async (whom: 'rbd' | 'everything' | 'its snapshot' | 'the run'): Promise<number | null> => {
    const job = spawn('spirula', ['backup', 'run', ...asJob, '--pool', 'large', '--drills=0'], {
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
    // Neither the key nor the volume's changes are on a disk while it runs.
    expect(
      (await attempt(['grep', '-rlsF', '-e', key, '-e', 'rbd diff v1', '/tmp', '--include=*.diff', '--include=*key*']))
        .stdout,
    ).toBe('');
    if (whom === 'the run') job.kill('SIGTERM');
    for (const pid of whom === 'everything' ? all.map(([one]) => one) : [exporter])
      process.kill(pid, whom === 'rbd' || whom === 'everything' ? 'SIGKILL' : 'SIGCONT');
    await ended;
    return job.exitCode;
  };

  for (const backups of [0, 1]) {
    await change(image, filling(backups === 0 ? 256 * MiB : 200 * MiB));
    expect(await interrupt('rbd')).toBe(1);
    expect(await interrupt('its snapshot')).toBe(1);
    expect(await interrupt('the run')).toBe(1);
    expect(await inScratch()).toEqual([]);
    expect(await interrupt('everything')).toBeNull();
    expect(await listed(env)).toHaveLength(backups);
    expect(await snapshotsOf(image)).toHaveLength(backups + 2);

    const [made] = (await runOn(env, ...asJob, '--pool', 'large')).volumes;
    expect(made?.layers).toBe(backups + 1);
    expect(await inScratch()).toEqual([]);
    expect(await snapshotsOf(image)).toEqual(['mine', expect.stringMatching(/^spirula-/)]);
    expect(await restoredChecksum(env, 'default/large')).toBe(await checksumOf(image));
  }
  expect(await eventsOf('large')).toMatch(/FailedBackup.*stopped halfway/);

  // By now the layers would hold more than the image does.
  await change(image, filling(64 * MiB));
  expect((await runOn(env, ...asJob, '--pool', 'large')).volumes).toMatchObject([{ layers: 1 }]);
  expect(await restoredChecksum(env, 'default/large')).toBe(await checksumOf(image));
});

test("one volume's failure skips no other, fails the run, and stops its own pruning", async () => {
  const env = inBucket('mixed');
  const broken = await addClaim('broken', 'mixed', 8 * MiB);
  await addClaim('sound', 'mixed', 8 * MiB);
  for (const _ of [1, 2]) await runOn(env, ...asJob, '--pool', 'mixed');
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
    '--drills=0',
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
  const [bucket, path] = [inBucket('small'), await atNewPath()];
  const image = await addClaim('small', 'small', 8 * MiB);
  for (const _ of [1, 2]) {
    await change(image, filling(8 * MiB));
    for (const env of [bucket, path]) await runOn(env, ...asJob, '--pool', 'small');
  }
  const expectRefusal = async (env: Env, cause: RegExp): Promise<void> => {
    for (const args of [
      ['run', ...asJob, '--pool', 'small', '--drills=0', '--keep', 'latest1'],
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

  const pack = await damageLargestPack(path);
  const kept = await listed(path);
  await expectRefusal(path, /is damaged, in the pack/);
  expect(await listed(path)).toEqual(expect.arrayContaining(kept));
  expect(await backup(path, 'restore', 'default/small', '--to-image', 'spare/damaged')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is damaged'),
  });
  expect(await rbd('ls', 'spare')).toBe('');

  // After the repair, the last backup lacks data that the next one would have linked.
  await run(['restic', 'repair', 'packs', pack], { env: path, cwd: '/tmp' });
  expect((await runOn(path, ...asJob, '--pool', 'small', '--no-prune')).volumes).toMatchObject([{ layers: 1 }]);
  expect(await restoredChecksum(path, 'default/small')).toBe(await checksumOf(image));
});
