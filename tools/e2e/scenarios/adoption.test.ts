import { writeFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  apps,
  deploymentName,
  luksKeyField,
  luksKeyName,
  OsdOperation,
  ownLabels,
  rookKeyName,
  rookLabels,
} from '@spirula/api';
import { BareDeployment, listRookOsds, Secret } from '@spirula/kube';
import {
  addVolume,
  apply,
  applyOnServer,
  objectsIn,
  restartRookOperator,
  rookCluster,
  runOnNode,
  state,
  until,
  untilReconciled,
} from '@spirula/lab';
import { beforeAll, expect, test, vi } from 'vitest';
import { osdOn, swapDisk } from '../src/baseline.ts';
import { addBlockPool, lostBlocks, startWriter, untilWritten } from '../src/csi-writer.ts';
import { plug, shell } from '../src/disks.ts';
import { killing } from '../src/kills.ts';
import { outagesDuring, seamless } from '../src/outages.ts';
import { unexplainedDifferences } from '../src/rook-differences.ts';
import {
  applyMain,
  cephxKeys,
  changeRook,
  encryptedSet,
  keyGeneration,
  notRotatedSince,
  patchRook,
  patiently,
  placement,
  rookIds,
  rookTimeoutMs,
  untilAllUp,
} from '../src/rook.ts';
import {
  boots,
  ceph,
  cephCli,
  cephOsd,
  changeMain,
  clusterNamed,
  kube,
  kubectl,
  must,
  namespace,
  spirula,
  succeed,
  untilClean,
  untilPhase,
  untilReady,
} from '../src/world.ts';

// The switch from the real Rook and the way back, as docs/guides/rook.md tells them, while a pod writes through Ceph-CSI.

vi.setConfig({ testTimeout: rookTimeoutMs });

const set = 'set1';
const storage = {
  nodes: [
    { name: 'n1', deviceFilter: '^sd', config: { encryptedDevice: 'true' } },
    { name: 'n2', deviceFilter: '^sd' },
  ],
  storageClassDeviceSets: [encryptedSet(set)],
};
const noStorage = { nodes: null, storageClassDeviceSets: null };
const osds = 4;
const resources = { osd: { requests: { cpu: '10m', memory: '900Mi' } } };
// Rook's probes start Python, so here they are rare and patient.
const probe = { osd: { disabled: false, probe: { timeoutSeconds: 120, periodSeconds: 3600 } } };
const soon = { osd: { disabled: false, probe: { timeoutSeconds: 120, periodSeconds: 15 } } };

/** Rook's Deployments as they were before the adoption. */
const rooksFile = join(state, 'rook-deployments.json');

const refusalOf = async (...args: string[]): Promise<string> => {
  const { code, stderr } = await spirula(...args);
  return code === 1 ? stderr : `exit ${code}`;
};
const setOsd = async (): Promise<{ id: number; claim: string }> => {
  const { id, deployment } = must(
    (await listRookOsds(kube, namespace)).find(({ deviceSet }) => deviceSet === set),
    'OSD of the set',
  );
  return { id, claim: must(deployment.metadata.labels[rookLabels.claim], 'claim') };
};

/** It changes each time that a Deployment of an OSD is made, scaled or deleted. */
async function deployments(): Promise<string> {
  const all = await kube.list(BareDeployment, namespace);
  return all
    .filter(({ metadata }) => metadata.name.includes('-osd-'))
    .map(({ metadata, spec }) => `${metadata.name}=${spec.replicas}`)
    .join();
}

async function expectSeamless(look: () => Promise<string>, work: () => Promise<unknown>): Promise<void> {
  let kills = 0;
  expect(await outagesDuring(async () => (kills = await killing('rook-migrator', look, work)))).toEqual(seamless);
  expect(kills).toBeGreaterThanOrEqual(3);
  await untilWritten();
}

beforeAll(async () => {
  // A PG that the balancer moves while an OSD restarts could not be told from one that Spirula had moved.
  // Switching the balancer off would not last, because `outagesDuring` switches it on when it ends.
  await cephCli('config', 'set', 'mgr', 'mgr/balancer/upmap_max_deviation', '1000');
});

