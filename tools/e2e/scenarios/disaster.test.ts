import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rookEndpoints } from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import {
  addVolume,
  ask,
  cephDaemons,
  cephData,
  deploy,
  describeLab,
  gateway,
  monitor,
  plugDisk,
  serviceNames,
  state,
  until,
} from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { bothPools, newSerial, osdOn } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { applySide, side, sideNode, sideOsds, sidePool } from '../src/side-cluster.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  clusterNamed,
  kubectl,
  osdsOf,
  succeed,
  untilClean,
  untilReady,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPools({ encrypted: true });
});

const monitors = {
  a: { process: 'ceph-mon', address: monitor, data: `${cephData}/mon` },
  b: { process: 'ceph-mon-b', address: `${gateway}:3301`, data: `${cephData}/mon-b` },
};

/** As Rook fails a monitor over: the new one joins, and the old one leaves. */
async function moveMonitor(from: 'a' | 'b', to: 'a' | 'b'): Promise<void> {
  const { process: name, address, data } = monitors[to];
  const conf = '/etc/ceph/ceph.conf';
  const pointAt = (...addresses: string[]): void =>
    writeFileSync(
      conf,
      readFileSync(conf, 'utf8').replace(
        /mon_host = .*/,
        `mon_host = ${addresses.map((one) => `[v2:${one}]`).join(',')}`,
      ),
    );
  rmSync(data, { recursive: true, force: true });
  await cephCli('mon', 'getmap', '-o', '/tmp/monmap');
  await run([
    'ceph-mon',
    '-i',
    to,
    '--mon-data',
    data,
    '--mkfs',
    '--monmap',
    '/tmp/monmap',
    '--keyring',
    '/etc/ceph/ceph.client.admin.keyring',
  ]);
  await ask({
    do: 'start',
    name,
    argv: [cephDaemons['ceph-mon'][0], '-d', '-i', to, '--mon-data', data, `--public-addrv=[v2:${address}]`],
    env: {},
  });
  pointAt(monitors[from].address, address);
  await until(
    'a quorum of two',
    async () => (JSON.parse(await cephCli('quorum_status')) as { quorum: number[] }).quorum.length === 2,
    { everyMs: 1000 },
  );
  await cephCli('mon', 'remove', from);
  await ask({ do: 'stop', name: monitors[from].process });
  pointAt(address);
  await kubectl('patch', 'configmap', rookEndpoints, '-p', JSON.stringify({ data: { data: `${to}=${address}` } }));
}

test("after the monitor's address changes, the services and a restarted OSD reconnect", async () => {
  const { id } = await osdOn('n1');
  await moveMonitor('a', 'b');
  await expect
    .poll(() => kubectl('get', 'configmap', 'spirula-main-connection', '-o=yaml'), { timeout: 60_000 })
    .toContain(':3301');
  const { upFrom } = await cephOsd(id);
  await kubectl('delete', 'pod', `--selector=spirula.dev/osd=${id}`);
  await until(`osd.${id} to boot again`, async () => (await cephOsd(id)).upFrom > upFrom);
  await untilClean();
  await untilReady('main', 6);
  await until('the health monitor to see it', async () => (await clusterNamed('main')).status.ceph?.pgsClean);
  expect(await succeed('replace', `osd.${id}`, '--dry-run', '--cluster=main')).toMatch(/Moves: +\d+ PG/);
  await moveMonitor('b', 'a');
  await untilClean();
});

async function wipeEtcd(): Promise<void> {
  const { nodes } = await describeLab();
  const controlPlane = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy'];
  for (const name of [...serviceNames, ...controlPlane]) await ask({ do: 'stop', name });
  rmSync(join(state, 'etcd'), { recursive: true });
  for (const name of controlPlane.slice(0, 2)) await ask({ do: 'resume', name });
  await until('the API server', () => kubectl('get', '--raw', '/readyz'));
  for (const name of controlPlane.slice(2)) await ask({ do: 'resume', name });
  // A kubelet registers its node only when it starts.
  for (const node of nodes) await ask({ do: 'exec', node, argv: ['sync'] });
  for (const node of nodes) await ask({ do: 'stopNode', node });
  await Promise.all(nodes.map((node) => ask({ do: 'startNode', node })));
  await deploy();
}

test('after etcd is wiped, the OSDs come back with their data, and nothing is prepared', async () => {
  const spec = { storageClassName: 'kept', volumeMode: 'Block', resources: { requests: { storage: '6Gi' } } };
  const storage = {
    storageClassDeviceSets: [{ name: 'kept', count: 1, encrypted: true, volumeClaimTemplates: [{ spec }] }],
  };
  // It would remap PGs of its own accord.
  await cephCli('balancer', 'off');
  await addVolume(sideNode, 'kept', 'kept', 6);
  const volume = JSON.parse(await kubectl('get', 'pv', 'kept', '-o=json')) as { spec: object };
  await applySide(storage);
  await untilReady(side, 1);
  const sideClient = await sidePool();
  const keys = ['-f', `/tmp/keys-${Date.now()}.age`, '--passphrase-file', '/tmp/passphrase'];
  writeFileSync('/tmp/passphrase', 'a long enough passphrase\n');
  expect(await succeed('keys', 'export', ...keys)).toContain('Saved 1 key');
  const identities = async (): Promise<object[]> =>
    [...(await osdsOf('main')), ...(await sideOsds())].map(
      ({ id, uuid, mode, encrypted, disk, claims, node, location }) => ({
        id,
        uuid,
        mode,
        encrypted,
        disk: disk?.id,
        claims,
        node,
        location,
      }),
    );
  const before = await identities();
  const placement = (await allPgs(ceph)).pg_stats.map(({ pgid, up }) => `${pgid} ${up.join()}`).toSorted();

  await wipeEtcd();
  const blank = newSerial();
  await plugDisk('n2', blank);
  expect(await succeed('keys', 'import', ...keys)).toContain('Restored 1 of 1 key');
  await run(['kubectl', 'create', '-f', '-'], {
    input: JSON.stringify({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: 'kept' },
      spec: volume.spec,
    }),
  });
  await kubectl('apply', '-f', 'examples/lab.yaml');
  await applySide(storage);
  await untilReady('main', 6);
  await untilReady(side, 1);
  await untilClean();

  expect(await identities()).toEqual(before);
  expect((await allPgs(ceph)).pg_stats.map(({ pgid, up }) => `${pgid} ${up.join()}`).toSorted()).toEqual(placement);
  for (const { acknowledged, intact } of [await client.verify(), await sideClient.verify()])
    expect(intact).toBe(acknowledged);
  expect(await kubectl('get', 'events', '-o=jsonpath={.items[*].involvedObject.name}')).not.toContain(
    'spirula-prepare',
  );
  expect(await succeed('why', `n2:${blank}`, '--cluster=main')).toContain("blank when this node's records were lost");
});
