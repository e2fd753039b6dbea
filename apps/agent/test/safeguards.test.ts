import { spawnSync } from 'node:child_process';
import {
  existsSync,
  globSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { causeIn, linesOf } from '../src/cause.ts';
import { cephVolume } from '../src/ceph-volume.ts';
import { safeguards } from '../src/safeguards.ts';

// The devices are plain files in a folder, and every program on the PATH only notes that it was run.

const python = spawnSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).stdout?.trim();
const programs =
  'nvme blkdiscard sgdisk ceph ceph-osd ceph-authtool ceph-bluestore-tool cryptsetup chown ln mount dd wipefs lvchange lvremove lvs lsblk nsenter udevadm restorecon sh';

let folder: string;
let own: string;
let other: string;

function write(file: string, text: string, mode?: number): void {
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(join(folder, file), text, { mode });
}

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'safeguards-'));
  [own, other] = [join(folder, 'own'), join(folder, 'other')];
  for (const file of ['own', 'other', 'ran']) write(file, '');
  for (const name of programs.split(' '))
    write(`bin/${name}`, `#!/bin/sh\necho "${name} $*" >> ${folder}/ran\n`, 0o755);
  symlinkSync(python, join(folder, 'bin/python3'));
  vi.stubEnv('PATH', join(folder, 'bin'));
  vi.stubEnv('PYTHONDONTWRITEBYTECODE', '1');
  vi.spyOn(console, 'log').mockImplementation(() => {});
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

const ran = (): string[] => readFileSync(join(folder, 'ran'), 'utf8').split('\n').filter(Boolean);

describe.skipIf(!python)('with a release of ceph-volume that', () => {
  /** Runs the launcher on a package whose whole work is `body`. */
  function launch(body: string, args = ['raw', 'prepare', `--data=${own}`, '--block.db', 'group/db']): Promise<void> {
    write('ceph_volume/devices/lvm/common.py', 'def rollback_osd(): pass');
    write('ceph_volume/util/system.py', 'def generate_uuid(): pass');
    write('ceph_volume/main.py', `import os, subprocess\ndef Volume():\n    ${body}`);
    vi.stubEnv('PYTHONPATH', folder);
    return cephVolume(args);
  }
  const running = (...lines: string[]): string =>
    lines
      .map((line) => line.replaceAll('OWN', own).replaceAll('OTHER', other).replaceAll('HERE', folder))
      .map((line) => `subprocess.check_call(${JSON.stringify(line.split(' '))})`)
      .join('; ');

  test("logs in as client.bootstrap-osd, it does so with Spirula's own key instead", async () => {
    vi.stubEnv('SPIRULA_BOOTSTRAP_USER', 'client.spirula.bootstrap-osd');
    await launch(running('ceph --name client.bootstrap-osd osd new u'));
    expect(ran()).toEqual(['ceph --name client.spirula.bootstrap-osd osd new u']);
  });

  test('runs what the supported ones run, all of it goes through', async () => {
    mkdirSync(join(folder, 'osd'));
    symlinkSync('/dev/mapper/Ab-1', join(folder, 'osd/block'));
    const lines = [
      'HERE/bin/lsblk -P -o NAME OTHER',
      'udevadm info --query=property OTHER',
      'nsenter --mount=/rootfs/proc/1/ns/mnt --ipc=/rootfs/proc/1/ns/ipc /bin/ls /sbin/lvs',
      'nsenter --mount=/rootfs/proc/1/ns/mnt /sbin/lvchange --addtag ceph.block_device=OTHER /dev/group/db',
      'lvchange --deltag ceph.type=db --deltag ceph.db_device=OTHER /dev/group/db',
      'lvchange -ay /dev/another/volume',
      'ceph --cluster ceph --name client.bootstrap-osd -i - osd new 1111 3',
      'cryptsetup --batch-mode --key-size 512 --key-file - luksFormat OWN',
      'cryptsetup --key-size 512 --key-file - --allow-discards luksOpen OWN Ab-1 --perf-no_read_workqueue',
      'mount -t tmpfs tmpfs HERE/osd',
      'restorecon HERE/osd',
      'ceph-osd --mkfs -i 3 --keyfile - --bluestore-block-db-path /dev/group/db --osd-data HERE/osd/',
      'cryptsetup config OWN --subsystem ceph_fsid=1111',
      'ceph-bluestore-tool zap-device --dev OWN --yes-i-really-really-mean-it',
      'wipefs --all OWN',
      'dd if=/dev/zero of=OWN bs=1M count=10',
    ];
    await launch(running(...lines));
    expect(ran()).toHaveLength(lines.length);
  });

  test.each([
    'nvme format OWN --force',
    'nsenter --mount=/rootfs/proc/1/ns/mnt /usr/sbin/nvme format OWN --force',
    'blkdiscard OWN',
    'lvremove -f group/db',
    'cryptsetup erase OWN',
    'ceph osd purge-new osd.3',
    'mount -t xfs OTHER HERE',
    'wipefs --all',
  ])('adds "%s", that is not run', async (line) => {
    await expect(launch(running(line))).rejects.toThrow(/did not let ceph-volume run ".*", which it does not know/);
    expect(ran()).toEqual([]);
  });

  test.each([
    'wipefs --all OWN OTHER',
    'dd if=OWN of=OTHER',
    'cryptsetup luksFormat OTHER',
    'ceph-bluestore-tool zap-device --dev=OTHER',
    'lvchange --addtag a=b group/db group/neighbour',
    'lvchange -ay --deltag a=b group',
    'ceph-osd --mkfs --osd-data HERE/stray',
    'ceph-osd --mkfs --osd-data HERE/osd --bluestore-block-wal-path OTHER',
  ])('writes to another device with "%s", that is not run', async (line) => {
    for (const [name, device] of Object.entries({ osd: own, stray: other })) {
      mkdirSync(join(folder, name));
      symlinkSync(device, join(folder, name, 'block'));
    }
    await expect(launch(running(line))).rejects.toThrow(/is not among the devices that it was given/);
    expect(ran()).toEqual([]);
  });

  test('opens a mapping on another device, that mapping cannot be written', async () => {
    const lines = ['cryptsetup luksOpen OTHER Ab-2', 'wipefs --all /dev/mapper/Ab-2'];
    await expect(launch(running(...lines))).rejects.toThrow('/dev/mapper/Ab-2 is not among');
  });

  test('writes during an activation, that is not run', async () => {
    await expect(launch(running('wipefs --all OWN'), ['lvm', 'activate', '3', '1111'])).rejects.toThrow('is not among');
  });

  test.each([
    "subprocess.call('sgdisk', shell=True)",
    "os.system('sgdisk')",
    "os.execvp('sgdisk', ['sgdisk'])",
    "os.posix_spawnp('sgdisk', ['lsblk'], {})",
  ])('starts a program by %s, that is not run', async (body) => {
    await expect(launch(body)).rejects.toThrow('Spirula did not let');
    expect(ran()).toEqual([]);
  });

  test('opens a block device itself, it may only read', async ({ skip }) => {
    // No driver has this number, so the node leads to no device.
    const node = join(folder, 'node');
    if (spawnSync('/bin/mknod', [node, 'b', '0', '0']).status !== 0) skip('This user cannot make a device node.');
    await expect(launch(`open('${node}', 'r+b')`)).rejects.toThrow('did not let ceph-volume open a device for writing');
    await expect(launch(`open('${node}', 'rb')`)).rejects.not.toThrow('Spirula');
  });
});