test('Rook makes plain, encrypted and device-set OSDs, and rotates their keys', async () => {
  await Promise.all([plug('n1').then(() => plug('n1')), plug('n2'), addVolume('n3', 'rook0', set, 6)]);
  await apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'rook-ceph-osd-env-override', namespace },
    data: { FROM_OVERRIDE: 'yes' },
  });
  await kubectl('create', 'secret', 'docker-registry', 'mirror', '--docker-username=lab', '--docker-password=lab');
  await kubectl(
    'patch',
    'serviceaccount',
    'rook-ceph-osd',
    '-p',
    JSON.stringify({ imagePullSecrets: [{ name: 'mirror' }] }),
  );
  await applyOnServer(await objectsIn('rook', 'networkpolicy'));
  await changeRook({ storage, resources, healthCheck: { livenessProbe: probe, startupProbe: soon } });
  await untilAllUp(osds);
  await addBlockPool('block', namespace);
  await startWriter('block', 'n4');
  const before = await cephxKeys();
  await changeRook(keyGeneration(2));
  expect([...before.keys()].filter((entity) => entity.includes('lockbox'))).toHaveLength(3);
  expect(await notRotatedSince(before)).toEqual([]);
  await untilAllUp(osds);
  await untilClean();
  await writeFile(rooksFile, await kubectl('get', 'deployments', '--selector=app=rook-ceph-osd', '-o=json'));
});

test('with no storage at all, status, why, doctor and forecasts work', async () => {
  await applyMain({});
  await untilReady('main', 0);
  const rooksRows = async (): Promise<string[]> =>
    ((await succeed('status')).match(/^\w+ +\d\/\d/gm) ?? []).map((row) => row.replace(/ +/, ' ')).toSorted();
  await expect.poll(rooksRows).toEqual(['n1 2/2', 'n2 1/1', 'set1 1/1']);
  expect(await succeed('why', 'osd.0')).toContain('is run by Rook and is up and in');
  expect(await succeed('doctor')).toMatch(/(ok|warning) +ceph:[^]*ok +accounts:[^]*ok +rook:/);
  expect(await succeed('remove', `osd.${(await ceph.crush()).osdsOn('n1')[0]}`, '--dry-run')).toMatch(/Moves: +\d+ PG/);
});

test('what Rook also claims, or what would be lost, is refused', async () => {
  await applyMain({ storage, resources });
  expect(await refusalOf('adopt', '--node', 'n1', '--yes')).toContain('take n1 out of storage.nodes');
  expect(await spirula('doctor')).toMatchObject({ code: 1, stdout: expect.stringContaining('Rook also claims n1') });
  await writeFile('/tmp/cluster.yaml', await kubectl('get', 'cephcluster', rookCluster, '-o=yaml'));
  await patchRook({ storage: noStorage });
  await applyMain({ storage, network: { provider: 'host' } });
  expect(await refusalOf('adopt', '--all', '--yes')).toMatch(
    /on the pod network.*lose its requests.cpu, requests.memory.*spirula import/s,
  );
  const imported = JSON.parse(await succeed('import', '-f', '/tmp/cluster.yaml', '-o', 'json')) as { spec: object };
  await applyMain(imported.spec);
  await expect.poll(() => succeed('status')).toContain(`spirula adopt --device-set ${set}`);
  expect(await kubectl('get', 'pvc', '-o=name')).toBe(`persistentvolumeclaim/${(await setOsd()).claim}\n`);
  expect(await rookIds()).toHaveLength(osds);
});

test('a pod that would be refused is waited for, with nothing stopped', async () => {
  const before = await boots();
  await changeMain({ priorityClassName: 'absent' });
  await succeed('adopt', '--device-set', set, '--yes', '--wait=none');
  await expect.poll(() => succeed('status'), { timeout: 90_000 }).toContain('no PriorityClass with name absent');
  await succeed('adopt', '--device-set', set, '--cancel');
  await changeMain({ priorityClassName: null });
  expect(await boots()).toEqual(before);
});

