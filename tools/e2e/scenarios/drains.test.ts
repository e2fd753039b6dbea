import { apps, budgetName, ownLabels } from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import { Pod } from '@spirula/kube';
import { ask, until } from '@spirula/lab';
import { attempt, type RunResult } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { bothPools, osdOn } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { plug } from '../src/disks.ts';
import { pidOf } from '../src/kills.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { oneHostAtATime, outagesDuring } from '../src/outages.ts';
import { applySide, onSide, removeSide, side, sideNode } from '../src/side-cluster.ts';
import {
  ceph,
  cephCli,
  changeMain,
  clusterNamed,
  kube,
  kubectl,
  must,
  namespace,
  osdsOf,
  requestRemove,
  spirula,
  succeed,
  untilPhase,
  untilReady,
  withNoout,
  withoutRecovery,
} from '../src/world.ts';

let client: Client;
beforeAll(async () => {
  client = await bothPools();
});

const drain = (node: string, seconds = 400): Promise<RunResult> =>
  attempt(['kubectl', 'drain', node, '--ignore-daemonsets', '--delete-emptydir-data', `--timeout=${seconds}s`]);
const idsOn = async (node: string): Promise<number[]> =>
  (await osdsOf('main')).filter((osd) => osd.node === node).map(({ id }) => id);
const down = async (): Promise<number[]> => (await ceph.osdMap()).osds.filter(({ up }) => !up).map(({ id }) => id);
const untilOpen = (): Promise<boolean> =>
  until('the budget to open', async () => (await clusterNamed('main')).status.budget?.open);
const maintenance = (...args: string[]): Promise<RunResult> => spirula('maintenance', ...args, '--cluster=main');
const podsOn = async (node: string): Promise<string[]> =>
  (await kube.list(Pod, namespace, ownLabels('main', apps.osd)))
    .filter(({ spec, metadata }) => spec.nodeName === node && !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.uid);
/** The uids of the pods that the budget's selector leaves out. */
const leftOut = async (): Promise<string[]> =>
  (await kubectl('get', 'pdb', budgetName('main'), '-o=jsonpath={.spec.selector.matchExpressions[*].values[*]}'))
    .split(/\s/)
    .filter(Boolean);

/** Kills one of the lab's processes, and keeps it from starting until `work` is done. */
async function without(name: string, work: () => Promise<void>): Promise<void> {
  await ask({ do: 'stop', name });
  await work().finally(() => ask({ do: 'resume', name }));
}

async function expectHeld(node: string): Promise<void> {
  const before = await podsOn(node);
  const { code, stderr } = await drain(node, 7);
  await kubectl('uncordon', node);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('disruption budget') });
  expect(await podsOn(node)).toEqual(before);
}

/** Every OSD is up and its pod Ready, so Kubernetes sees nothing amiss, while PGs still lack a copy. */
async function untilRecovering(): Promise<void> {
  await expect.poll(down, { timeout: 120_000 }).toEqual([]);
  await kubectl('wait', 'pod', '-l', `app=${apps.osd}`, '--for=condition=Ready', '--timeout=60s');
  await until('PGs to be recovering', async () =>
    (await allPgs(ceph)).pg_stats.some(({ state }) => /recovering|recovery_wait/.test(state)),
  );
}

test('with the health monitor stopped, no node can be drained while the first is recovering', async () => {
  await untilOpen();
  const first = await idsOn('n2');
  const drains = async (): Promise<void> => {
    expect((await drain('n2')).code).toBe(0);
    await expect.poll(down, { timeout: 30_000 }).toEqual(first);
    await without('health-monitor', async () => {
      await expectHeld('n3');
      await kubectl('uncordon', 'n2');
      await untilRecovering();
      await expectHeld('n3');
      await expectHeld('n2');
    });
  };
  expect(await underLoad(client, () => withoutRecovery(drains))).toEqual(sound);
});

test('nor while an OSD is recovering that stopped without an eviction', async () => {
  await untilOpen();
  const [crashing] = await podsOn('n2');
  const drains = async (): Promise<void> => {
    const pod = (await kube.list(Pod, namespace)).find(({ metadata }) => metadata.uid === crashing);
    // The OSD would be back within seconds, perhaps before it has missed a write.
    await cephCli('osd', 'set', 'noup');
    await kubectl('delete', 'pod', must(pod, 'pod on n2').metadata.name);
    await expect.poll(down).toHaveLength(1);
    await client.write(20);
    await cephCli('osd', 'unset', 'noup');
    await untilRecovering();
    await expectHeld('n3');
  };
  expect(await underLoad(client, () => without('health-monitor', () => withoutRecovery(drains)))).toEqual(sound);
});

