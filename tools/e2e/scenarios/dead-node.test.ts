import { randomUUID } from 'node:crypto';
import { labels, NodeEvacuation, osdSelector, ownLabels, reconcileStatusOf, Writer } from '@spirula/api';
import { capsOf, Ceph, imageSpec, Rados, type RbdImage } from '@spirula/ceph';
import { ConfigMap, Node, Pod } from '@spirula/kube';
import { addPlainOsds, addStorageClass, ask, monitor, pullDisk, until } from '@spirula/lab';
import { attempt, run, type RunResult } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { fillPool } from '../src/baseline.ts';
import { plug, type TestDisk } from '../src/disks.ts';
import { put } from '../src/owner-crds.ts';
import { canWrite, mapImage, type Mapped, setRules } from '../src/rbd.ts';
import { applySide, side, sideNode, sideOsds } from '../src/side-cluster.ts';
import { namespaceNamed, untilRunning, whereabouts, workload } from '../src/workloads.ts';
import {
  ceph,
  cephCli,
  cephOsd,
  kube,
  kubectl,
  must,
  namespace,
  patchSpec,
  spirula,
  untilReady,
  untilWaiting,
} from '../src/world.ts';

// Ceph-CSI does not run here. Each pod holds a claim for an image, and the scenario maps it with the node's kernel.

const ns = 'tenant';
const address = '10.77.0.14';
const healthy = 'n3';
/** No Node lists either. Ceph sees only the dead node at the first, and the healthy one too at the second. */
const [unlisted, shared] = ['10.77.0.204', '10.77.0.200'];
const uuid = randomUUID();
const inPool = (name: string, radosNamespace = ''): RbdImage => ({ pool: 'data', namespace: radosNamespace, name });
/** By the name of the volume, which is also that of its claim and its StatefulSet. */
const images = {
  writer: inPool('writer'),
  spaced: inPool(`csi-vol-${uuid}`, 'team'),
  unseen: inPool('unseen'),
  bystander: inPool('bystander'),
  late: inPool('late'),
};
const driver = `${namespace}.rbd.csi.ceph.com`;
const node = (...args: string[]): Promise<RunResult> => spirula('node', ...args, '--cluster', side);
const taints = async (): Promise<string[]> =>
  must(await kube.get(Node, '', sideNode), 'Node').spec.taints.map(({ key }) => key);
const fenced = async (): Promise<string[]> => [...(await ceph.blocklist()).entries.keys()].toSorted();
const attachments = (): Promise<string> =>
  kubectl(
    'get',
    'volumeattachments',
    '-o',
    'jsonpath={range .items[*]}{.spec.source.persistentVolumeName}@{.spec.nodeName} {end}',
  );
const records = (): Promise<ConfigMap[]> => kube.list(ConfigMap, namespace, ownLabels(side, 'spirula-clients'));
const untilRecorded = (name: string): Promise<string> =>
  until(`the client of ${name} to be recorded`, async () => {
    const text = (await records()).find(({ data }) => name in data)?.data[name];
    return Writer.parse(JSON.parse(must(text, 'record'))).client;
  });
const podOf = async (name: string): Promise<Pod> => must(await kube.get(Pod, ns, `${name}-0`), name);
const evacuations = (): Promise<NodeEvacuation[]> => kube.list(NodeEvacuation, namespace);

const untilSilent = (): Promise<string> =>
  kubectl('wait', '--for=condition=Ready=Unknown', `node/${sideNode}`, '--timeout=180s');
const untilEvacuation = (reason: string): Promise<NodeEvacuation> =>
  until(`an evacuation to be ${reason}`, async () => {
    const all = await evacuations();
    const found = all.find(({ status }) => reconcileStatusOf(status)?.reason === reason);
    if (!found) throw new Error(all.map(({ status }) => reconcileStatusOf(status)?.message).join());
    return found;
  });

/** Keeps the node from Kubernetes, and not from Ceph. */
const cutOff = (): Promise<string> =>
  setRules('cut', 'type filter hook input priority 0', `ip saddr ${address} tcp dport 6443 reject with tcp reset`);
const reconnect = (): Promise<string> => setRules('cut');

function volume(name: string, spec: object): object {
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name },
    spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '6Gi' }, ...spec },
  };
}

const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '6Gi' } } };