test('a cancel starts an OSD that does not come up as before', async () => {
  const override = (config: string): Promise<string> =>
    kubectl('patch', 'configmap', 'rook-config-override', '--type=merge', '-p', JSON.stringify({ data: { config } }));
  await override(`[osd.${(await setOsd()).id}]\nosd_data = /absent\n`);
  await succeed('adopt', '--device-set', set, '--yes', '--wait=none');
  await expect
    .poll(() => succeed('status'), { timeout: 300_000, interval: 5000 })
    .toContain('does not come up in its new pod');
  await override('');
  expect(await succeed('adopt', '--device-set', set, '--cancel')).toContain("is still Rook's");
  await untilAllUp(osds);
  await untilClean();
  expect(await kube.list(BareDeployment, namespace, ownLabels('main', apps.osd))).toEqual([]);
  expect(await kubectl('get', 'deployments', `--selector=${rookLabels.fence}`, '-o=name')).toBe('');
});

test('all are adopted with no PG remapped, though the migrator is killed, and Rook ends Ready', async () => {
  const keys = await cephxKeys();
  await expectSeamless(deployments, () => patiently('adopt', '--all', '--yes'));
  await untilReady('main', osds);
  expect(await rookIds()).toEqual([]);
  expect(await kubectl('get', 'pvc', '-o=jsonpath={.items[*].metadata.ownerReferences}')).toBe('');
  // A finished pod that names the claim would keep it from being deleted in a replacement.
  const claim = await kubectl('get', 'pvc', '-o=jsonpath={.items[0].metadata.name}');
  await expect
    .poll(() => kubectl('get', 'pods', `--selector=app=rook-ceph-osd-prepare,${rookLabels.claim}=${claim}`, '-o=name'))
    .toBe('');
  // Rook's generation came along, so no OSD's key is rotated a second time.
  expect(await notRotatedSince(keys)).toEqual(
    expect.arrayContaining([...keys.keys()].filter((entity) => entity.includes('osd'))),
  );
  await untilReconciled();
});

test('an adopted OSD differs from what it was only in listed ways, and its log is rotated', async () => {
  const own = await kubectl('get', 'deployments', `--selector=app=${apps.osd}`, '-o=json');
  expect(unexplainedDifferences(JSON.parse(await readFile(rooksFile, 'utf8')), JSON.parse(own))).toEqual([]);

  const { id } = await osdOn('n2');
  const inPod = (container: string, script: string): Promise<string> =>
    kubectl('exec', `deployment/${deploymentName('main', id)}`, '-c', container, '--', 'sh', '-ec', script);
  expect(await inPod('osd', 'echo "$FROM_OVERRIDE $POD_MEMORY_REQUEST"')).toBe(`yes ${900 * 2 ** 20}\n`);
  await inPod('log-collector', 'logrotate --force --state /tmp/forced /tmp/logrotate.conf');
  await cephCli('tell', `osd.${id}`, 'compact');
  expect(
    await shell('n2', `cd /var/lib/rook/${namespace}/log; test -s ceph-osd.$1.log; ls ceph-osd.$1.*`, String(id)),
  ).toContain('.log.1.gz');
  await kubectl('wait', '--for=condition=Ready', 'pods', `--selector=app=${apps.osd}`, '--timeout=120s');
  expect(await kubectl('get', 'networkpolicy', 'spirula-egress.rook-ceph-mds', '-o=jsonpath={.spec.egress}')).toContain(
    apps.osd,
  );
});

test('an encrypted one is replaced', async () => {
  const old = await osdOn('n1');
  await succeed('replace', `osd.${old.id}`, '--yes', '--wait=swap');
  await swapDisk(old);
  await until('it to be back', async () => (await cephOsd(old.id)).up && (await cephOsd(old.id)).uuid !== old.uuid, {
    everyMs: 1000,
  });
  await untilReady('main', osds);
  await untilClean();
  expect(await kubectl('get', 'secrets', '-o=name')).not.toContain(old.uuid);
});

