import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasEnded, type NodeOsd, ServiceCanary, serviceNamespace } from '@spirula/api';
import { Namespace } from '@spirula/kube';
import { deployChart, helmUpgrade, loadAppImage, logs, until } from '@spirula/lab';
import { pause } from '@spirula/runtime';
import { beforeAll, expect, test } from 'vitest';
import { osdNodesOf, smallBaseline, osdOn, swapDisk } from '../src/baseline.ts';
import type { Client } from '../src/client.ts';
import { sound, underLoad } from '../src/leftovers.ts';
import { copyAuditLog, system } from '../src/pods.ts';
import {
  amend,
  cephOsd,
  destroysOf,
  kube,
  must,
  requestReplace,
  spirula,
  succeed,
  untilPhase,
  untilWaiting,
  withoutRecovery,
} from '../src/world.ts';

let client: Client;
let good: string;
let bad: string;
let crashing: string;

beforeAll(async () => {
  if (!(await kube.get(Namespace, '', serviceNamespace))) await deployChart();
  client = await smallBaseline(osdNodesOf.newChart);
  good = await loadAppImage('remover', { 'apps/remover/src/act/act.ts': ["'acting'", "'taking a step'"] });
  crashing = await loadAppImage('provisioner', {
    'apps/provisioner/src/main.ts': ['dispatch(provisioner, handlers)', '() => process.exit(3)'],
  });
  bad = await loadAppImage('remover', {
    'apps/remover/src/main.ts': ['operation: reconcileTeardown', "operation: () => Promise.reject(new Error('a bug'))"],
    // It would stop an OSD whose data has not moved yet.
    'apps/remover/src/teardown/teardown.ts': ['mayLoseData ? gateOf(held) : { forced: false }', '{ forced: false }'],
  });
});

const canaryOf = async (service: string): Promise<ServiceCanary> =>
  must(await kube.get(ServiceCanary, serviceNamespace, service), 'canary');
const stableImage = (service: string): Promise<string> =>
  system('get', 'deployment', `spirula-${service}`, '-o', 'jsonpath={..containers[0].image}');
const startWithAll = (service: string, image: string): Promise<string> =>
  succeed('canary', 'start', service, '--image', image, '--steps', '100', '--wait', 'started');

/** Returns the verdict. The evidence cannot have been there before `from`. */
async function expectRolledBack(service: string, from: () => Promise<string | undefined>): Promise<string | undefined> {
  const { status } = await until('the verdict', async () => {
    const canary = await canaryOf(service);
    return hasEnded(canary) && canary;
  });
  const seconds = (Date.parse(status.since ?? '') - Date.parse((await from()) ?? '')) / 1000;
  console.log(`${status.verdict}: rolled back at most ${seconds} s after the evidence`);
  expect(status.phase).toBe('RolledBack');
  expect(seconds).toBeLessThan(30);
  expect(await stableImage(service)).toBe(status.previousImage);
  await system('wait', '--for=delete', `deployment/spirula-${service}-canary`, '--timeout=60s');
  return status.verdict;
}

/** Cheap work with a key of its own each time: requests for an OSD that does not exist. All of them must be answered. */
async function withTraffic<T>(work: () => Promise<T>): Promise<{ result: T; names: string[] }> {
  const names: string[] = [];
  const done = new AbortController();
  const ask = async (): Promise<void> => {
    while (!done.signal.aborted) {
      names.push(await requestReplace(99));
      await pause(1000, done.signal);
    }
  };
  const [result] = await Promise.all([work().finally(() => done.abort()), ask()]);
  for (const name of names) await untilPhase(name, 'Refused');
  return { result, names };
}

async function finishReplacing(name: string, osd: NodeOsd): Promise<void> {
  await untilPhase(name, 'ReadyForSwap');
  await swapDisk(osd);
  await untilPhase(name, 'Completed');
}

test('a canary that never starts is rolled back', async () => {
  const start = ['canary', 'start', 'remover', '--image', 'lab.local/spirula:missing'];
  const { result } = await withTraffic(() => spirula(...start));
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining('cannot be pulled') });
  const failures = [
    '--field-selector=reason=Failed',
    '-o',
    'jsonpath={.items[?(@.message=="Error: ErrImagePull")].firstTimestamp}',
  ];
  const pullFailed = async (): Promise<string | undefined> =>
    (await system('get', 'events', ...failures)).split(' ').toSorted().at(-1);
  expect(await expectRolledBack('remover', pullFailed)).toBe('NeverStarted');
});

