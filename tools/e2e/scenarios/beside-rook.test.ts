import { agentPaths, apps, labels, osdSelector, rookApps } from '@spirula/api';
import { ConfigMap, Job, Pod } from '@spirula/kube';
import { cephImage, describeLab, runOnNode, until, untilReconciled } from '@spirula/lab';
import { attempt, run } from '@spirula/runtime/exec';
import { expect, test, vi } from 'vitest';
import { osdOn } from '../src/baseline.ts';
import { lostBlocks, missingOf, untilWritten, writerNode } from '../src/csi-writer.ts';
import { shell } from '../src/disks.ts';
import { mixedCluster } from '../src/mixed-cluster.ts';
import { oneHostAtATime, outagesDuring } from '../src/outages.ts';
import { setRules } from '../src/rbd.ts';
import { patchRook, rookTimeoutMs, untilAllUp } from '../src/rook.ts';
import {
  boots,
  ceph,
  cephCli,
  kube,
  kubectl,
  must,
  namespace,
  osdNode,
  succeed,
  untilClean,
  untilUpdate,
} from '../src/world.ts';

// OSDs under each operator in one cluster, with the real Rook and the real Ceph-CSI.

vi.setConfig({ testTimeout: rookTimeoutMs });

const podsOf = (app: string): Promise<Pod[]> => kube.list(Pod, namespace, { [labels.app]: app });
const drain = (node: string): Promise<string> =>
  kubectl('drain', node, '--ignore-daemonsets', '--delete-emptydir-data', '--timeout=10m');

