import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { monitor } from '../addresses.ts';
import { cephDaemons, cephData, cephSettings, hurriedSettings } from '../ceph-daemons.ts';
import { reefRoot, state } from '../paths.ts';
import { until } from '../until.ts';
import { inRoot, type Processes } from './processes.ts';

export async function startCeph(
  processes: Processes,
  { reef, hurried }: Record<'reef' | 'hurried', boolean>,
): Promise<void> {
  const release = reef ? ['chroot', reefRoot] : [];
  const tool = (...argv: string[]): Promise<string> => inRoot(...release, ...argv);
  const fsid = randomUUID();
  const data = cephData;
  const keyring = '/etc/ceph/ceph.client.admin.keyring';
  const ini = (values: object): string =>
    ['[global]', ...Object.entries(values).map(([key, value]) => `${key} = ${value}`), ''].join('\n');
  await writeFile(
    join(state, 'ceph/etc/ceph.conf'),
    // Each manager module is a Python interpreter, and the lab needs none of the optional ones.
    ini({ fsid, mon_host: `[v2:${monitor}]`, mgr_initial_modules: '' }),
  );
  await writeFile(join(state, 'ceph/settings.conf'), ini({ ...cephSettings, ...(hurried && hurriedSettings) }));
  await mkdir(join(state, 'ceph/mgr'));

  const everything = ['mon', 'osd', 'mgr'].flatMap((daemon) => ['--cap', daemon, 'allow *']);
  await tool('ceph-authtool', '--create-keyring', keyring, '--gen-key', '-n', 'mon.', '--cap', 'mon', 'allow *');
  await tool('ceph-authtool', keyring, '--gen-key', '-n', 'client.admin', ...everything);
  await tool('monmaptool', '--create', '--fsid', fsid, '--addv', 'a', `[v2:${monitor}]`, `${data}/monmap`);
  const mon = ['ceph-mon', '-i', 'a', '--mon-data', `${data}/mon`];
  await tool(...mon, '--mkfs', '--monmap', `${data}/monmap`, '--keyring', keyring);
  await processes.start('ceph-mon', [...release, ...cephDaemons['ceph-mon']]);

  await inRoot('ceph', 'config', 'assimilate-conf', '-i', `${data}/settings.conf`);
  const caps = ['mon', 'allow profile mgr', 'osd', 'allow *'];
  await inRoot('ceph', 'auth', 'get-or-create', 'mgr.a', ...caps, '-o', `${data}/mgr/keyring`);
  await processes.start('ceph-mgr', [...release, ...cephDaemons['ceph-mgr']]);
  await until('the Ceph manager', () => inRoot('ceph', 'pg', 'stat'));
}
