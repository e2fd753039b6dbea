import { randomUUID } from 'node:crypto';
import { reconcileStatusOf } from '@spirula/api';
import { until } from '@spirula/lab';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { baseline, osdOn } from '../src/baseline.ts';
import {
  cephCli,
  cephOsd,
  clusterNamed,
  kubectl,
  osdsOf,
  requestReplace,
  spirula,
  untilClean,
  untilPhase,
  untilReady,
  untilWaiting,
  withoutRecovery,
} from '../src/world.ts';

beforeAll(async () => {
  await baseline();
});
afterAll(async () => {
  await untilReady('main', 6);
  await untilClean();
});

async function expectRefused(id: number, reason: string, cause: string, spec?: object): Promise<void> {
  const { status } = await untilPhase(await requestReplace(id, spec), 'Refused');
  expect(reconcileStatusOf(status)).toMatchObject({
    state: 'Stalled',
    reason,
    message: expect.stringContaining(cause),
  });
}

async function expectCliRefuses(id: number, cause: string): Promise<void> {
  expect(await spirula('replace', `osd.${id}`, '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(cause),
  });
}

test('an unknown OSD', async () => {
  await expectRefused(99, 'UnknownOsd', 'Ceph has no osd.99');
  await expectCliRefuses(99, 'Ceph has no osd.99');
});

test('an OSD that Spirula does not own', async () => {
  const uuid = randomUUID();
  const id = Number(await cephCli('osd', 'new', uuid));
  await expectRefused(id, 'NotOwned', 'is not run by the OsdCluster main');
  await expectCliRefuses(id, 'is not run by the OsdCluster main');
  expect(await cephOsd(id)).toMatchObject({ uuid, in: true, destroyed: false });
  await cephCli('osd', 'purge', String(id), '--force');
});

test('an OSD that has another uuid than the request names, and an unknown cluster', async () => {
  const { id } = await osdOn('n2');
  await expectRefused(id, 'UuidMismatch', 'may have been replaced already', {
    target: { osds: [id], uuids: [randomUUID()] },
  });
  await expectRefused(id, 'UnknownCluster', 'There is no OsdCluster nope', { cluster: 'nope' });
  expect(await cephOsd(id)).toMatchObject({ in: true });
});

test('a second operation on the same OSD', async () => {
  const { id } = await osdOn('n2');
  await withoutRecovery(async () => {
    const first = await requestReplace(id);
    await untilWaiting(first, 'Recovering');
    await expectRefused(id, 'AlreadyHeld', `${first} already holds osd.${id}`);
    await expectCliRefuses(id, `${first} already holds osd.${id}`);
    await expect(
      kubectl('patch', 'osdoperation', first, '--type=merge', '-p', '{"spec":{"target":{"osds":[99]}}}'),
    ).rejects.toThrow('cannot be changed');
    expect((await spirula('replace', `osd.${id}`, '--cancel')).code).toBe(0);
  });
  expect(await cephOsd(id)).toMatchObject({ in: true });
});

test('a replacement that nobody confirmed, and a dry run', async () => {
  const { id } = await osdOn('n2');
  const before = await kubectl('get', 'osdoperations', '-o', 'name');
  expect(await spirula('replace', `osd.${id}`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('pass --yes'),
  });
  expect(await spirula('replace', `osd.${id}`, '--dry-run')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Nothing was changed'),
  });
  expect(await kubectl('get', 'osdoperations', '-o', 'name')).toBe(before);
});

test('a bad regular expression, while a misspelt key is kept and warned of', async () => {
  const patch = (storage: object): Promise<string> =>
    kubectl('patch', 'osdcluster', 'main', '--type=merge', '-p', JSON.stringify({ spec: { storage } }));
  await patch({ deviceFilter: '^sd[b', useAllDevice: true });
  const { status } = await until('the refusal', async () => {
    const cluster = await clusterNamed('main');
    return reconcileStatusOf(cluster.status)?.reason === 'InvalidSpec' && cluster;
  });
  const cause = /spec\.storage\.deviceFilter: Not a usable regular expression: missing closing \]/;
  expect(reconcileStatusOf(status)).toMatchObject({ state: 'Stalled', message: expect.stringMatching(cause) });
  expect(status.warnings).toContainEqual({
    path: 'spec.storage.useAllDevice',
    message: expect.stringContaining('Did you mean useAllDevices?'),
  });
  expect(await spirula('status')).toMatchObject({ code: 1, stdout: expect.stringMatching(cause) });
  expect((await osdsOf('main')).map(({ state }) => state)).toEqual(Array.from({ length: 6 }, () => 'Up'));
  await patch({ deviceFilter: null, useAllDevice: null });
});
