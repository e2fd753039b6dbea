import { annotations, apiVersion, reconcileStatusOf, type WorkloadPlacementStatus } from '@spirula/api';
import { ask, until } from '@spirula/lab';
import type { RunResult } from '@spirula/runtime/exec';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { installOperator } from '../src/olm.ts';
import {
  hasRealCrds,
  installCrds,
  installOwnerCrds,
  put,
  realCrds,
  removeOwnerCrds,
  smallCrd,
} from '../src/owner-crds.ts';
import { controlPlane, makeControlPlane, unmakeControlPlane } from '../src/roles.ts';
import { namespaceNamed, read, untilPlacement, untilRunning, whereabouts, workload } from '../src/workloads.ts';
import { kubectl, spirula } from '../src/world.ts';

const made: string[] = [];
async function fresh(name: string): Promise<string> {
  made.push(name);
  await put(namespaceNamed(name));
  return name;
}

const move = (ns: string, ...args: string[]): Promise<RunResult> => spirula('reschedule', '-n', ns, '--yes', ...args);
const toControlPlane = ['--to', 'control-plane'];
const placement = (namespace: string, spec: object): object => ({
  apiVersion,
  kind: 'WorkloadPlacement',
  metadata: { name: 'test', namespace },
  spec,
});
const sending = (names: string[], to: object = { role: 'control-plane' }): object => ({
  rules: [{ workloads: names.map((name) => ({ names: [name] })), to }],
});
const resource = (
  version: string,
  kind: string,
  namespace: string | undefined,
  spec: object,
  name = 'owner',
): object => ({ apiVersion: version, kind, metadata: { name, namespace }, spec });
const idle = { replicas: 0 };

/** The owner of each workload, once a move of them all has been stored. */
async function ownersAfter(ns: string, ...args: string[]): Promise<Record<string, string | undefined>> {
  const { stdout, code, stderr } = await move(ns, ...args, '-o', 'json');
  expect({ code, stderr }).toMatchObject({ code: 0 });
  const { workloads = [] } = JSON.parse(stdout) as WorkloadPlacementStatus;
  return Object.fromEntries(workloads.filter(({ owner }) => owner).map(({ name, owner }) => [name, owner]));
}
const dryOwners = (ns: string, ...names: string[]): ReturnType<typeof ownersAfter> =>
  ownersAfter(ns, ...names, ...toControlPlane, '--dry-run');

beforeAll(() => Promise.all([makeControlPlane(), installOwnerCrds()]));
afterAll(async () => {
  await kubectl('delete', 'namespace', ...made);
  await Promise.all([unmakeControlPlane(), removeOwnerCrds()]);
});

test('what cannot work is refused before anything changes', async () => {
  const ns = await fresh('refused');
  const pinned = (app: string): object => ({
    ...idle,
    metadata: { labels: { app } },
    pod: { nodeSelector: { 'kubernetes.io/hostname': 'n1' } },
  });
  await put(
    workload(ns, 'small', idle),
    workload(ns, 'large', { requests: { memory: '1Ti' } }),
    workload(ns, 'mon', pinned('rook-ceph-mon')),
    workload(ns, 'osd', pinned('rook-ceph-osd')),
  );
  const { code, stdout } = await move(
    ns,
    ...['small', 'large', 'mon', 'osd', 'typo'].map((name) => `deploy/${name}`),
    ...toControlPlane,
  );
  expect(stdout).toMatch(/large +Refused .*not enough memory free for it on n4/);
  expect(stdout).toMatch(/mon +Refused .*monitor whose data is on n1, and cannot move/);
  expect(stdout).toMatch(/osd +Refused .*OSD on the disks of n1, and cannot move/);
  expect(stdout).toMatch(/typo +Refused .*no such workload/);
  expect(code).toBe(1);
  expect((await move(ns, 'deploy/small', '--to', 'disk=gold')).stderr).toContain('There is no node labelled disk=gold');
  expect(await read(ns, 'deployment/small', 'metadata.generation')).toBe(1);
});