/** Makes an image, its volume and claim, and a StatefulSet that prefers a node. */
async function addTenant(name: keyof typeof images, on: string, csi?: object): Promise<void> {
  const features = ['layering', 'exclusive-lock'].map((feature) => `--image-feature=${feature}`);
  await run(['rbd', 'create', imageSpec(images[name]), '--size=8M', ...features]);
  const preference = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [on] }] };
  const volumeAttributes = { clusterID: namespace, pool: 'data', staticVolume: 'true' };
  await put(
    volume(name, { csi: { driver, volumeHandle: name, volumeAttributes, ...csi } }),
    {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace: ns },
      spec: { ...claim, storageClassName: '', volumeName: name },
    },
    workload(ns, name, {
      kind: 'StatefulSet',
      pod: {
        terminationGracePeriodSeconds: 30,
        volumes: [{ name: 'image', persistentVolumeClaim: { claimName: name } }],
        affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference }] } },
      },
    }),
  );
}

let mapped: Record<'writer' | 'spaced' | 'bystander', Mapped>;
/** What the blocklist must have while the node is fenced. */
let fence: string[];
let portableDisk: TestDisk;
let portable: number;
beforeAll(async () => {
  await addPlainOsds();
  await fillPool(1);
  const hostDisk = await plug(sideNode);
  portableDisk = await plug(sideNode);
  await addStorageClass('san');
  await kubectl('label', '--overwrite', 'node', sideNode, 'san=yes');
  const onSan = { nodeSelectorTerms: [{ matchExpressions: [{ key: 'san', operator: 'Exists' }] }] };
  const block = { storageClassName: 'san', volumeMode: 'Block' };
  await put(
    namespaceNamed(ns),
    volume('san', { ...block, local: { path: portableDisk.link }, nodeAffinity: { required: onSan } }),
  );
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: { ...claim, ...block } }];
  await applySide(
    {
      nodes: [{ name: sideNode, devices: [{ name: hostDisk.link }] }],
      storageClassDeviceSets: [{ name: 'roaming', count: 1, portable: true, volumeClaimTemplates }],
    },
    { policy: { autoRemove: 'On' } },
  );
  await run(['rbd', 'namespace', 'create', 'data/team']);
  // Rook gives a RADOS namespace a digest for its clusterID.
  const clusterID = '0123456789abcdef0123456789abcdef';
  await addTenant('spaced', sideNode, {
    volumeHandle: `0001-0020-${clusterID}-0000000000000002-${uuid}`,
    volumeAttributes: { clusterID, pool: 'data', radosNamespace: 'team', imageName: images.spaced.name },
  });
  await addTenant('writer', sideNode);
  await addTenant('unseen', sideNode);
  await addTenant('bystander', healthy);
  mapped = {
    writer: await mapImage(sideNode, images.writer, shared),
    spaced: await mapImage(sideNode, images.spaced, unlisted),
    bystander: await mapImage(healthy, images.bystander, shared),
  };
  await untilReady(side, 2);
  portable = must(
    (await sideOsds()).find(({ claims }) => claims),
    'portable OSD',
  ).id;
  await untilRunning(ns, 4);
});

test("the rescheduler's key gains the right to list watchers, and can read no data", async () => {
  const [user, { osd, ...released }] = ['client.rescheduler-test', capsOf('rescheduler')];
  await ceph.keyWithCaps(user, released);
  const key = await ceph.keyWithCaps(user, { ...released, osd: must(osd, 'capability') });
  // Ceph-CSI makes a volume from a snapshot as a clone, whose parent it later puts in the trash.
  await run(['rbd', 'create', 'data/parent', '--size=8M']);
  await run(['rbd', 'snap', 'create', 'data/parent@base']);
  await run(['rbd', 'clone', '--rbd-default-clone-format=2', 'data/parent@base', 'data/team/clone']);
  await run(['rbd', 'snap', 'rm', 'data/parent@base']);
  await run(['rbd', 'trash', 'move', 'data/parent']);
  const rados = await Rados.connect({ monHost: `[v2:${monitor}]`, user, key });
  const asked = [images.spaced, inPool('clone', 'team'), inPool('absent')];
  const limited = new Ceph(rados);
  expect(await Promise.all(asked.map((image) => limited.watchersOf(image))).finally(() => rados.close())).toEqual([
    [{ client: expect.stringContaining(`${unlisted}:0/`), kernel: true }],
    [],
    undefined,
  ]);
  expect(await canWrite(mapped.writer, 'secret')).toBe(true);
  const { stderr } = await attempt(['rbd', '--name', user, '--key', key, 'export', 'data/writer', '-']);
  expect(stderr).toContain('Operation not permitted');
  await run(['rbd', 'rm', 'data/team/clone']);
  await run(['rbd', 'trash', 'purge', 'data']);
  await cephCli('auth', 'rm', user);
});