/** Whether Kubernetes would let the first pod of an app on a node be evicted now. */
async function mayEvict(app: string, node: string): Promise<boolean> {
  const { name } = must(
    (await podsOf(app)).find(({ spec }) => spec.nodeName === node),
    `pod on ${node}`,
  ).metadata;
  const input = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } });
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`;
  return (await attempt(['kubectl', 'create', '--raw', path, '-f', '-'], { input })).code === 0;
}

test('a reconcile of Rook that ends during a prepare does not fail it', async () => {
  // The prepare Job on n2 has its key, and then waits for this lock.
  const holder = await shell('n2', 'flock --no-fork "$1" sleep 1800 > /dev/null 2>&1 & echo $!', agentPaths.diskLock);
  const threeMonitors = {
    mon: { count: 3 },
    healthCheck: { daemonHealth: { mon: { interval: '10s', timeout: '30s' } } },
  };
  await mixedCluster(threeMonitors, async () => {
    await untilReconciled();
    expect(await kube.list(Job, namespace, { [labels.app]: apps.prepare, [labels.node]: 'n2' })).toHaveLength(1);
    expect(await cephCli('auth', 'ls')).not.toContain('client.bootstrap-osd');
    await runOnNode('n2', ['kill', holder.trim()]);
  });
  expect((await osdNode('main', 'n2')).status.failures ?? []).toEqual([]);
  expect(await kubectl('get', 'events', '--field-selector=reason=PrepareFailed', '-o=name')).toBe('');
});

test("while a node of either tool's is drained, no OSD of the other's can be evicted", async () => {
  await mixedCluster();
  await expect.poll(() => mayEvict(rookApps.osd, 'n1'), { timeout: 120_000 }).toBe(true);
  const outages = await outagesDuring(async () => {
    await drain('n2');
    await expect.poll(() => mayEvict(rookApps.osd, 'n1'), { timeout: 5000 }).toBe(false);
    await untilWritten();
    await kubectl('uncordon', 'n2');
    await until("Rook's OSD to be let go", () => mayEvict(rookApps.osd, 'n1'), { everyMs: 1000 });

    await drain('n1');
    await kubectl('cordon', 'n3');
    await untilWritten();
    expect(await mayEvict(apps.osd, 'n3')).toBe(false);
    await kubectl('uncordon', 'n1', 'n3');
    await untilAllUp(3);
    await untilClean();
  });
  expect(outages).toMatchObject(oneHostAtATime);
});

test('after the failover of a monitor, an OSD starts with the new one', async () => {
  await mixedCluster();
  const quorum = async (): Promise<string> =>
    (JSON.parse(await cephCli('quorum_status', '--connect-timeout=20')) as { quorum_names: string[] }).quorum_names
      .toSorted()
      .join();
  const address = await kubectl('get', 'service', 'rook-ceph-mon-c', '-o=jsonpath={.spec.clusterIP}');
  const before = await boots();
  await kubectl('scale', 'deployment', 'rook-ceph-mon-c', '--replicas=0');
  await until('the failover', async () => (await quorum()) === 'a,b,d', { timeoutMs: 600_000, everyMs: 5000 });
  const successor = await kubectl('get', 'service', 'rook-ceph-mon-d', '-o=jsonpath={.spec.clusterIP}');
  const monitors = async (): Promise<string[]> =>
    (await kube.get(ConfigMap, namespace, 'spirula-main-connection'))?.data['ceph.conf']?.match(/[\d.]+(?=:3300)/g) ??
    [];
  await expect.poll(monitors, { timeout: 120_000 }).not.toContain(address);
  expect(await monitors()).toContain(successor);
  expect(await boots()).toEqual(before);

  const { id } = await osdOn('n2');
  const [pod] = await kube.list(Pod, namespace, osdSelector('main', id));
  await kubectl('delete', 'pod', must(pod, 'pod').metadata.name);
  await until(`osd.${id} to boot`, async () => (await boots()).get(id) !== before.get(id), { everyMs: 1000 });
  await untilClean();
  await untilWritten();
});

test("a change of Ceph's image reaches the OSDs of both, one host at a time", async () => {
  await mixedCluster();
  const image = `${cephImage}.1`;
  for (const node of (await describeLab()).nodes)
    await runOnNode(node, ['ctr', '-n', 'k8s.io', 'images', 'tag', '--force', cephImage, image]);
  const { epoch } = await ceph.osdMap();
  await patchRook({ cephVersion: { image } });
  await untilReconciled();
  const images = (): Promise<string> =>
    kubectl(
      'get',
      'pods',
      `--selector=app in (${apps.osd}, ${rookApps.osd})`,
      '-o=jsonpath={.items[*].spec.containers[*].image}',
    );
  await expect.poll(async () => [...new Set((await images()).split(' '))], { timeout: 600_000 }).toEqual([image]);
  await untilUpdate('UpToDate');
  await untilAllUp(3);
  await untilClean();
  // Each host has one OSD. The managers restart too, so this is read from the monitors' maps and not from the PGs.
  let mostDown = 0;
  for (let at = (await ceph.osdMap()).epoch; at >= epoch; at--)
    mostDown = Math.max(mostDown, must(await ceph.oldMap(at), `epoch ${at}`).osds.filter(({ up }) => !up).length);
  expect(mostDown).toBe(1);
  expect(await lostBlocks()).toBe(0);
});

test('after node evacuate, the pod of a node that is cut off writes on another, and the old node cannot', async () => {
  await mixedCluster();
  // n4 has the monitors, so the writer first moves to a node that can be lost. n1 has only an OSD, which goes on running.
  const others = ['n2', 'n3', 'n4'];
  await kubectl('cordon', ...others);
  expect(await lostBlocks()).toBe(0);
  await kubectl('uncordon', ...others);
  expect(await writerNode()).toBe('n1');
  await until('its client to be recorded', async () => {
    const record = await kube.get(ConfigMap, namespace, 'spirula-clients.main.n1');
    return Object.keys(record?.data ?? {}).length > 0;
  });
  const acknowledged = await untilWritten();
  const canWrite = (): Promise<boolean> =>
    // The file system has not reached the image's last block.
    shell('n1', 'dd if=/dev/zero of=/dev/rbd0 bs=4096 seek=65535 count=1 conv=nocreat oflag=direct').then(
      () => true,
      () => false,
    );
  expect(await canWrite()).toBe(true);

  await setRules(
    'cut',
    'type filter hook input priority 0',
    'ip saddr 10.77.0.11 tcp dport 6443 reject with tcp reset',
  );
  try {
    await kubectl('wait', '--for=condition=Ready=Unknown', 'node/n1', '--timeout=180s');
    expect(await canWrite()).toBe(true);
    expect(await succeed('node', 'evacuate', 'n1', '--yes')).toContain('writer-0');
    await run(['kubectl', '-n', 'default', 'wait', '--for=condition=Ready', 'pod/writer-0', '--timeout=300s']);
    expect(await writerNode()).not.toBe('n1');
    await untilWritten();
    expect(await missingOf(acknowledged)).toBe(0);
    expect(await canWrite()).toBe(false);
  } finally {
    await setRules('cut');
  }
  await kubectl('wait', '--for=condition=Ready', 'node/n1', '--timeout=180s');
  expect(await canWrite()).toBe(false);
  await untilWritten();
});