test('the keys are rotated again, in waves, though the provisioner is killed at each write', async () => {
  const before = await cephxKeys();
  const writes = async (): Promise<string> =>
    [
      ...(await kube.list(Secret, namespace, ownLabels('main'))).map(({ metadata }) => metadata.resourceVersion),
      ...(await kube.list(BareDeployment, namespace, ownLabels('main', apps.osd))).map(
        ({ metadata }) => metadata.generation,
      ),
    ].join();
  const rotated = async (): Promise<boolean> => (await clusterNamed('main')).status.update?.keyGeneration === 3;
  const homes = await placement();
  const kills = await killing('provisioner', writes, async () => {
    await patchRook(keyGeneration(3));
    await until('the rotation', rotated, { timeoutMs: rookTimeoutMs, everyMs: 2000 });
  });
  expect(kills).toBeGreaterThanOrEqual(3);
  await expect.poll(() => notRotatedSince(before), { timeout: 60_000 }).toEqual([]);
  expect((await clusterNamed('main')).status.update?.waves).toBe(3);
  expect(await cephCli('health', 'detail')).not.toMatch(/AUTH_INSECURE_(SERVICE|CLIENT)_KEY_TYPE/);
  await untilReady('main', osds);
  await untilClean();
  expect(await placement()).toEqual(homes);
  await untilReconciled();
});

test('the LUKS key of the claim is rotated while its OSD runs', async () => {
  const claim = await kubectl('get', 'pvc', '-o=jsonpath={.items[0].metadata.name}');
  const keyOf = async (): Promise<string | undefined> =>
    (await kube.get(Secret, namespace, luksKeyName(claim)))?.data[luksKeyField];
  const opens = (key = ''): Promise<boolean> =>
    runOnNode('n3', ['cryptsetup', 'open', '--test-passphrase', '--key-file=-', '/dev/volumes/rook0'], key).then(
      () => true,
      () => false,
    );
  const [old, before] = [await keyOf(), await boots()];
  const minute = new Date(Date.now() - 60_000);
  const schedule = `${minute.getUTCMinutes()} ${minute.getUTCHours()} * * *`;
  await changeMain({ security: { keyRotation: { enabled: true, schedule } } });
  await until(
    'the rotation',
    async () => (await kubectl('get', 'events', '--field-selector=reason=KeyRotated', '-o=name')) !== '',
    { everyMs: 2000 },
  );
  expect([await opens(old), await opens(await keyOf())]).toEqual([false, true]);
  expect(await boots()).toEqual(before);
});

test('all are released the same way, and Rook then updates them itself', async () => {
  await expectSeamless(deployments, () => patiently('release', '--all', '--yes'));
  const [homes, released, keys] = [await placement(), await boots(), await cephxKeys()];
  await changeMain({ storage: null });
  await patchRook({ storage });
  const releases = (await kube.list(OsdOperation, namespace)).filter(({ spec }) => spec.action === 'Release');
  for (const { metadata } of releases) await untilPhase(metadata.name, 'Completed');
  await restartRookOperator();
  await untilReconciled();
  await untilAllUp(osds);
  await untilClean();
  await untilReady('main', 0);

  const now = await boots();
  expect([...released].filter(([id, upFrom]) => now.get(id) === upFrom)).toEqual([]);
  const rooks = await listRookOsds(kube, namespace);
  expect(rooks.map(({ words }) => words[0])).toEqual(Array.from({ length: osds }, () => 'ceph-osd'));
  expect(await notRotatedSince(keys)).toEqual([...keys.keys()]);
  expect(await placement()).toEqual(homes);
  const { claim } = await setOsd();
  const key = must((await kube.get(Secret, namespace, rookKeyName(claim)))?.data[luksKeyField], "key in Rook's Secret");
  await runOnNode('n3', ['cryptsetup', 'open', '--test-passphrase', '--key-file=-', '/dev/volumes/rook0'], key);
  expect(await lostBlocks()).toBe(0);
});
