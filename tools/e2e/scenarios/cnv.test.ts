import { setTimeout as sleep } from 'node:timers/promises';
import { reconcileStatusOf, type WorkloadPlacementStatus } from '@spirula/api';
import { attempt, type RunResult } from '@spirula/runtime/exec';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { csvOf, installOperator } from '../src/olm.ts';
import { installOwnerCrds, put, removeOwnerCrds } from '../src/owner-crds.ts';
import { controlPlane, makeControlPlane, unmakeControlPlane, workers } from '../src/roles.ts';
import { startTestOperator } from '../src/test-operator.ts';
import { namespaceNamed, read, untilPlacement, untilRunning, whereabouts, workload } from '../src/workloads.ts';
import { kubectl } from '../src/world.ts';

// Not the preset's own namespace, so that one which is written into a patch would show.
const ns = 'virt';
const csv = 'kubevirt-hyperconverged-operator.v1.18.0';
const hco = 'hyperconverged/kubevirt-hyperconverged';
const critical = { key: 'CriticalAddonsOnly', operator: 'Exists' };
const linux = { 'kubernetes.io/os': 'linux' };
const operands = [
  'virt-api',
  'virt-controller',
  'cdi-apiserver',
  'cdi-uploadproxy',
  'cdi-deployment',
  'virt-template-validator',
];
const operators = [
  'virt-operator',
  'ssp-operator',
  'cluster-network-addons-operator',
  'cdi-operator',
  'hostpath-provisioner-operator',
  'hco-operator',
];
/** Its name contains another's, and it comes first. */
const bystander = 'cdi-operator-webhook';
const own = { pod: { tolerations: [critical], nodeSelector: linux } };
const entries = Object.fromEntries([bystander, ...operators].map((name) => [name, own]));
const pods = operands.length + operators.length + 1;

const reschedule = (...args: string[]): Promise<RunResult> =>
  attempt(['spirula', 'reschedule', 'cnv', ...args], { env: { CNV_INSTALLED_NS: ns }, timeoutMs: 600_000 });
const specs = (): Promise<unknown[]> => Promise.all([read(ns, hco, 'spec'), read(ns, `csv/${csv}`, 'spec')]);

let stopOperator: () => Promise<void>;
let original: unknown[];
beforeAll(async () => {
  await Promise.all([makeControlPlane(), installOwnerCrds()]);
  const everywhere = { tolerations: [{ operator: 'Exists' }] };
  await put(
    namespaceNamed(ns),
    {
      apiVersion: 'hco.kubevirt.io/v1',
      kind: 'HyperConverged',
      metadata: { name: 'kubevirt-hyperconverged', namespace: ns },
      spec: { deployment: { nodePlacements: { infra: own.pod, workload: everywhere } } },
    },
    {
      apiVersion: 'kubevirt.io/v1',
      kind: 'KubeVirt',
      metadata: { name: 'kubevirt', namespace: ns },
      spec: { infra: { nodePlacement: own.pod }, workloads: { nodePlacement: everywhere } },
    },
    ...operands.map((name) => workload(ns, name, own)),
    workload(ns, 'virt-handler', { kind: 'DaemonSet', pod: everywhere }),
  );
  await installOperator(ns, csv, entries);
  stopOperator = startTestOperator(ns);
  await untilRunning(ns, pods + 4);
  original = await specs();
});
afterAll(async () => {
  await stopOperator();
  await kubectl('delete', 'namespace', ns);
  await Promise.all([unmakeControlPlane(), removeOwnerCrds()]);
});

test('the test operator undoes a direct edit', async () => {
  const patch = { spec: { template: { spec: { nodeSelector: { edited: 'yes' } } } } };
  await kubectl('patch', 'deployment', 'virt-api', '-n', ns, '-p', JSON.stringify(patch));
  await expect
    .poll(() => read(ns, 'deployment/virt-api', 'spec.template.spec.nodeSelector'), { timeout: 30_000 })
    .toEqual(linux);
});

