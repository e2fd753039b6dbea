import { rookLabels } from '@spirula/api';
import { device, metadata, record } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { Claim, rookOsdOf, rooksKeyGeneration } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';
import { scopeFor } from '@spirula/osd-workloads/fixtures';
import { besideRook, onClaim, type RookChanges, rookOsd, stored, vault } from '@spirula/osd-workloads/rook-fixtures';
import { describe, expect, test } from 'vitest';
import { differencesOf } from '../src/admission/differences.ts';
import { recordFromRook } from '../src/from-rook.ts';
import { isReconciling } from '../src/rook-at-rest.ts';
import { misplacedLuksKey, overdueCephxKey } from '../src/rooks-keys.ts';
import { rookDeployment } from '../src/to-rook.ts';

const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
const claims = [
  Claim.schema.parse({
    metadata: metadata('s-data-1abcde', { labels: { [rookLabels.setIndex]: '1' } }),
    spec: { resources: {} },
    status: {},
  }),
];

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

test('an update must have rotated the keys before a release', () => {
  const rotating = { security: { cephx: { daemon: { keyRotationPolicy: 'KeyGeneration', keyGeneration: 3 } } } };
  const { settings } = besideRook(rotating);
  expect([2, 3].map((generation) => overdueCephxKey(settings, 3, generation)?.reason)).toEqual([
    'KeysDiffer',
    undefined,
  ]);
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
