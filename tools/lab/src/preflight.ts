import { existsSync, mkdirSync, statfsSync } from 'node:fs';
import { totalmem } from 'node:os';
import { delimiter, join } from 'node:path';
import { attempt } from '@spirula/runtime/exec';
import { cache } from './paths.ts';

const GiB = 2 ** 30;

export interface Host {
  platform: string;
  arch: string;
  root: boolean;
  namespaces: boolean;
  tun: boolean;
  memoryBytes: number;
  freeBytes: number;
  hasProgram(name: string): boolean;
}

const programs = {
  unshare: 'util-linux',
  nsenter: 'util-linux',
  flock: 'util-linux',
  setpriv: 'util-linux',
  mount: 'mount',
  chroot: 'coreutils',
  tar: 'tar',
  perl: 'perl',

  'apt-get': 'apt',
  'dpkg-deb': 'dpkg',
};

/** What keeps the lab from running on a host, each with its fix. */
export function missingOn(host: Host): string[] {
  if (host.platform !== 'linux' || host.arch !== 'x64') {
    return [`Linux on x86-64, which User-Mode Linux needs (this is ${host.platform} on ${host.arch}): use such a VM`];
  }
  const needs: [boolean, string][] = [
    [host.root, 'root, to make namespaces and mounts: run the command with sudo'],
    [
      !host.root || host.namespaces,
      'the right to make network, mount and PID namespaces: a container must be privileged',
    ],
    [host.tun, '/dev/net/tun: run "modprobe tun"'],
    [host.memoryBytes >= 11 * GiB, '12 GiB of memory'],
    [host.freeBytes >= 12 * GiB, `12 GiB free in ${cache}: set SPIRULA_CACHE to use another folder`],
    ...Object.entries(programs).map(([name, source]): [boolean, string] => [
      host.hasProgram(name),
      `the program ${name} (Debian and Ubuntu package "${source}")`,
    ]),
  ];
  return needs.filter(([met]) => !met).map(([, need]) => need);
}

export function onPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));
}

export async function missingHere(): Promise<string[]> {
  mkdirSync(cache, { recursive: true });
  const disk = statfsSync(cache);
  return missingOn({
    platform: process.platform,
    arch: process.arch,
    root: process.getuid?.() === 0,
    namespaces: !onPath('unshare') || (await attempt(['unshare', '-nmpf', '--mount-proc', 'true'])).code === 0,
    tun: existsSync('/dev/net/tun'),
    memoryBytes: totalmem(),
    freeBytes: disk.bavail * disk.bsize,
    hasProgram: onPath,
  });
}

export async function preflight(): Promise<void> {
  const missing = await missingHere();
  if (missing.length > 0) {
    const list = missing.map((need) => `  - ${need}`).join('\n');
    throw new Error(`The lab cannot run here. It needs:\n${list}\n"npm run test:unit" runs without the lab.`);
  }
}
