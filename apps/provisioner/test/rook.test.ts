import { annotations, type OsdRecord, rookLabels } from '@spirula/api';
import { device, metadata, operation, record } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { Claim, Deployment, NetworkPolicy, osdJob, rookOsdOf, ServiceAccount } from '@spirula/kube';
import { describe, expect, test } from 'vitest';
import { differencesOf } from '../src/handover/differences.ts';
import { recordFromRook, rooksKeyGeneration } from '../src/handover/from-rook.ts';
import { misplacedLuksKey, overdueCephxKey } from '../src/handover/rooks-keys.ts';
import { rookDeployment } from '../src/handover/to-rook.ts';
import { osdDeployment } from '../src/manifests/osd.ts';
import { companionsOf } from '../src/network-policies.ts';
import { podAccessOf } from '../src/pod-access.ts';
import { isReconciling, rooksTurn } from '../src/rook-at-rest.ts';
import type { Scope } from '../src/scope.ts';
import { candidatesOf } from '../src/update/candidates.ts';
import { keysLeftOut } from '../src/update/decide.ts';
import { cephOsd, mapOf, scopeFor } from './helpers.ts';
import { besideRook, onClaim, type RookChanges, rookOsd, vault } from './rook-fixtures.ts';

const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
const claims = [
  Claim.schema.parse({
    metadata: metadata('s-data-1abcde', { labels: { [rookLabels.setIndex]: '1' } }),
    spec: { resources: {} },
    status: {},
  }),
];
const stored = (manifest: { metadata: object }): Deployment =>
  Deployment.schema.parse(
    JSON.parse(JSON.stringify({ ...manifest, metadata: { ...metadata('d'), ...manifest.metadata }, status: {} })),
  );
const deployed = (scope: Scope, osd = record(), keyGeneration?: number): Deployment =>
  stored(osdDeployment(scope, osd, { replicas: 1, override: 'o', keyGeneration }));

describe('adopting', () => {
  const causes = (changes: RookChanges, scope = besideRook({})): string[] => {
    const rook = rookOsd(changes);
    return differencesOf(rook, scope.settings, recordFromRook(rook, 'fsid', host, claims) ?? record()).map(
      ({ cause, fix }) => `${cause}. ${fix}`,
    );
  };
  const inVault = { labels: onClaim, env: { ROOK_CV_MODE: 'raw' }, initContainers: ['encryption-kms-get-kek'] };
  const multus = { network: { provider: 'multus', selectors: { public: 'front', cluster: 'nets/back' } } };
  const attached = {
    annotations: {
      'k8s.v1.cni.cncf.io/networks': '[{"name":"front","namespace":"ns"},{"name":"back","namespace":"nets"}]',
    },
  };
  const requesting = { resources: { requests: { memory: '4Gi' } } };

  test('an OSD whose keys Rook has rotated is taken as it is, with their generation', () => {
    const { disk: _, ...kept } = record();
    expect(recordFromRook(rookOsd(), 'fsid', host, [])).toEqual(kept);
    expect([causes({}), rooksKeyGeneration(rookOsd().deployment)]).toEqual([[], 2]);
  });

  test.each<[string, RookChanges, Scope]>([
    ['a key in Vault', inVault, besideRook({ security: { kms: vault } })],
    ['Multus networks', attached, besideRook(multus)],
    ['LVM on a claim', { labels: onClaim }, besideRook({})],
    [
      'a request that the OsdCluster has as a limit',
      requesting,
      besideRook({}, {}, { resources: { osd: { limits: { memory: '8Gi' } } } }),
    ],
  ])('so is one with %s', (_, changes, scope) => {
    expect(causes(changes, scope)).toEqual([]);
  });

  test.each<[RookChanges, Scope, RegExp]>([
    [{ hostNetwork: true }, besideRook({}), /on the host network.*provider to host/],
    [attached, besideRook({}), /Multus networks are ns\/front, nets\/back, not none.*spec.network/],
    [{ args: ['--public_addr=192.0.2.1'] }, besideRook({}), /runs with --public-addr=192.0.2.1.*multi-cluster/],
    [requesting, besideRook({}), /lose its requests.memory.*spirula import/],
    [
      inVault,
      besideRook({ security: { kms: { connectionDetails: { KMS_PROVIDER: 'kmip' } } } }),
      /kmip.*Leave it with Rook/,
    ],
  ])('one with %j is refused, with what to do', (changes, scope, why) => {
    expect(causes(changes, scope)).toEqual([expect.stringMatching(why)]);
  });

  test('a key in Vault keeps its name, and a volume on a claim its path', () => {
    expect(recordFromRook(rookOsd(inVault), 'fsid', host, claims)?.vaultKey).toBe(
      'rook-ceph-osd-encryption-key-s-data-1abcde',
    );
    const onLvm = recordFromRook(rookOsd({ labels: onClaim }), 'fsid', host, claims) ?? record();
    expect(rookOsdOf(stored(rookDeployment(scopeFor(), onLvm, 'o', []))).env).toMatchObject({
      ROOK_BLOCK_PATH: '/dev/ceph-1234/osd-block-old',
      ROOK_LV_BACKED_PV: 'false',
    });
  });

  test.each<[string, object, RookChanges, boolean]>([
    ['a change that Rook has not finished with', { observedGeneration: 3, phase: 'Ready' }, {}, true],
    ['a reconcile after its restart', { observedGeneration: 4, phase: 'Progressing' }, {}, true],
    ['one that has ended', { observedGeneration: 4, phase: 'Ready' }, {}, false],
    [
      'one that fails on a device set that has left the spec',
      { observedGeneration: 3, phase: 'Progressing' },
      { labels: onClaim },
      false,
    ],
  ])('%s is waited for: $3', (_, status, changes, waits) => {
    expect(isReconciling(besideRook({}, status), [rookOsd(changes)])).toBe(waits);
  });
});