test('a dry run prints a diff for each owner, and notes what is absent', async () => {
  const { code, stdout } = await reschedule('--dry-run');
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /^HyperConverged\/kubevirt-hyperconverged spec.deployment.nodePlacements.infra\n\+ nodeAffinity:/m,
  );
  expect(stdout).toContain(`ClusterServiceVersion/${csv} entry cdi-operator\n`);
  expect(stdout).toMatch(/DaemonSet\/kubevirt-node-labeller +Absent/);
  expect(stdout).not.toContain(`entry ${bystander}`);
  expect(await specs()).toEqual(original);
  expect(await kubectl('get', 'workloadplacements', '-n', ns, '-o', 'name')).toBe('');
});

test('a VM that would lose its virt-handler, and an upgrade under way, are refused', async () => {
  const labels = { 'kubevirt.io': 'virt-launcher' };
  const spec = {
    nodeName: controlPlane,
    terminationGracePeriodSeconds: 0,
    containers: [{ name: 'vm', image: 'lab.local/pause:1' }],
  };
  await put(
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'vm', namespace: 'default', labels }, spec },
    csvOf(ns, 'next', entries),
  );
  const { code, stdout } = await reschedule('--yes');
  await kubectl('delete', 'pod', 'vm', '-n', 'default');
  await kubectl('delete', 'csv', 'next', '-n', ns);
  expect(stdout).toMatch(/virt-handler +Refused .*VMs on n4 would lose their virt-handler/);
  expect(stdout).toMatch(/hco-operator +Refused .*Let the upgrade finish/);
  expect(code).toBe(1);
  expect(await specs()).toEqual(original);
});

test('the preset moves the pods through their owners, and they stay moved', async ({ annotate }) => {
  const rollouts = async (): Promise<number> => Number(await read(ns, 'daemonset/virt-handler', 'metadata.generation'));
  const [before, started] = [await rollouts(), Date.now()];
  const { code, stdout, stderr } = await reschedule('--yes', '-o', 'json');
  expect({ code, stderr }).toMatchObject({ code: 0 });
  await annotate(`${pods - 1} Deployments and a DaemonSet moved in ${Date.now() - started} ms`);
  const moved = {
    ...Object.fromEntries([...operands, ...operators].map((name) => [name, [controlPlane]])),
    'virt-handler': workers,
  };
  expect(await whereabouts(ns)).toMatchObject(moved);

  const { changes = [] } = JSON.parse(stdout) as WorkloadPlacementStatus;
  expect(new Set(changes.map(({ field }) => field.kind))).toEqual(new Set(['HyperConverged', 'ClusterServiceVersion']));
  expect(JSON.parse(changes.find(({ field }) => field.entry === 'cdi-operator')?.patch ?? '[]')).toContainEqual({
    op: 'test',
    path: '/spec/install/spec/deployments/4/name',
    value: 'cdi-operator',
  });
  for (const name of ['virt-api', 'cdi-operator'])
    expect(await read(ns, `deployment/${name}`, 'spec.template.spec')).toMatchObject({
      nodeSelector: linux,
      tolerations: expect.arrayContaining([critical]) as unknown,
    });

  await sleep(5000);
  const places = await whereabouts(ns);
  expect(places).toMatchObject(moved);
  expect(places[bystander]).not.toEqual([controlPlane]);
  expect(await rollouts()).toBe(before + 1);
});

test('a later revert is named and not fought, and an undo puts the rest back exactly', async () => {
  const patch = [{ op: 'add', path: '/spec/deployment/nodePlacements/infra', value: own.pod }];
  await kubectl('patch', hco, '-n', ns, '--field-manager=night-shift', '--type=json', '-p', JSON.stringify(patch));
  const { status } = await untilPlacement(ns, 'cnv', 'Reverted');
  expect(reconcileStatusOf(status)?.message).toContain('was changed by night-shift');
  await sleep(3000);
  expect(await read(ns, hco, 'spec.deployment.nodePlacements.infra')).toEqual(own.pod);

  expect(await reschedule('--undo', '--yes')).toMatchObject({ code: 0 });
  expect(await specs()).toEqual(original);
  const { 'virt-handler': handlers, ...rest } = await untilRunning(ns, pods + 4);
  expect(handlers).toEqual([...workers, controlPlane]);
  expect(Object.values(rest).flat()).not.toContain(controlPlane);
});