test('a target that cannot be scheduled is rolled back at the deadline, with the reason', async () => {
  const ns = await fresh('crowded');
  // The one control-plane node has room for both pods of each, but they will not share it.
  const apart = (name: string): object => ({
    affinity: {
      podAntiAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { workload: name } } },
        ],
      },
    },
  });
  await put(
    workload(ns, 'web', { replicas: 2, pod: apart('web') }),
    workload(ns, 'db', { kind: 'StatefulSet', replicas: 2, pod: apart('db') }),
  );
  await untilRunning(ns, 4);
  const templates = (): Promise<unknown[]> =>
    Promise.all(['deployment/web', 'statefulset/db'].map((what) => read(ns, what, 'spec.template')));
  const before = await templates();
  const { code, stderr } = await move(ns, 'deploy/web', 'sts/db', ...toControlPlane, '--deadline', '25s');
  expect(stderr).toMatch(
    /did not finish by its deadline.*cannot be scheduled: 0\/4 nodes.*anti-affinity.*It was rolled back/,
  );
  expect(code).toBe(1);
  expect(await templates()).toEqual(before);
  await expect
    .poll(
      async () =>
        Object.values(await whereabouts(ns))
          .flat()
          .join(),
      { timeout: 60_000 },
    )
    .toMatch(/^n[123](,n[123]){3}$/);
});

test('an operator gets its count back, also after a SIGKILL while it is at 0', async () => {
  const ns = await fresh('fallback');
  const operator = 'deployment/vm-import-operator';
  await put(
    workload(ns, 'vm-import-operator', { replicas: 2, pod: { terminationGracePeriodSeconds: 15 } }),
    workload(ns, 'vm-import-controller'),
  );
  await untilRunning(ns, 3);
  await put(placement(ns, sending(['vm-import-controller'])));
  await untilPlacement(ns, 'test', 'OperatorRunning');
  await ask({ do: 'stop', name: 'rescheduler' });
  try {
    expect(await read(ns, operator, 'spec.replicas')).toBe(0);
    // Its pods are still there, so nothing has been patched.
    expect(await read(ns, 'deployment/vm-import-controller', 'metadata.generation')).toBe(1);
  } finally {
    await ask({ do: 'resume', name: 'rescheduler' });
  }
  await untilPlacement(ns, 'test', 'Placed');
  expect(await read(ns, operator, 'spec.replicas')).toBe(2);
  expect(await read(ns, operator, 'metadata.annotations')).not.toHaveProperty([annotations.stopped]);
  expect(await untilRunning(ns, 3)).toMatchObject({ 'vm-import-controller': [controlPlane] });

  // The same if the move fails, and if the placement is torn away with its finalizer.
  const changed = (deadlineSeconds: number): object =>
    placement(ns, {
      ...sending(['vm-import-controller'], { role: 'worker' }),
      deadlineSeconds,
      attempt: deadlineSeconds,
    });
  await put(changed(3));
  expect(reconcileStatusOf((await untilPlacement(ns, 'test', 'DeadlineExceeded')).status)?.message).toContain(
    'still has a pod',
  );
  expect(await read(ns, operator, 'spec.replicas')).toBe(2);
  expect(await untilRunning(ns, 3)).toMatchObject({ 'vm-import-controller': [controlPlane] });
  await put(changed(600));
  await untilPlacement(ns, 'test', 'OperatorRunning');
  await ask({ do: 'stop', name: 'rescheduler' });
  await kubectl(
    'patch',
    'workloadplacement',
    'test',
    '-n',
    ns,
    '--type=merge',
    '-p',
    '{"metadata":{"finalizers":null}}',
  );
  await kubectl('delete', 'workloadplacement', 'test', '-n', ns);
  await ask({ do: 'resume', name: 'rescheduler' });
  await expect.poll(() => read(ns, operator, 'spec.replicas'), { timeout: 60_000 }).toBe(2);
});

test('changed rules move only what changed, and a deletion restores the first values', async () => {
  const ns = await fresh('edited');
  const tier = { metadata: { labels: { tier: 'front' } } };
  await put(workload(ns, 'a', tier), workload(ns, 'b'));
  const before = await read(ns, 'deployment/a', 'spec.template');
  await put(placement(ns, sending(['a', 'b'])));
  await untilPlacement(ns, 'test', 'Placed');
  expect((await move(ns, 'deploy/a', '--to', 'worker')).stderr).toContain('The WorkloadPlacement edited/test has set');

  await put(placement(ns, { rules: [{ workloads: [{ labels: { tier: 'front' } }], to: { role: 'control-plane' } }] }));
  await untilPlacement(ns, 'test', 'Placed');
  expect(await read(ns, 'deployment/a', 'metadata.generation')).toBe(2);
  expect(await read(ns, 'deployment/b', 'spec.template.spec.affinity')).toBeUndefined();
  await put(workload(ns, 'c', tier));
  await expect.poll(() => whereabouts(ns), { timeout: 90_000 }).toMatchObject({ a: [controlPlane], c: [controlPlane] });
  await kubectl('delete', 'workloadplacement', 'test', '-n', ns);
  expect(await read(ns, 'deployment/a', 'spec.template')).toEqual(before);
});