describe('an update beside Rook', () => {
  const spec = { cephVersion: { image: 'ceph' }, storage: { nodes: [{ name: 'n1' }] } };
  const rotating = { security: { cephx: { daemon: { keyRotationPolicy: 'KeyGeneration', keyGeneration: 3 } } } };
  const newImage = { cephVersion: { image: 'ceph:2' } };
  const failed = {
    observedGeneration: 3,
    phase: 'Progressing',
    conditions: [{ type: 'Progressing', status: 'False' }],
  };
  const atWork = { ...failed, conditions: [{ type: 'Progressing', status: 'True' }] };

  test.each<[string, object, object, RookChanges[], boolean]>([
    ['a reconcile', {}, atWork, [{}], true],
    ['one that has failed with nothing left to restart', {}, failed, [{}], false],
    ['one that has failed with an image to roll out', newImage, failed, [{}], true],
    ['the same, though a device set awaits adoption', newImage, failed, [{}, { labels: onClaim }], true],
    ['keys that Rook is rotating', rotating, { ...failed, cephx: { mgr: { keyGeneration: 3 } } }, [{}], true],
    ['keys that Rook refuses to rotate', rotating, { ...failed, cephx: { mgr: { keyGeneration: 2 } } }, [{}], false],
    ['an OSD that has left its spec', newImage, atWork, [{ labels: onClaim }], false],
    ['a fenced OSD', newImage, atWork, [{ labels: { [rookLabels.fence]: 'spirula' } }], false],
    ['an OSD that a finished reconcile has skipped', newImage, { observedGeneration: 4, phase: 'Ready' }, [{}], false],
  ])('waits for %s: $4', (_, change, status, osds, waits) => {
    expect(rooksTurn(besideRook({ ...spec, ...change }, status), osds.map(rookOsd)) !== undefined).toBe(waits);
  });

  test('does not call a rotation done while an OSD that has left the spec keeps its keys', () => {
    const snapshots = {
      deployments: [deployed(scopeFor(), record(), 2)],
      pods: [],
      hosts: [host],
      rooks: new Set<string>(),
      map: mapOf(cephOsd()),
    };
    const osds = candidatesOf(besideRook({}, {}, { ...rotating, storage: { nodes: [{ name: 'n2' }] } }), snapshots);
    expect([keysLeftOut(osds, 2), keysLeftOut(osds, 3)?.message]).toEqual([
      undefined,
      expect.stringMatching(/osd.3 is not in.*generation 3/),
    ]);
  });

  test('must have rotated the keys before a release', () => {
    const { settings } = besideRook(rotating);
    expect([2, 3].map((generation) => overdueCephxKey(settings, 3, generation)?.reason)).toEqual([
      'KeysDiffer',
      undefined,
    ]);
  });
});

