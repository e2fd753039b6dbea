import { spawn } from 'node:child_process';
import { mkdtemp, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addPlainOsds, s3, startS3, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, test, vi } from 'vitest';
import {
  atNewPath,
  backup,
  damageLargestPack,
  type Env,
  eventsOf,
  inBucket,
  json,
  listed,
  restic,
  restoredChecksum,
  runOn,
} from '../src/backups.ts';
import { addClaim, change, checksumOf, createRbdPool, filling, MiB, rbd, snapshotsOf } from '../src/images.ts';
import { cephCli, kubectl, must } from '../src/world.ts';

// The ways in which a backup could be reported as saved and be useless, or stop those that come after it.
// Each test has a pool and a repository of its own, and mostly waits, so several run at a time.

vi.setConfig({ maxConcurrency: 4 });

beforeAll(async () => {
  await Promise.all([addPlainOsds(), startS3()]);
  if (!(await cephCli('osd', 'pool', 'ls')).includes('spare')) await createRbdPool('spare');
});

/** A claim of 8 MiB of random data, in a new pool of the same name. */
async function claimInOwnPool(name: string, clusterID?: string): Promise<string> {
  await createRbdPool(name);
  const image = await addClaim(name, name, 8 * MiB, { clusterID });
  await change(image, filling(8 * MiB));
  await until('the manager to report the pool', async () => (await cephCli('df')).includes(`\n${name} `));
  return image;
}

const changeALittle = (image: string): Promise<void> => change(image, [{ at: 0, length: 4096 }]);
const ids = (backups: { id: string }[]): string[] => backups.map(({ id }) => id);

async function repair(env: Env, pack: string): Promise<void> {
  await restic(env, 'repair', 'packs', pack);
  await restic(env, 'repair', 'snapshots', '--forget');
  await restic(env, 'check');
}

test.concurrent('no backup is built on a layer that a repair has shortened', async () => {
  const [env, image] = await Promise.all([atNewPath(), claimInOwnPool('repaired')]);
  await runOn(env, '--pool', 'repaired');
  await changeALittle(image);
  await runOn(env, '--pool', 'repaired');
  await repair(env, await damageLargestPack(env));

  const shortened = await listed(env);
  expect(shortened).toMatchObject([{ damaged: true }, { damaged: true }]);
  expect(await backup(env, 'verify')).toMatchObject({ code: 1, stderr: expect.stringContaining('restic forget') });
  expect((await runOn(env, '--pool', 'repaired')).volumes).toMatchObject([{ layers: 1 }]);
  expect(await restoredChecksum(env, 'default/repaired')).toBe(await checksumOf(image));
  await restic(env, 'forget', ...ids(shortened));
  expect((await backup(env, 'verify')).code).toBe(0);
});

test.concurrent('a drill proves a sound backup, catches a damaged layer, and leaves no image', async () => {
  const [env, image] = await Promise.all([atNewPath(), claimInOwnPool('drilled')]);
  const night = async (): Promise<object> => {
    await changeALittle(image);
    const result = await backup(env, 'run', '--pool', 'drilled', '--keep', 'latest1');
    expect(await rbd('ls', 'drilled')).toBe('csi-vol-drilled\n');
    return result;
  };
  expect(await night()).toMatchObject({ code: 0, stdout: expect.stringContaining('restored it byte for byte') });
  expect((await backup(env, 'list')).stdout).toMatch(/\d+s ago/);

  const pack = await damageLargestPack(env);
  expect(await night()).toMatchObject({ code: 1, stdout: expect.stringMatching(/FAILED. The drill.*is damaged/) });
  const backups = await listed(env);
  expect(backups).toMatchObject([{ failedDrill: false }, { failedDrill: true }]);
  expect((await backup(env, 'restore', 'default/drilled', '--to-image', 'spare/x')).stderr).toContain(
    'failed its drill',
  );
  expect(await eventsOf('drilled')).toContain('FailedDrill');
  const record = await kubectl('get', 'configmap', 'spirula-backups', '-o=jsonpath={.data.default\\.drilled}');
  expect(JSON.parse(record)).toMatchObject({ drillFailed: true, lastGood: backups[0]?.time });

  await repair(env, pack);
  expect(await night()).toMatchObject({ code: 0, stdout: expect.stringMatching(/whole image.*byte for byte/s) });
});

test.concurrent("another cluster's backups of a claim with the same name are neither restored nor pruned", async () => {
  const [env, image] = await Promise.all([atNewPath(), claimInOwnPool('shared')]);
  const fsid = (await cephCli('fsid')).trim();
  const uid = await kubectl('get', 'pvc', 'shared', '-n', 'default', '-o=jsonpath={.metadata.uid}');
  await runOn(env, '--pool', 'shared');
  const ours = await checksumOf(image);
  // The lab has one Ceph cluster, so two later backups are tagged as another's.
  for (const _ of [1, 2]) {
    await changeALittle(image);
    const { volumes } = await runOn(env, '--pool', 'shared');
    await restic(env, 'tag', `--remove=fsid=${fsid},uid=${uid}`, '--add=fsid=0ther,uid=theirs', ...ids(volumes));
  }
  expect(await restoredChecksum(env, 'default/shared')).toBe(ours);
  expect(await restoredChecksum(env, 'default/shared', '--fsid=0ther')).toBe(await checksumOf(image));
  expect((await runOn(env, '--pool', 'shared', '--keep', 'latest1')).pruned).toMatchObject([{ fsid }]);
  expect((await backup(env, 'prune', '--keep', 'latest1', '--yes')).stderr).toContain('Name yours with --fsid');
  expect((await listed(env)).map((one) => one.fsid)).toEqual(['0ther', '0ther', fsid]);
});

