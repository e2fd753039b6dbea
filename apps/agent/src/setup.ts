import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { agentPaths, OsdRecord } from '@spirula/api';
import { run } from '@spirula/runtime/exec';

export function ownRecord(): OsdRecord {
  return OsdRecord.parse(JSON.parse(process.env.SPIRULA_OSD ?? 'null'));
}

// LVM is set not to use udev, because a container cannot wait for the node's udev. The filter is there because scanning
// an RBD image can hang on the very OSD that is starting.
const lvmSettings = `activation { udev_sync = 0 udev_rules = 0 }
devices {
  obtain_device_list_from_udev = 0
  use_devicesfile = 0
  global_filter = [ "r|^/dev/rbd|", "r|^/dev/nbd|", "r|^/dev/drbd|", "r|^/dev/loop|" ]
}
`;

/** Writes the files that Ceph's and LVM's tools expect in this container. */
export async function setUpTools(): Promise<void> {
  const optional = (file: string): Promise<string> => (existsSync(file) ? readFile(file, 'utf8') : Promise.resolve(''));
  for (const folder of ['/etc/ceph', '/etc/lvm', '/run/ceph', '/var/log/ceph', '/var/lib/ceph/bootstrap-osd'])
    await mkdir(folder, { recursive: true });
  await run(['chown', 'ceph:ceph', '/run/ceph', '/var/log/ceph']);
  await writeFile('/etc/lvm/lvmlocal.conf', lvmSettings);
  // The connection settings come last, so that no override can point an OSD at another cluster.
  const parts = [
    await optional(`${agentPaths.override}/config`),
    await readFile(`${agentPaths.connection}/ceph.conf`, 'utf8'),
  ];
  await writeFile('/etc/ceph/ceph.conf', mergeIni(parts));
  const keyring = await optional(`${agentPaths.bootstrapKey}/keyring`);
  const user = /^\[(.+)\]/.exec(keyring)?.[1];
  if (user === undefined) return;
  await writeFile('/var/lib/ceph/bootstrap-osd/ceph.keyring', keyring, { mode: 0o600 });
  // The Python in safeguards.ts makes ceph-volume use this name in place of client.bootstrap-osd.
  process.env.SPIRULA_BOOTSTRAP_USER = user;
}

/** Merges Ceph config files, because ceph-volume's parser refuses a repeated section or key. A later key wins. */
export function mergeIni(files: string[]): string {
  const sections = new Map<string, Map<string, string>>();
  for (const file of files) {
    let section = 'global';
    for (const line of file
      .replaceAll(/\\\r?\n/g, '')
      .split('\n')
      .map((text) => text.trim())) {
      section = /^\[(.+)\]/.exec(line)?.[1]?.trim() ?? section;
      const [, key, value = ''] = /^([^#;[=][^=]*)=(.*)$/.exec(line) ?? [];
      if (key === undefined) continue;
      const settings = sections.get(section) ?? new Map<string, string>();
      sections.set(section, settings.set(key.trim().replaceAll(/[\s-]+/g, '_'), value.trim()));
    }
  }
  return [...sections]
    .flatMap(([name, settings]) => [`[${name}]\n`, ...[...settings].map(([key, value]) => `${key} = ${value}\n`)])
    .join('');
}