test('for what Flux or Argo CD owns, the patch is printed, and it works', async () => {
  const ns = await fresh('git');
  await put(workload(ns, 'web', { metadata: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } } }));
  const { code, stdout } = await move(ns, 'deploy/web', ...toControlPlane, '--name', 'test');
  expect(code).toBe(1);
  expect(await read(ns, 'deployment/web', 'metadata.generation')).toBe(1);
  const printed = /^Flux owns Deployment\/web.*\n((?:[- ] .*\n)+)/m.exec(stdout)?.[1] ?? '';
  await kubectl('patch', 'deployment', 'web', '-n', ns, '--type=json', '-p', printed);
  await untilPlacement(ns, 'test', 'Placed');
  expect(await whereabouts(ns)).toEqual({ web: [controlPlane] });
});

test('a row in spec.owners is used once the rescheduler may patch that kind', async () => {
  const ns = await fresh('custom');
  await installCrds(smallCrd('example.org/v1', 'Shop', 'Namespaced'));
  const field = { apiVersion: 'example.org/v1', kind: 'Shop', plural: 'shops', path: 'spec.till.pods' };
  await put(
    resource('example.org/v1', 'Shop', ns, {}),
    workload(ns, 'till', idle),
    placement(ns, { ...sending(['till']), owners: [{ workloads: { names: ['till'] }, field }] }),
  );
  expect(reconcileStatusOf((await untilPlacement(ns, 'test', 'Retrying')).status)?.message).toContain(
    'get, list and patch shops',
  );
  await kubectl('create', 'role', 'shops', '-n', ns, '--verb=get,list,patch', '--resource=shops.example.org');
  await kubectl(
    'create',
    'rolebinding',
    'shops',
    '-n',
    ns,
    '--role=shops',
    '--serviceaccount=spirula-system:spirula-rescheduler',
  );
  expect((await untilPlacement(ns, 'test', 'PodsMoving')).status.waiting?.message).toContain(
    'has not passed the change on',
  );
  expect(await read(ns, 'shop/owner', 'spec.till.pods')).toHaveProperty('affinity.nodeAffinity');
  await kubectl('delete', 'workloadplacement', 'test', '-n', ns);
  expect(await read(ns, 'shop/owner', 'spec')).toEqual({});
});

test('the Subscription is patched if all its Deployments go to one place', async () => {
  const ns = await fresh('olm');
  await installOperator(ns, 'shop.v1', { first: idle, second: idle });
  expect(await dryOwners(ns, 'deploy/first')).toEqual({ first: 'ClusterServiceVersion/shop.v1 entry first' });
  const owner = 'Subscription/operator spec.config';
  expect(await dryOwners(ns, '-l', 'olm.owner=shop.v1')).toEqual({ first: owner, second: owner });
});