test('the clients of a live node are recorded as Ceph sees them', async () => {
  const clients = await Promise.all(['writer', 'spaced', 'bystander'].map(untilRecorded));
  expect(clients.map((client) => client.split(':')[0])).toEqual([shared, unlisted, shared]);
  fence = [address, ...clients.slice(0, 2)].toSorted();
});

test('a node that reports in is refused', async () => {
  for (const name of [sideNode, healthy]) {
    const { code, stderr } = await node('evacuate', name, '--yes', '--powered-off');
    expect(stderr).toContain(`${name} still reports to Kubernetes`);
    expect(code).toBe(1);
  }
  expect(await fenced()).toEqual([]);
});

test('clients on a cut-off node cannot write by the time their pods are replaced', async ({ annotate }) => {
  const old = { writer: await podOf('writer'), spaced: await podOf('spaced'), unseen: await podOf('unseen') };
  expect(Object.values(old).map(({ spec }) => spec.nodeName)).toEqual([sideNode, sideNode, sideNode]);
  expect(await attachments()).toContain(`writer@${sideNode}`);
  const versions = async (): Promise<string[]> => (await records()).map(({ metadata }) => metadata.resourceVersion);
  const before = await versions();
  await cutOff();
  await untilSilent();
  // Nobody saw this client while the node was alive.
  const unseen = await mapImage(sideNode, images.unseen, shared);
  for (const one of [...Object.values(mapped), unseen]) expect(await canWrite(one, 'cut-off')).toBe(true);
  expect((await node('evacuate', sideNode, '--yes', '--address', shared)).stderr).toContain(`${healthy} also uses`);
  const { stdout: preview } = await node('evacuate', sideNode, '--dry-run');
  for (const line of ['writer-0 would move', 'spaced-0 would move', 'unseen-0 stays']) expect(preview).toContain(line);
  expect([await fenced(), await versions()]).toEqual([[], before]);

  const started = Date.now();
  const command = node('evacuate', sideNode, '--yes');
  // They write all the while. Once an old pod has been seen gone, no write of its client may succeed.
  const lastWrites = (['writer', 'spaced'] as const).map(async (name) => {
    let wrote = true;
    for (let gone = false; !gone; wrote = await canWrite(mapped[name], gone ? 'too-late' : 'in-time')) {
      gone = (await kube.get(Pod, ns, `${name}-0`))?.metadata.uid !== old[name].metadata.uid;
      expect(await canWrite(mapped.bystander, 'healthy')).toBe(true);
      expect(Date.now() - started).toBeLessThan(300_000);
    }
    return wrote;
  });
  expect(await Promise.all(lastWrites)).toEqual([false, false]);
  for (const name of ['writer', 'spaced'] as const) {
    await until(`${name} to run elsewhere`, async () =>
      (await whereabouts(ns))[name]?.some((on) => /^n[123]$/.test(on)),
    );
    expect(await run(['rbd', 'export', '--no-progress', imageSpec(images[name]), '-'])).toMatch(/^(in-time|cut-off)\n/);
  }
  await annotate(`the replacements were Ready ${Date.now() - started} ms after the command`);
  expect(await fenced()).toEqual(fence);

  // The next writer comes from the shared address too. It breaks the old one's lock, and blocklists it for an hour.
  expect(await canWrite(await mapImage(healthy, images.writer, shared), 'moved')).toBe(true);
  const shortest = async (): Promise<number> => Math.min(...(await ceph.blocklist()).entries.values());
  await expect.poll(shortest, { timeout: 60_000 }).toBeGreaterThan(Date.now() + 4 * 365 * 86_400_000);
  expect([await canWrite(mapped.writer, 'too-late'), await canWrite(mapped.bystander, 'healthy')]).toEqual([
    false,
    true,
  ]);

  // The fence misses the client that was not recorded, so its pod must not have moved.
  expect(await canWrite(unseen, 'still')).toBe(true);
  expect((await podOf('unseen')).metadata.uid).toBe(old.unseen.metadata.uid);
  expect((await untilEvacuation('AwaitingPowerOff')).status.holds).toContainEqual({
    pod: `${ns}/unseen-0`,
    why: `no client of unseen was recorded while ${sideNode} was alive`,
  });

  const { code, stderr } = await command;
  expect(stderr).toContain(`spirula node evacuate ${sideNode} --powered-off`);
  expect(code).toBe(1);
  expect((await attachments()).split(' ').filter((one) => one.endsWith(sideNode))).toEqual([`unseen@${sideNode}`]);
  // Its ReplicaSet may have made another pod by now, which must not have found a node.
  const osdPods = await kube.list(Pod, namespace, osdSelector(side, portable));
  expect(osdPods.flatMap(({ spec }) => spec.nodeName ?? [])).toEqual([sideNode]);
  expect(await taints()).not.toContain('node.kubernetes.io/out-of-service');
  const { proposal = '' } = (await untilEvacuation('AwaitingPowerOff')).status;
  expect((await untilWaiting(proposal, 'AwaitingApproval')).status.preview).toHaveLength(1);
  expect((await spirula('status', '--cluster', side)).stdout).toMatch(/FENCED.*\nn4 +AwaitingPowerOff/);
});