test.concurrent('a run waits for a live lock, and goes on by itself once its process is killed', async ({
  onTestFinished,
}) => {
  const [env] = await Promise.all([atNewPath(), claimInOwnPool('locked')]);
  await runOn(env, '--pool', 'locked');
  const locks = (): Promise<string[]> => readdir(join(must(env.RESTIC_REPOSITORY, 'path'), 'locks'));
  const check = spawn('restic', ['check', '--read-data', '--limit-download=8'], {
    env: { ...process.env, ...env },
    stdio: 'ignore',
  });
  onTestFinished(() => void check.kill('SIGKILL'));
  const lock = await until('its lock', async () => (await locks()).find((name) => name.length === 64));
  const waiting = runOn(env, '--pool', 'locked');
  expect(await Promise.race([waiting, sleep(12_000, 'still waiting')])).toBe('still waiting');
  expect(await locks()).toContain(lock);
  check.kill('SIGKILL');
  expect((await waiting).volumes).toMatchObject([{ layers: 2 }]);
  expect(await locks()).toEqual([]);
});

test.concurrent('first runs at once make one repository, whether or not they can take turns', async () => {
  // Not even the bucket exists yet.
  const env = { ...inBucket(''), RESTIC_REPOSITORY: `s3:${s3.url}/at-once` };
  const [left, right] = await Promise.all([claimInOwnPool('left'), claimInOwnPool('right', 'default')]);
  // The third shares no Lease with the others, as if it were another cluster's.
  await Promise.all([
    runOn(env, '--pool', 'left'),
    runOn(env, '--pool', 'left'),
    runOn(env, '--pool', 'right', '-n', 'default'),
  ]);
  expect((await restic(env, 'list', 'keys')).trim().split('\n')).toHaveLength(1);
  expect((await listed(env)).map(({ layers }) => layers)).toEqual([1, 2, 1]);
  expect(await snapshotsOf(left)).toHaveLength(1);
  expect(await restoredChecksum(env, 'default/right')).toBe(await checksumOf(right));
});

test.concurrent('changes that do not fit in the scratch folder make the run read the image whole', async ({
  onTestFinished,
}) => {
  const [env, image, folder] = await Promise.all([atNewPath(), claimInOwnPool('cramped'), mkdtemp('/tmp/cramped-')]);
  await run(['mount', '-t', 'tmpfs', '-o', 'size=1m', 'tmpfs', folder]);
  onTestFinished(async () => {
    await run(['umount', folder]);
  });
  await runOn(env, '--pool', 'cramped');
  await change(image, filling(4 * MiB));
  expect(await backup(env, 'run', '--pool', 'cramped', '--scratch', folder)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/do not fit in the scratch folder.*byte for byte/s),
  });
  expect(await readdir(folder)).toEqual([]);
});

test.concurrent('a volume in a chosen pool that cannot be placed fails the run, which says what to add', async () => {
  const [env] = await Promise.all([atNewPath(), claimInOwnPool('stray', 'unheard-of')]);
  expect(await backup(env, 'run', '--pool', 'stray')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/stray: FAILED.*--cluster-id=unheard-of/),
  });
  expect((await runOn(env, '--pool', 'stray', '--cluster-id=unheard-of')).volumes).toMatchObject([{ layers: 1 }]);
});

test.concurrent("a deleted claim's image is freed, and its backups stay until they are given a rule", async () => {
  const [env, image] = await Promise.all([atNewPath(), claimInOwnPool('deleted')]);
  for (const _ of [1, 2]) await runOn(env, '--pool', 'deleted');
  await kubectl('delete', 'pvc', 'deleted', '-n', 'default');
  await kubectl('wait', '--for=jsonpath={.status.phase}=Released', 'pv/deleted');
  expect((await runOn(env, '--pool', 'deleted', '--keep', 'latest1')).pruned).toEqual([]);
  expect(await snapshotsOf(image)).toEqual([]);
  expect(await listed(env)).toMatchObject([{ claimDeleted: true }, { claimDeleted: true }]);
  expect((await runOn(env, '--pool', 'deleted', '--keep-deleted', 'latest1')).pruned).toHaveLength(1);
});

test.concurrent('a repository of release 0.1.0 restores, takes a further run, and keeps what names no cluster', async () => {
  const [env, image] = await Promise.all([atNewPath(), claimInOwnPool('released')]);
  const fixtures = join(import.meta.dirname, '../fixtures');
  await run(['tar', '-xzf', join(fixtures, 'backups-0.1.0.tar.gz'), '-C', must(env.RESTIC_REPOSITORY, 'path')]);
  const checksums = JSON.parse(await readFile(join(fixtures, 'backups-0.1.0.json'), 'utf8')) as Env;
  const old = await listed(env);
  expect(ids(old)).toEqual(Object.keys(checksums));

  await runOn(env, '--pool', 'released');
  expect(
    (await runOn(env, '--pool', 'released', '--keep', 'latest1', '--keep-deleted', 'latest1')).pruned,
  ).toHaveLength(1);
  const fsid = (await cephCli('fsid')).trim();
  expect(await json(env, 'prune', '--keep', 'latest1', '--fsid', fsid, '--yes')).toMatchObject({ pruned: [] });
  for (const { id } of old) expect(await restoredChecksum(env, id)).toBe(checksums[id]);
  expect(await restoredChecksum(env, 'default/released')).toBe(await checksumOf(image));
  expect((await backup(env, 'verify')).code).toBe(0);
});