test('the permission of a cordoned node is taken back when NATS goes away, and when the health monitor ends', async () => {
  await untilOpen();
  const untilLeftOut = (count: number): Promise<void> => expect.poll(leftOut, { timeout: 60_000 }).toHaveLength(count);
  await kubectl('cordon', 'n3');
  await untilLeftOut(1);
  await without('nats', async () => {
    await untilLeftOut(0);
    await expectHeld('n3');
    expect((await clusterNamed('main')).status.budget?.message).toContain('cannot reach NATS');
  });

  await kubectl('cordon', 'n3');
  await untilLeftOut(1);
  process.kill(await pidOf('health-monitor'), 'SIGTERM');
  await until('the budget to be closed', async () => (await leftOut()).length === 0, {
    everyMs: 50,
    timeoutMs: 20_000,
  });
  await untilLeftOut(1);
  await kubectl('uncordon', 'n3');
  await untilLeftOut(0);
});

test('one node is drained, and a second is held until the first is back and clean', async ({ annotate }) => {
  await untilOpen();
  const [first, second] = [await idsOn('n2'), await idsOn('n3')];
  const drains = async (): Promise<void> => {
    // A node that is only cordoned does not keep another from being drained.
    await kubectl('cordon', 'n3');

    const when = (what: string, probe: () => Promise<boolean>): Promise<number> =>
      until(what, probe, { everyMs: 100 }).then(() => performance.now());
    const [evicted, allowed, result] = await Promise.all([
      when('an eviction', async () =>
        (await kube.list(Pod, namespace, ownLabels('main', apps.osd))).some(
          ({ metadata }) => metadata.deletionTimestamp,
        ),
      ),
      when(
        'the rest to be allowed',
        async () =>
          (await clusterNamed('main')).status.budget?.drains?.some(({ node, allowed }) => node === 'n2' && allowed) ??
          false,
      ),
      drain('n2'),
    ]);
    expect(result.code).toBe(0);

    await annotate(`The rest of the node was allowed ${Math.round(allowed - evicted)} ms after the first eviction`);
    await expect.poll(down, { timeout: 30_000 }).toEqual(first);
    expect(await withNoout()).toEqual(first);

    expect((await drain('n3', 8)).stderr).toContain('disruption budget');
    expect(await succeed('status', '--cluster=main')).toMatch(/n3 +no +It is held, because n2 is being drained/);
    await withoutRecovery(async () => {
      await kubectl('uncordon', 'n2');
      await expect.poll(down, { timeout: 120_000 }).toEqual([]);
      expect((await drain('n3', 8)).code).toBe(1);
      expect((await clusterNamed('main')).status.budget?.message).toContain('some PGs lack a copy');
    });
    expect((await drain('n3')).code).toBe(0);
    await expect.poll(down, { timeout: 30_000 }).toEqual(second);
    await kubectl('uncordon', 'n3');
    await untilReady('main', 6);
  };
  const watched = async (): Promise<void> =>
    expect(await outagesDuring(drains)).toMatchObject({ ...oneHostAtATime, remapped: [] });
  expect(await underLoad(client, watched)).toEqual(sound);
});

test('maintenance is checked first, and its noout ends by itself', async () => {
  await untilOpen();
  await changeMain({ policy: { nooutSeconds: 15 } });
  expect((await maintenance('enter', 'n1')).stdout).toContain('n1 is in maintenance');
  expect(await withNoout()).toEqual(await idsOn('n1'));
  expect(await maintenance('enter', 'n2')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('n1 is being drained'),
  });
  expect((await clusterNamed('main')).spec.maintenance).toEqual(['n1']);
  await expect.poll(withNoout, { timeout: 30_000 }).toEqual([]);
  expect((await maintenance('exit', 'n1')).code).toBe(0);
  await changeMain({ policy: null });
  await untilOpen();
});

test("another OsdCluster's maintenance holds this one's nodes, and its noout is cleared when it is deleted", async ({
  onTestFinished,
}) => {
  onTestFinished(removeSide, 300_000);
  await applySide({ nodes: [{ name: sideNode, devices: [{ name: (await plug(sideNode)).link }] }] });
  await untilReady(side, 1);
  await untilOpen();
  await onSide('maintenance', 'enter', sideNode);
  expect(await withNoout()).toEqual((await osdsOf(side)).map(({ id }) => id));
  expect(await maintenance('enter', 'n1')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${sideNode} is being drained`),
  });
  await expectHeld('n2');

  await kubectl('delete', 'osdcluster', side);
  expect(await withNoout()).toEqual([]);
  await untilOpen();
});

test('an update, a drain and a removal that start together never take down more than Ceph allows', async () => {
  await untilOpen();
  const osd = await osdOn('n3');
  const together = async (): Promise<void> => {
    await Promise.all([
      changeMain({ labels: { osd: { round: String(Date.now()) } } }),
      requestRemove(osd.id).then((name) => untilPhase(name, 'Completed')),
      drain('n2').then(async ({ code }) => {
        expect(code).toBe(0);
        await kubectl('uncordon', 'n2');
      }),
    ]);
    await untilReady('main', 5);
  };
  const watched = async (): Promise<void> => expect(await outagesDuring(together)).toMatchObject(oneHostAtATime);
  expect(await underLoad(client, watched)).toEqual(sound);
});
