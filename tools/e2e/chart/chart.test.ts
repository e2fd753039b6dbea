import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { allServices } from '@spirula/api';
import { chartTools, repository } from '@spirula/lab';
import { attempt, type RunResult } from '@spirula/runtime/exec';
import { beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';

const chart = join(repository, 'infra/chart');
const least = { image: 'registry.example/spirula:1' };
const everything = {
  ...least,
  storage: { className: 'local' },
  openShift: true,
  clusterNamespaces: ['one', 'two'],
  serviceDefaults: { replicas: 3, autoscaling: { enabled: true }, networkPolicy: { egress: [{ ports: [] }] } },
  nats: { replicas: 3 },
  monitoring: { prometheusOperator: true, dashboard: true, otlpEndpoint: 'http://collector:4318' },
};
let tools: string;

beforeAll(async () => {
  tools = await chartTools();
});

function helm(args: string[], values: object, namespace = 'spirula-system'): Promise<RunResult> {
  return attempt([join(tools, 'helm'), ...args, chart, '-n', namespace, '-f', '-'], {
    input: JSON.stringify(values),
    env: { KUBECONFIG: '/dev/null' },
  });
}

interface Rendered {
  kind: string;
  metadata: { name: string; namespace?: string; annotations?: Record<string, string> };
  spec?: { replicas?: number; template?: { spec: { serviceAccountName?: string; containers: object[] } } };
  rules?: { resources: string[]; verbs: string[] }[];
}

async function render(values: object): Promise<Rendered[]> {
  const { code, stdout, stderr } = await helm(['template', 'spirula'], { ...least, ...values });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return parseAllDocuments(stdout).map((document) => document.toJS() as Rendered);
}

const ofKind = (objects: Rendered[], kind: string): Record<string, Rendered> =>
  Object.fromEntries(objects.filter((one) => one.kind === kind).map((one) => [one.metadata.name, one]));

test.each([
  ['the least values', least],
  ['every option', everything],
])('helm lint passes with %s', async (_, values) => {
  const { code, stdout } = await helm(['lint', '--strict'], values);
  expect(stdout).toContain('0 chart(s) failed');
  expect(code).toBe(0);
});

test('each service has its own account, and no pod of the chart is privileged', async () => {
  const objects = await render({});
  const workloads = objects.filter(({ spec }) => spec?.template);
  expect(workloads).toHaveLength(12);
  for (const { spec } of workloads)
    expect(spec?.template?.spec).toMatchObject({
      securityContext: { runAsNonRoot: true },
      containers: [{ securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } } }],
    });
  const { 'spirula-nats': _, ...deployments } = ofKind(objects, 'Deployment');
  expect(Object.values(deployments).map(({ spec }) => spec?.template?.spec.serviceAccountName)).toEqual(
    Object.keys(deployments),
  );
});

test("a service's own values win over the defaults, also when they are 0 or false", async () => {
  const objects = await render({
    serviceDefaults: { replicas: 2 },
    services: { remover: { replicas: 0, image: 'other:2', budget: { enabled: false } } },
  });
  const deployments = ofKind(objects, 'Deployment');
  expect(deployments['spirula-remover']?.spec).toMatchObject({
    replicas: 0,
    template: { spec: { containers: [{ image: 'other:2' }] } },
  });
  expect(deployments['spirula-watcher']?.spec).toMatchObject({
    replicas: 2,
    template: { spec: { containers: [{ image: least.image }] } },
  });
  const budgets = Object.keys(ofKind(objects, 'PodDisruptionBudget'));
  expect(budgets).toContain('spirula-watcher');
  expect(budgets).not.toContain('spirula-remover');
});