test('the fence stays when the node returns without a reboot', async () => {
  await reconnect();
  const { metadata } = await untilEvacuation('NodeReturned');
  expect(await kubectl('get', 'osdoperations', '-l', labels.evacuation, '-o', 'name')).toBe('');
  const { code, stderr } = await node('restore', sideNode);
  expect(stderr).toContain('has not rebooted');
  expect(code).toBe(1);
  expect([await fenced(), await canWrite(mapped.writer, 'too-late')]).toEqual([fence, false]);
  await patchSpec('nodeevacuation', metadata.name, { restore: false });
  // So far only its lease may have been renewed.
  await kubectl('wait', '--for=condition=Ready', `node/${sideNode}`, '--timeout=180s');
});

test('once it is confirmed off the rest moves, and after a reboot the fence is lifted', async () => {
  const { upFrom } = await cephOsd(portable);
  await pullDisk(portableDisk.serial);
  await ask({ do: 'stopNode', node: sideNode });
  await plug(healthy, {}, portableDisk.serial);
  await kubectl('label', 'node', healthy, 'san=yes');
  await untilSilent();
  expect(await node('evacuate', sideNode, '--powered-off', '--yes')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Context lab .* Yes, by --yes\.\n$/),
  });
  expect(await taints()).toContain('node.kubernetes.io/out-of-service');
  await until('the portable OSD to boot', async () => (await cephOsd(portable)).upFrom > upFrom);
  expect((await kube.list(Pod, namespace, osdSelector(side, portable))).map(({ spec }) => spec.nodeName)).toEqual([
    healthy,
  ]);

  expect((await untilRunning(ns, 4)).unseen).not.toEqual([sideNode]);

  await ask({ do: 'startNode', node: sideNode });
  await untilEvacuation('NodeRebooted');
  expect(await fenced()).toEqual(fence);
  expect(await node('restore', sideNode)).toMatchObject({ code: 0, stderr: '' });
  expect(await fenced()).toEqual([]);
  await expect.poll(taints, { timeout: 30_000 }).toEqual([]);
  await untilReady(side, 2);
});

test('by policy a dead node is fenced with no command, and deleting that waits for the reboot', async () => {
  await addTenant('late', sideNode);
  await mapImage(sideNode, images.late, unlisted);
  fence = [address, await untilRecorded('late')].toSorted();
  await ask({ do: 'stopNode', node: sideNode });
  await until('Ceph to forget the client', async () => (await ceph.watchersOf(images.late))?.length === 0);
  await patchSpec('osdcluster', side, { policy: { autoEvacuate: true, autoEvacuateSeconds: 2 } });
  const { metadata, status } = await untilEvacuation('Evacuated');
  expect([await fenced(), status.moved]).toEqual([fence, [`${ns}/late-0`]]);
  await kubectl('delete', 'nodeevacuation', metadata.name, '--wait=false');
  await untilEvacuation('AwaitingReboot');
  expect(await fenced()).toEqual(fence);
  await ask({ do: 'startNode', node: sideNode });
  await until('it to go', async () => !(await kube.get(NodeEvacuation, namespace, metadata.name)));
  expect(await fenced()).toEqual([]);
});