const elsewhere = { ...vault, connectionDetails: { ...vault.connectionDetails, VAULT_BACKEND_PATH: 'other' } };
test.each<[string, object, object | undefined, string | undefined, RegExp | undefined]>([
  ['in a Secret for both', {}, undefined, undefined, undefined],
  ["in Rook's Vault", vault, undefined, 'k', undefined],
  [
    'in a Vault that only Spirula knows',
    {},
    vault,
    'k',
    /in Vault at https:..vault:8200.rook, and Rook would look in a Secret/,
  ],
  ['in a Secret though Rook has a Vault', vault, {}, undefined, /in a Secret, and Rook would look in Vault/],
  ['under another path', vault, elsewhere, 'k', /8200.other, and Rook would look in Vault at https:..vault:8200.rook/],
])('a release checks that Rook will find a LUKS key that is %s', (_, rooks, own, vaultKey, why) => {
  const { settings } = besideRook({ security: { kms: rooks } }, {}, own && { security: { kms: own } });
  const refusal = misplacedLuksKey(settings, [record({ claims: { data: 'c' }, vaultKey })]);
  expect(refusal?.message ?? 'accepted').toMatch(why ?? /^accepted$/);
});

test('a released OSD names its logical volume by its group, though udev has no link for it', () => {
  const volume = device('dm-0', {
    type: 'lvm',
    path: '/dev/mapper/ceph--old-osd--block--old',
    parents: ['sdb'],
    links: [],
  });
  const released = stored(rookDeployment(scopeFor(), record(), 'o', [device('sdb'), volume], 3));
  expect([rookOsdOf(released).env.ROOK_BLOCK_PATH, rooksKeyGeneration(released)]).toEqual([
    '/dev/ceph-old/osd-block-old',
    3,
  ]);
});

