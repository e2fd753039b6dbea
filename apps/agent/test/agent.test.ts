import { mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { redact } from '../src/ceph-volume.ts';
import { deviceNumber } from '../src/claims.ts';
import { bluestoreLabels } from '../src/label.ts';
import { type Mapping, mappingsOf } from '../src/mappings.ts';
import { runAttempt } from '../src/prepare/attempt.ts';
import { Refusal } from '../src/prepare/free.ts';
import { mergeIni } from '../src/setup.ts';

const uuid = '11111111-2222-3333-4444-555555555555';

test('finds a BlueStore label of which only a later copy is left', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'label-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await using file = await open(join(folder, 'disk'), 'w');
  await file.write(`bluestore block device\n${uuid}\n`, 2 ** 30);
  expect(await bluestoreLabels(join(folder, 'disk'))).toEqual([{ uuid, offset: 2 ** 30 }]);
});

test("an OSD's mappings are found by its uuid, and its neighbour's are not", () => {
  const volume = (kernelName: string, role: string, owner: string): Mapping => ({
    kernelName,
    name: `ceph--x-osd--${role}--${owner.replaceAll('-', '--')}`,
    crypt: false,
    below: ['sdb'],
  });
  const crypt = (name: string, below: string): Mapping => ({ kernelName: name, name, crypt: true, below: [below] });
  const all = [
    volume('dm-0', 'block', uuid),
    volume('dm-1', 'db', uuid),
    volume('dm-2', 'block', 'other'),
    crypt('a', 'dm-0'),
    crypt('b', 'dm-1'),
    crypt('c', 'dm-2'),
  ];
  expect(mappingsOf(all, { uuid })).toMatchObject({
    crypt: [{ name: 'a' }, { name: 'b' }],
    block: [{ kernelName: 'dm-0' }],
  });
  const adopted = [crypt('set1-data-0x7k2p-block-dmcrypt', 'sdc'), crypt('set1-data-1m4q9z-block-dmcrypt', 'sdd')];
  expect(mappingsOf(adopted, { uuid, claims: { data: 'set1-data-0x7k2p' } }).crypt).toEqual([adopted[0]]);
  // The user's own dm-crypt device is the OSD's disk, and its database is a partition that is open under its uuid.
  const mixed = [crypt('cryptdata', 'sde'), crypt('partuuid', 'sdf1')];
  expect(mappingsOf(mixed, { uuid, volumes: ['partuuid'] }, ['cryptdata']).crypt).toEqual([mixed[1]]);
});

test('a refused disk is neither written nor undone, and a failed write is undone', async () => {
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const [write, undo] = [vi.fn(() => Promise.reject(new Error('EIO'))), vi.fn(() => Promise.resolve())];
  expect(await runAttempt({ paths: () => [], check: () => Promise.reject(new Refusal('used')), write, undo })).toEqual({
    state: 'Refused',
    message: 'used',
  });
  expect(write.mock.calls.length + undo.mock.calls.length).toBe(0);
  expect(await runAttempt({ paths: () => [], check: () => Promise.resolve(), write, undo })).toEqual({
    state: 'Failed',
    message: 'EIO',
    undone: true,
  });
});

test('keys are hidden in logs, and paths are not', () => {
  const key = `AQ${'x/+9'.repeat(9)}==`;
  expect(redact(`--add-key ${key} ceph.cephx_lockbox_secret=${key} /dev/ceph-${uuid}`)).toBe(
    `--add-key [key] ceph.cephx_lockbox_secret=[key] /dev/ceph-${uuid}`,
  );
});

test('an override is merged, and cannot change the monitors', () => {
  const override = '# note\r\n[global]\r\n  mon host = elsewhere\r\n[osd]\nosd-max-scrubs=7\n';
  expect(mergeIni([override, '[global]\nmon_host = [v2:here]\n'])).toBe(
    '[global]\nmon_host = [v2:here]\n[osd]\nosd_max_scrubs = 7\n',
  );
});

test('device numbers with a large minor', () => {
  expect([deviceNumber(0x810n), deviceNumber(0x11032cn)]).toEqual(['8:16', '259:300']);
});