test('a remover that fails and a provisioner that crashes are rolled back, and the replacement that they had finishes', async () => {
  const osd = await osdOn('n1');
  const destroys = destroysOf(osd.id);
  const result = await underLoad(client, async () => {
    await startWithAll('remover', bad);
    // An operation belongs to a step once every worker has had time to learn of it.
    await pause(4000);
    const asked = new Date().toISOString();
    const name = await requestReplace(osd.id);
    expect(await expectRolledBack('remover', async () => asked)).toBe('Errors');
    await untilPhase(name, 'ReadyForSwap');

    await startWithAll('provisioner', crashing);
    const weighted = async (): Promise<string | undefined> =>
      (await canaryOf('provisioner')).status.weights?.[0]?.since;
    const [verdict] = await Promise.all([expectRolledBack('provisioner', weighted), finishReplacing(name, osd)]);
    expect(verdict).toBe('Crashed');
  });
  expect(result).toEqual(sound);
  expect(destroysOf(osd.id) - destroys).toBe(1);
});

test('a shadow with a changed rule is reported, and writes nothing', async () => {
  await succeed('canary', 'start', 'remover', '--image', bad, '--shadow');
  const address = (await system('get', 'pods', '-l', 'spirula.dev/track=shadow', '-o', 'jsonpath={..podIP}')).trim();
  const since = new Date().toISOString();
  const osd = await osdOn('n2');
  await withTraffic(() => until('agreement', async () => (await canaryOf('remover')).status.canary?.passes || false));
  expect((await canaryOf('remover')).status.differences).toBe(0);

  await withoutRecovery(async () => {
    const name = await requestReplace(osd.id);
    await untilWaiting(name, 'Recovering');
    await expect
      .poll(() => succeed('canary', 'status', 'remover'), { timeout: 60_000 })
      .toMatch(/differs from stable.*stable: .*Recovering.*shadow: .*Stopping/s);
    expect((await cephOsd(osd.id)).up).toBe(true);
    await amend(name, { cancel: true });
    await untilPhase(name, 'Cancelled');
  });
  const account = ['exec', 'deployment/spirula-remover-canary', '--', 'ls', '/var/run/secrets/kubernetes.io'];
  await expect(system(...account)).rejects.toThrow('No such file');
  expect((await spirula('canary', 'promote', 'remover')).stderr).toContain('cannot be promoted');
  await succeed('canary', 'abort', 'remover');

  const writes = readFileSync(join(logs, 'audit.jsonl'), 'utf8')
    .split('\n')
    .filter((line) => line.includes('"username":"system:serviceaccount:spirula-system:'));
  expect(writes.length).toBeGreaterThan(0);
  expect(
    writes.filter((line) => line.includes('pod-name":["spirula-remover-canary') || line.includes(`"${address}"`)),
  ).toEqual([]);
  const tracks = (await copyAuditLog()).events.filter(({ time }) => time > since).map(({ data }) => data.track);
  expect(new Set(tracks.filter(Boolean))).toEqual(new Set(['stable']));
});

test('a good canary passes step by step, each operation stays on one track, and it is promoted once Helm has its image', async () => {
  const steps = ['--steps', '10,50,100', '--step-time', '5s', '--min-passes', '2'];
  const { names } = await withTraffic(() => succeed('canary', 'start', 'remover', '--image', good, ...steps));
  const { status } = await canaryOf('remover');
  expect(status).toMatchObject({ phase: 'Promoting', weights: [{ percent: 10 }, { percent: 50 }, { percent: 100 }] });
  expect(status.waiting?.reason).toBe('AwaitingValues');

  const { events } = await copyAuditLog();
  const decided = events.filter(({ type, time }) => type.includes('.decision.') && time < (status.since ?? ''));
  const tracksOf = (name: string): string =>
    [...new Set(decided.filter(({ data }) => data.operation === name).map(({ data }) => data.track))].join();
  expect(new Set(names.map(tracksOf).filter(Boolean))).toEqual(new Set(['stable', 'canary']));

  await helmUpgrade();
  expect((await canaryOf('remover')).status).toMatchObject({ phase: 'Promoting', weight: 100 });
  await helmUpgrade({ services: { remover: { image: good } } });
  await until('the promotion', async () => (await canaryOf('remover')).status.phase === 'Promoted');
  expect(await stableImage('remover')).toBe(good);
  await system('wait', '--for=delete', 'deployment/spirula-remover-canary', '--timeout=60s');
});