test('with a repository, each service and the agent run their own image at their own version', async () => {
  const values = { image: '', imageRepository: 'registry.example/spirula', services: { audit: { image: 'other:2' } } };
  const text = JSON.stringify(await render(values));
  const own = [...allServices.filter((name) => name !== 'audit'), 'agent'].map((name) => {
    const { version } = JSON.parse(readFileSync(join(repository, 'apps', name, 'package.json'), 'utf8')) as {
      version: string;
    };
    return `registry.example/spirula/${name}:${version}`;
  });
  expect(new Set(text.match(/registry\.example[^"]*/g))).toEqual(new Set(own));
  expect(text).toContain('"other:2"');
});

test('a service that is tuned for speed loses the settings that save Node memory, and keeps those of glibc', async () => {
  const deployments = ofKind(await render({ services: { provisioner: { tuning: 'speed' } } }), 'Deployment');
  const settings = (name: string): string[] | null =>
    JSON.stringify(deployments[name]?.spec?.template).match(/--max-[\w=-]+|MALLOC_ARENA_MAX/g);
  expect(settings('spirula-provisioner')).toEqual(['--max-semi-space-size=16', 'MALLOC_ARENA_MAX']);
  expect(settings('spirula-remover')).toEqual(['--max-semi-space-size=2', '--max-opt=2', 'MALLOC_ARENA_MAX']);
});

test('the number of OSDs gives the requests, the limits and the tuning, unless a service has its own', async () => {
  const containerOf = async (name: string, values: object): Promise<unknown> =>
    ofKind(await render(values), 'Deployment')[`spirula-${name}`]?.spec?.template?.spec.containers;
  const small = { requests: { cpu: '50m', memory: '160Mi' } };
  expect(await containerOf('provisioner', {})).toEqual([expect.objectContaining({ resources: small })]);
  expect(await containerOf('provisioner', { osds: 10_000 })).toMatchObject([
    {
      command: expect.arrayContaining(['--max-semi-space-size=16']),
      resources: { requests: { cpu: '250m', memory: '510Mi' }, limits: { memory: '1276Mi' } },
    },
  ]);
  const own = { osds: 10_000, services: { remover: { resources: { requests: { memory: '4Gi' } } } } };
  expect(await containerOf('remover', own)).toEqual([
    expect.objectContaining({ resources: { requests: { cpu: '250m', memory: '4Gi' } } }),
  ]);
});

test('KEDA scales the eight workers, and only crypt-close to zero', async () => {
  const objects = await render(everything);
  const scaled = ofKind(objects, 'ScaledObject');
  expect(Object.keys(scaled)).toHaveLength(8);
  for (const [name, { spec }] of Object.entries(scaled)) {
    expect(spec).toMatchObject({ minReplicaCount: name === 'spirula-crypt-close' ? 0 : 1 });
    expect(ofKind(objects, 'Deployment')[name]?.spec).not.toHaveProperty('replicas');
  }
});

test('with your own NATS, the chart brings none', async () => {
  const objects = await render({ nats: { url: 'tls://nats.example:4222' } });
  expect(objects.filter(({ metadata }) => metadata.name.includes('nats'))).toEqual([]);
  expect(JSON.stringify(objects)).toContain('tls://nats.example:4222');
});

test('an uninstall keeps the CRDs', async () => {
  const objects = await render({});
  const kept = objects.filter(({ metadata }) => metadata.annotations?.['helm.sh/resource-policy'] === 'keep');
  expect(kept.map(({ metadata }) => metadata.name).toSorted()).toEqual(
    Object.keys(ofKind(objects, 'CustomResourceDefinition')).toSorted(),
  );
  expect(kept.length).toBeGreaterThan(1);
});

test('the output is the same each time, and has no Secret', async () => {
  const objects = await render(everything);
  expect(await render(everything)).toEqual(objects);
  expect(ofKind(objects, 'Secret')).toEqual({});
});

test('the credentials service is given only the Secrets that the user does not bring, and is absent if none is left', async () => {
  const own = { nats: { usersSecret: 'a', tlsSecret: 'b' }, admissionWebhook: { tlsSecret: 'c', ca: 'PEM' } };
  expect(ofKind(await render(own), 'Role')['spirula-credentials']?.rules?.[0]).toMatchObject({
    resourceNames: ['spirula-audit-key'],
  });
  const workloads = ofKind(await render({ ...own, audit: { keySecret: 'd' } }), 'Deployment');
  expect(workloads).not.toHaveProperty('spirula-credentials');
});

test('by default a single NATS server is tied to no node, and three have volumes only if a class is named', async () => {
  const storage = { className: 'local' };
  const nats = async (values: object): Promise<string[]> =>
    (await render(values))
      .filter(({ metadata, spec }) => metadata.name === 'spirula-nats' && spec?.template)
      .flatMap(({ kind, spec = {} }) => [kind, ...('volumeClaimTemplates' in spec ? ['claims'] : [])]);
  expect(await nats({ storage })).toEqual(['Deployment']);
  expect(await nats({ storage, nats: { volumes: true } })).toEqual(['StatefulSet', 'claims']);
  expect(await nats({ storage, nats: { volumes: false, replicas: 3 } })).toEqual(['StatefulSet']);
  expect(await nats({ nats: { replicas: 3 } })).toEqual(['StatefulSet']);
  expect(await nats({ storage, nats: { replicas: 3 } })).toEqual(['StatefulSet', 'claims']);
});

test('where OpenShift is found, the ids are left to it, and only the pods beside Ceph get constraints of their own', async () => {
  const { stdout } = await helm(['template', 'spirula', '--api-versions=security.openshift.io/v1'], least);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS() as Rendered);
  expect(JSON.stringify(objects.filter(({ spec }) => spec?.template))).not.toMatch(/runAsUser|fsGroup/);
  expect(ofKind(objects, 'SecurityContextConstraints')['spirula-disks']).toMatchObject({
    users: ['spirula-agent', 'rook-ceph-osd', 'default'].map((name) => `system:serviceaccount:rook-ceph:${name}`),
  });
  expect(ofKind(await render({}), 'SecurityContextConstraints')).toEqual({});
});

test('no service may read Secrets or create pods throughout the cluster', async () => {
  const rules = Object.values(ofKind(await render({}), 'ClusterRole')).flatMap((role) => role.rules ?? []);
  const granted = rules.flatMap(({ verbs, resources }) =>
    verbs.flatMap((verb) => resources.map((of) => `${verb} ${of}`)),
  );
  expect(granted).toContain('watch nodes');
  expect(granted.filter((one) => /secrets|\*|^create (pods|jobs|deployments|daemonsets)$/.test(one))).toEqual([]);
});

test.each([
  ['no image', { image: '' }, 'Set image'],
  ['a misspelt key', { services: { remover: { replica: 2 } } }, 'replica'],
  ['an unknown service', { services: { destroyer: {} } }, 'destroyer'],
  ['more OSDs than are supported', { osds: 12_001 }, '/osds'],
  ['two NATS servers', { nats: { replicas: 2 } }, '/nats/replicas'],
  [
    'a remover that scales to zero',
    { services: { remover: { autoscaling: { enabled: true, minReplicas: 0 } } } },
    'only crypt-close',
  ],
  ["Ceph's namespace", { clusterNamespaces: ['spirula-system'] }, 'a namespace of its own'],
])('%s is refused', async (_, values, cause) => {
  const { code, stderr } = await helm(['template', 'spirula'], { ...least, ...values });
  expect(stderr).toContain(cause);
  expect(code).toBe(1);
});

test('actionlint passes the workflows', async () => {
  const { code, stdout, stderr } = await attempt([join(tools, 'actionlint'), '-verbose'], { cwd: repository });
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
  expect(stderr).toContain('Found 0 errors in 2 files');
});
