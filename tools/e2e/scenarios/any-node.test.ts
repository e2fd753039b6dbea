import { serviceNamespace } from '@spirula/api';
import { Pod } from '@spirula/kube';
import { until } from '@spirula/lab';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { osdNodesOf, smallBaseline } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { system } from '../src/pods.ts';
import { setRules } from '../src/rbd.ts';
import { installRendered, untilRolledOut } from '../src/rendered.ts';
import { ceph, clusterNamed, kube, kubectl, osdsOf, succeed, untilReady, withNoout } from '../src/world.ts';

const [node, address, others] = ['n3', '10.77.0.13', ['n1', 'n2']];
const vital = ['spirula-nats', 'spirula-health-monitor', 'spirula-watcher'];

let client: Client;
beforeAll(async () => {
  await installRendered();
  client = await smallBaseline(osdNodesOf.gitops);
});

/** The nodes on which NATS, the health monitor and the watcher run, or are to run. */
async function homes(): Promise<(string | undefined)[]> {
  const pods = (await kube.list(Pod, serviceNamespace)).filter(({ metadata }) => !metadata.deletionTimestamp);
  return vital.map((name) => pods.find(({ metadata }) => metadata.name.startsWith(name))?.spec.nodeName);
}

async function gatherOnNode(): Promise<void> {
  await kubectl('taint', 'nodes', ...others, 'elsewhere=:NoSchedule');
  await system('rollout', 'restart', 'deployment', ...vital);
  await untilRolledOut();
  await kubectl('taint', 'nodes', ...others, 'elsewhere-');
  // The rescheduler is on another node, so it does not restart, and has to find the new NATS by itself.
  await kubectl('taint', 'node', node, 'elsewhere=:NoSchedule');
  await system('rollout', 'restart', 'deployment/spirula-rescheduler');
  await untilRolledOut();
  await kubectl('taint', 'node', node, 'elsewhere-');
  expect(await homes()).toEqual([node, node, node]);
  await until('the budget to open', async () => (await clusterNamed('main')).status.budget?.open);
}

const ownOsds = async (): Promise<number[]> =>
  (await osdsOf('main')).filter((osd) => osd.node === node).map(({ id }) => id);

test('the node that runs NATS and the health monitor is drained, under noout', async () => {
  await gatherOnNode();
  const result = await underLoad(client, async () => {
    await kubectl('drain', node, '--ignore-daemonsets', '--delete-emptydir-data', '--timeout=400s');
    expect(await homes()).not.toContain(node);
    await expect.poll(withNoout).toEqual(await ownOsds());
    await kubectl('uncordon', node);
    await untilReady('main', osdNodesOf.gitops.length);
    await expect.poll(withNoout, { timeout: 120_000 }).toEqual([]);
  });
  expect(result).toEqual(sound);
});

test('that node is evacuated once it is cut off, though its NATS goes on answering', async () => {
  await gatherOnNode();
  await setRules(
    'cut',
    'type filter hook input priority 0',
    `ip saddr ${address} tcp dport 6443 reject with tcp reset`,
  );
  onTestFinished(async () => {
    await setRules('cut');
  });
  await kubectl('wait', '--for=condition=Ready=Unknown', `node/${node}`, '--timeout=180s');
  await until('all three to have moved', async () => (await homes()).every((on) => on !== undefined && on !== node));

  await succeed('node', 'evacuate', node, '--yes');
  expect([...(await ceph.blocklist()).entries.keys()]).toContain(address);
  expect(await kubectl('get', 'node', node, '-o=jsonpath={.spec.taints[*].key}')).toContain('spirula.dev/');
});