// A dry run sends each patch to the server, and takes a field only if it comes back whole.
describe('each owner takes its patch', () => {
  const virt = ['virt-api', 'cdi-apiserver', 'virt-template-validator', 'secondary-dns', 'hostpath-provisioner'];
  const all = [...virt.map((name) => `deploy/${name}`), 'ds/virt-handler'];

  test('the components of OpenShift Virtualization, and HyperConverged v1beta1 above them', async () => {
    const ns = await fresh('components');
    const addons = ['networkaddonsoperator.network.kubevirt.io/v1', 'NetworkAddonsConfig'] as const;
    const hostPath = ['hostpathprovisioner.kubevirt.io/v1beta1', 'HostPathProvisioner'] as const;
    await installCrds(smallCrd(...addons, 'Cluster'), smallCrd(...hostPath, 'Cluster'));
    await put(
      resource('kubevirt.io/v1', 'KubeVirt', ns, {}),
      resource('cdi.kubevirt.io/v1beta1', 'CDI', undefined, {}),
      resource('ssp.kubevirt.io/v1beta3', 'SSP', ns, { commonTemplates: { namespace: ns } }),
      resource(...addons, undefined, {}),
      resource(...hostPath, undefined, {}),
      ...[...virt, 'cdi-operator', 'cluster-network-addons-operator', 'hostpath-provisioner-operator'].map((name) =>
        workload(ns, name, idle),
      ),
      workload(ns, 'virt-handler', { kind: 'DaemonSet' }),
    );
    const components = {
      'virt-api': 'KubeVirt/owner spec.infra.nodePlacement',
      'virt-handler': 'KubeVirt/owner spec.workloads.nodePlacement',
      'cdi-apiserver': 'CDI/owner spec.infra',
      'virt-template-validator': 'SSP/owner spec.templateValidator.placement',
      'secondary-dns': 'NetworkAddonsConfig/owner spec.placementConfiguration.infra',
      'hostpath-provisioner': 'HostPathProvisioner/owner spec.workload',
    };
    expect(await dryOwners(ns, ...all)).toEqual(components);

    const installHco = async (crd: object): Promise<void> => {
      await kubectl('delete', 'crd', 'hyperconvergeds.hco.kubevirt.io');
      await installCrds(crd);
      await until('a HyperConverged', () =>
        put(resource('hco.kubevirt.io/v1beta1', 'HyperConverged', ns, {}, 'kubevirt-hyperconverged')).then(() => true),
      );
    };
    const old = ['hco.kubevirt.io/v1beta1', 'HyperConverged', 'Namespaced'] as const;
    await installHco(smallCrd(...old, { type: 'object', properties: { version: { type: 'string' } } }));
    expect(await dryOwners(ns, ...all)).toEqual(components);

    // Without HCO's conversion webhook, v1beta1 must be the only version.
    const [real] = hasRealCrds ? realCrds('hyperconverged') : [];
    const versions = real?.spec.versions
      .filter(({ name }) => name === 'v1beta1')
      .map((version) => ({ ...version, storage: true }));
    await installHco(real ? { ...real, spec: { ...real.spec, versions } } : smallCrd(...old));
    const infra = 'HyperConverged/kubevirt-hyperconverged spec.infra.nodePlacement';
    expect(await dryOwners(ns, ...all)).toEqual({
      ...Object.fromEntries(virt.map((name) => [name, infra])),
      'virt-handler': 'HyperConverged/kubevirt-hyperconverged spec.workloads.nodePlacement',
      'hostpath-provisioner': components['hostpath-provisioner'],
    });
  });

  test.skipIf(!hasRealCrds)("Rook's resources (needs SPIRULA_CORPUS)", async () => {
    const ns = await fresh('rook');
    await installCrds(...realCrds('rook'));
    const pool = { replicated: { size: 3 } };
    const parts: [string, string, object, string][] = [
      ['mgr', 'CephCluster', {}, 'spec.placement.mgr'],
      ['rgw', 'CephObjectStore', { gateway: { port: 80 } }, 'spec.gateway.placement'],
      [
        'mds',
        'CephFilesystem',
        { metadataPool: pool, dataPools: [pool], metadataServer: { activeCount: 1 } },
        'spec.metadataServer.placement',
      ],
      ['nfs', 'CephNFS', { server: { active: 1 } }, 'spec.server.placement'],
      ['rbd-mirror', 'CephRBDMirror', { count: 1 }, 'spec.placement'],
      ['fs-mirror', 'CephFilesystemMirror', {}, 'spec.placement'],
      ['nvmeof', 'CephNVMeOFGateway', { image: 'gateway', group: 'g', instances: 1 }, 'spec.placement'],
      ['ceph-cosi-driver', 'CephCOSIDriver', {}, 'spec.placement'],
    ];
    const daemon = (name: string, pod = {}): object =>
      workload(ns, name, { ...idle, pod, metadata: { labels: { app: `rook-ceph-${name}`, part: 'rook' } } });
    await put(
      ...parts.flatMap(([name, kind, spec]) => [resource('ceph.rook.io/v1', kind, ns, spec), daemon(name)]),
      daemon('mon'),
    );
    const expected = {
      ...Object.fromEntries(parts.map(([name, kind, , path]) => [name, `${kind}/owner ${path}`])),
      mon: 'CephCluster/owner spec.placement.mon',
    };
    expect(await dryOwners(ns, '-l', 'part=rook')).toEqual(expected);

    await put(
      daemon('mon', { nodeSelector: { 'kubernetes.io/hostname': 'n1' } }),
      workload(ns, 'rook-ceph-operator', idle),
    );
    const { code, stdout } = await move(ns, 'rook', '--dry-run');
    expect(stdout).toMatch(/Deployment\/mon +Skipped .*cannot move/);
    expect(stdout).toMatch(/Deployment\/mgr +WouldMove +CephCluster/);
    expect(stdout).toMatch(/Deployment\/rook-ceph-operator +WouldMove +Deployment/);
    expect(code).toBe(0);
  });
});