/** The lab's, once that has been built, or the package folders in SPIRULA_CEPH_VOLUME. */
const cache = process.env.SPIRULA_CACHE ?? join(homedir(), '.cache/spirula');
const releases =
  process.env.SPIRULA_CEPH_VOLUME?.split(':') ??
  globSync(`${cache}/parts/{root-*,reef-*/root}/usr/lib/python3/dist-packages/ceph_volume`).map(dirname);

describe.skipIf(!python).each(releases)('with the real ceph-volume in %s', (packages) => {
  /** Runs Python after the safeguards, with `own` as the one device that ceph-volume was given. */
  function inside(code: string, prelude = safeguards): { status: number | null; stderr: string } {
    const start = `from ceph_volume import conf, configuration; conf.cluster = 'ceph'; conf.ceph = configuration.Conf()`;
    const env = { ...process.env, PYTHONPATH: packages };
    return spawnSync(python, ['-c', `${prelude}\n${start}\n${code}`, own], { env, encoding: 'utf8' });
  }

  test.runIf(existsSync(`${packages}/ceph_volume/util/nvme.py`))('a raw prepare formats no NVMe namespace', () => {
    const code = `from ceph_volume.util import nvme
from ceph_volume.objectstore.raw import Raw
nvme.is_namespace = lambda device: True
store = Raw.__new__(Raw)
store.block_device_path = '${own}'
store.precondition_block_device()`;
    expect(inside(code)).toMatchObject({ status: 0, stderr: expect.not.stringContaining('nvme') });
    expect(inside(`from ceph_volume.util import nvme\nassert not nvme.format('${own}')`).status).toBe(0);
    expect(ran()).toEqual([]);
    inside(code, '');
    expect(ran()).toEqual([`nvme format ${own} --force`]);
  });

  test('it encrypts and zaps its own device, and says why it may not zap another', () => {
    const code = (device: string): string => `from ceph_volume.devices.lvm import zap
from ceph_volume.util import encryption
encryption.bypass_workqueue = lambda device: True
zap.wipefs('${device}')
zap.zap_data('${device}')
encryption.luks_format('key', '${device}')
encryption.luks_open('key', '${device}', 'Ab-1')`;
    const { stderr } = inside(code(other));
    expect(causeIn(linesOf(stderr))).toMatch(/^Spirula did not let ceph-volume run wipefs, because \S+ is not among/);
    expect(ran()).toEqual([]);
    expect(inside(code(own))).toMatchObject({ status: 0 });
    expect(ran().map((line) => line.split(' ')[0])).toEqual(['wipefs', 'dd', 'cryptsetup', 'cryptsetup']);
  });
});
