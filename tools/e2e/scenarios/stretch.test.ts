import { randomBytes } from 'node:crypto';
import { apiVersion } from '@spirula/api';
import {
  apply,
  applyCephCluster,
  deploy,
  installRookOperator,
  labNamespace as namespace,
  onControlNodeOnly,
  plugDisk,
  rookCluster,
  until,
} from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';

// A CephCluster cannot become a stretch cluster later, so this scenario makes its own.

const zones = { n1: 'east', n2: 'west', n3: 'middle' };

test(
  "a new stretch cluster whose OSDs are all Spirula's enters stretch mode, and its PGs are clean",
  { timeout: 1_800_000 },
  async () => {
    for (const [node, zone] of Object.entries(zones))
      await run(['kubectl', 'label', 'node', node, `topology.kubernetes.io/zone=${zone}`]);
    for (const node of ['n1', 'n1', 'n2', 'n2']) await plugDisk(node, randomBytes(4).toString('hex'));
    await installRookOperator({ asPod: false });
    await deploy();
    const stretchCluster = {
      subFailureDomain: 'osd',
      zones: Object.values(zones).map((name) => ({ name, arbiter: name === 'middle' })),
    };
    await applyCephCluster({ mon: { count: 3, stretchCluster }, placement: { mgr: onControlNodeOnly } });
    await apply(
      {
        apiVersion: 'ceph.rook.io/v1',
        kind: 'CephBlockPool',
        metadata: { name: 'builtin-mgr', namespace },
        spec: {
          name: '.mgr',
          failureDomain: 'zone',
          replicated: { size: 4, replicasPerFailureDomain: 2, subFailureDomain: 'osd' },
        },
      },
      {
        apiVersion,
        kind: 'OsdCluster',
        metadata: { name: 'main', namespace },
        spec: { ceph: { rookCluster }, storage: { useAllDevices: true, nodes: [{ name: 'n1' }, { name: 'n2' }] } },
      },
    );
    await until(
      'stretch mode',
      async () =>
        (await run(['kubectl', 'get', 'events', '--field-selector=reason=StretchModeEntered', '-o=name'])) !== '',
      { timeoutMs: 900_000, everyMs: 3000 },
    );
    const tiebreaker = await run([
      'kubectl',
      'get',
      'deployments',
      '--selector=zone=middle',
      '-o=jsonpath={.items[0].metadata.labels.mon}',
    ]);
    expect(JSON.parse(await run(['ceph', 'mon', 'dump', '--format=json']))).toMatchObject({
      stretch_mode: true,
      tiebreaker_mon: tiebreaker,
    });
    await run(['kubectl', 'wait', '--for=condition=Ready', 'osdcluster/main', '--timeout=5m']);
    expect(await run(['ceph', 'osd', 'pool', 'get', '.mgr', 'crush_rule'])).toContain('default_stretch_cluster_rule');
    await expect.poll(() => run(['ceph', 'pg', 'stat']), { timeout: 300_000 }).toMatch(/^(\d+) pgs: \1 active\+clean;/);

    // Rook v1.20.6 sets the election strategy in every reconcile, which Ceph refuses in stretch mode. Later releases do not.
    await expect
      .poll(() => run(['kubectl', 'get', 'cephcluster', rookCluster, '-o=jsonpath={.status.message}']), {
        timeout: 600_000,
      })
      .toMatch(/Cluster created successfully|failed to enable stretch cluster election strategy/);
  },
);