describe("an OSD's pod beside Rook", () => {
  const logCollector = { enabled: true, periodicity: '1h', maxLogSize: '500M' };

  test('has its probes, log rotation, request and variables, and a Job made from it has no probes', () => {
    const healthCheck = {
      livenessProbe: { osd: { probe: { timeoutSeconds: 30 } }, mon: { disabled: true } },
      startupProbe: { osd: { disabled: true } },
    };
    const deployment = deployed(besideRook({ healthCheck, logCollector }));
    const [osd, sidecar] = deployment.spec.template.spec.containers;
    expect(osd).toMatchObject({
      livenessProbe: { timeoutSeconds: 30, initialDelaySeconds: 10 },
      envFrom: [{ configMapRef: { name: 'rook-ceph-osd-env-override' } }],
    });
    expect(osd).not.toHaveProperty('startupProbe');
    expect(osd.env).toContainEqual(expect.objectContaining({ name: 'POD_MEMORY_REQUEST' }));
    expect(JSON.stringify(sidecar)).toMatch(/ceph-osd.3.log \{\\nhourly\\nmaxsize 500000000/);
    const job = osdJob(operation(), deployment, {
      name: 'j',
      app: 'a',
      container: { name: 'c', command: [] },
      withClaims: false,
    });
    expect(JSON.stringify(job)).not.toMatch(/Probe|log-collector/);
  });

  test("has Rook's account, and the pull secrets of both images", () => {
    const account = (name: string, ...secrets: string[]): ServiceAccount =>
      ServiceAccount.schema.parse({
        metadata: metadata(name),
        imagePullSecrets: secrets.map((secret) => ({ name: secret })),
      });
    const others = [account('spirula-agent', 'own'), account('unrelated', 'other')];
    expect(podAccessOf(others)).toEqual({});
    const podAccess = podAccessOf([...others, account('rook-ceph-osd', 'mirror')]);
    expect(deployed({ ...scopeFor(), podAccess }).spec.template.spec).toMatchObject({
      serviceAccountName: 'rook-ceph-osd',
      imagePullSecrets: [{ name: 'mirror' }, { name: 'own' }],
      automountServiceAccountToken: false,
    });
  });

  test('gets a key in Vault from Vault, and mounts no Secret that holds one', () => {
    const osd = record({ mode: 'raw', deviceSet: 's', claims: { data: 'c' }, vaultKey: 'k' });
    const text = JSON.stringify(deployed(besideRook({ security: { kms: vault } }), osd));
    expect(text).toMatch(/SPIRULA_VAULT.*vault:8200.*"name":"token".*"name":"ca"/);
    expect(text).not.toContain('spirula-luks');
  });

  const changes = (scope: Scope, deployment: Deployment): string[] | undefined =>
    candidatesOf(
      { ...scope, wantedImage: scope.settings.image },
      { deployments: [deployment], pods: [], hosts: [host], rooks: new Set(), map: mapOf(cephOsd()) },
    )[0]?.changes;

  test('from a release that had no log collector restarts only if Rook logs to files', () => {
    const old = deployed(scopeFor());
    const {
      logCollector: _,
      healthCheck: __,
      ...settingsHashes
    } = JSON.parse(old.metadata.annotations[annotations.settings] ?? '') as Record<string, string>;
    const stamped = (): Deployment => ({
      ...old,
      metadata: {
        ...old.metadata,
        annotations: { ...old.metadata.annotations, [annotations.settings]: JSON.stringify(settingsHashes) },
      },
    });
    expect([changes(besideRook({}), stamped()), changes(besideRook({ logCollector }), stamped())]).toEqual([
      [],
      ['logCollector'],
    ]);
  });

  const cephx = { daemon: { keyRotationPolicy: 'KeyGeneration', keyGeneration: 3 } };
  const rotatedTo = (keyGeneration: number): object => ({ cephx: { mgr: { keyGeneration } } });
  test.each<[string, Scope, number | undefined, string[]]>([
    ['once Rook has rotated its own', besideRook({ security: { cephx } }, rotatedTo(3)), 2, ['cephx keys']],
    ['if their generation is unknown', besideRook({ security: { cephx } }, rotatedTo(3)), undefined, ['cephx keys']],
    ['not before Rook has', besideRook({ security: { cephx } }, rotatedTo(2)), 2, []],
    ['not twice', besideRook({ security: { cephx } }, rotatedTo(3)), 3, []],
    [
      'not under the policy Disabled',
      besideRook({ security: { cephx: { daemon: { keyGeneration: 3 } } } }, rotatedTo(3)),
      1,
      [],
    ],
    ['at once if the OsdCluster itself asks', besideRook({}, {}, { security: { cephx } }), 1, ['cephx keys']],
    ['only after a new image', besideRook({}, {}, { security: { cephx }, image: 'ceph:2' }), 1, ['image']],
  ])('gets new cephx keys: %s', (_, scope, generation, expected) => {
    expect(changes(scope, deployed(scopeFor(), record(), generation))).toEqual(expected);
  });

  test('leaves a silent node soon if it is portable, which is no reason to restart it', () => {
    const portable: OsdRecord = record({ node: undefined, hostname: undefined, deviceSet: 's', claims: { data: 'c' } });
    const { metadata: own, spec } = deployed(scopeFor(), portable);
    expect(spec.template.spec.tolerations).toMatchObject([{ tolerationSeconds: 5 }]);
    const placementOf = (notes: Record<string, string>): unknown =>
      (JSON.parse(notes[annotations.settings] ?? '') as { placement: string }).placement;
    expect(placementOf(own.annotations)).toBe(placementOf(deployed(scopeFor()).metadata.annotations));
  });
});

describe('network policies', () => {
  const policy = (name: string, spec: object): NetworkPolicy =>
    NetworkPolicy.schema.parse({ metadata: metadata(name), spec: { policyTypes: ['Egress'], ...spec } });
  const app = (name: string): object => ({ podSelector: { matchLabels: { app: name } } });
  const mds = policy('mds', {
    ...app('rook-ceph-mds'),
    egress: [{ to: [app('rook-ceph-osd')], ports: [{ port: 6800 }] }],
  });
  const osd = policy('osd', { ...app('rook-ceph-osd'), egress: [{}] });
  const both = {
    podSelector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['rook-ceph-osd', 'spirula-osd'] }] },
  };

  test("what may reach Rook's OSDs may reach Spirula's, on the same ports", () => {
    expect(companionsOf([mds, policy('mon', { ...app('rook-ceph-mon'), egress: [{}] })])).toMatchObject([
      {
        metadata: { name: 'spirula-egress.mds' },
        spec: { ...app('rook-ceph-mds'), egress: [{ to: [both], ports: [{ port: 6800 }] }] },
      },
    ]);
  });

  test("Spirula's OSDs are selected only where every pod is cut off already", () => {
    expect(companionsOf([osd])).toEqual([]);
    expect(companionsOf([osd, policy('deny', { podSelector: {} })])).toMatchObject([
      { spec: { ...both, egress: [{}] } },
    ]);
  });
});
