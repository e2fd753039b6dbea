import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { downloadChecked } from '../src/build/kubernetes.ts';
import { type Host, missingOn } from '../src/preflight.ts';
import { cpuOfGuest, cpusIn } from '../src/supervisor/cpus.ts';

const fit: Host = {
  platform: 'linux',
  arch: 'x64',
  root: true,
  namespaces: true,
  tun: true,
  memoryBytes: 2 ** 34,
  freeBytes: 2 ** 36,
  hasProgram: () => true,
};

test.each<[Partial<Host>, string[]]>([
  [{}, []],
  [{ platform: 'darwin', root: false }, ['Linux on x86-64']],
  [{ root: false, namespaces: false, tun: false }, ['sudo', 'modprobe tun']],
  [{ namespaces: false }, ['must be privileged']],
  [{ hasProgram: (name) => name !== 'perl', freeBytes: 0 }, ['SPIRULA_CACHE', 'package "perl"']],
])('says what a host lacks: %o', (change, needs) => {
  expect(missingOn({ ...fit, ...change })).toEqual(needs.map((need) => expect.stringContaining(need)));
});

test('a download is kept only if it matches its published checksum', async () => {
  const sum = createHash('sha256').update('good').digest('hex');
  const server = createServer(({ url = '' }, response) => response.end(url.endsWith('.sha256') ? sum : url.slice(1)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = await mkdtemp(join(tmpdir(), 'download-'));
  onTestFinished(() => rm(folder, { recursive: true }).then(() => server.close().closeAllConnections()));
  const fetchTo = (name: string): Promise<void> =>
    downloadChecked(`http://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`, join(folder, name));
  await fetchTo('good');
  await expect(fetchTo('bad')).rejects.toThrow('does not match its published checksum');
  expect(await readdir(folder)).toEqual(['good']);
});

test('guests are spread over the CPUs that the lab may use', () => {
  const spread = (list: string): number[] => [1, 2, 3, 4].map((index) => cpuOfGuest(index, cpusIn(list)));
  expect(['3', '0-1', '0-2,8'].map(spread)).toEqual([
    [3, 3, 3, 3],
    [0, 1, 1, 0],
    [0, 1, 2, 8],
  ]);
});
