import { annotations, type OsdRecord, rookLabels } from '@spirula/api';
import { metadata, operation, record } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { Deployment, osdJob, ServiceAccount } from '@spirula/kube';
import { podAccessOf, type Scope } from '@spirula/osd-workloads';
import { cephOsd, mapOf, scopeFor } from '@spirula/osd-workloads/fixtures';
import { besideRook, deployed, onClaim, type RookChanges, rookOsd, vault } from '@spirula/osd-workloads/rook-fixtures';
import { rooksTurn } from '@spirula/waves';
import { describe, expect, test } from 'vitest';
import { candidatesOf } from '../src/update/candidates.ts';
import { keysLeftOut } from '../src/update/next-wave.ts';

const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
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
