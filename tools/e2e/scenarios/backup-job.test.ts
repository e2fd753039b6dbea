import { apply, loadBackupImage, s3, startS3, until } from '@spirula/lab';
import { run } from '@spirula/runtime/exec';
import { expect, test } from 'vitest';
import { addHeavyPlainOsds, osdNodesOf, provision } from '../src/baseline.ts';
import { addClaim, addPoolKey, change, checksumOf, createRbdPool, filling, MiB } from '../src/images.ts';
import { fetchFrom, serviceOf, servicePods } from '../src/pods.ts';
import { kubectl, must, namespace } from '../src/world.ts';

interface Rendered {
  kind: string;
  metadata: { name: string };
  spec: { caps: { mon: string; osd: string } };
}

test("the stack's CronJob backs a claim up from a pod, and the watcher reports its age", async () => {
  await addHeavyPlainOsds();
  const [image] = await Promise.all([loadBackupImage(), provision({ nodes: osdNodesOf.chart }), startS3()]);
  const env = { RESTIC_PASSWORD: 'nightly', ...s3.keys };
  const repository = `s3:${s3.url}/backups/job`;
  const parts = [
    {
      kind: 'Cluster',
      name: namespace,
      image: 'unused:1',
      osds: { storage: { useAllNodes: true, useAllDevices: true } },
    },
    { kind: 'ReplicatedPool', cluster: namespace, name: 'block' },
    { kind: 'Backup', cluster: namespace, pools: ['block'], repository, secretName: 'offsite', image },
  ];
  const rendered = await run(['spirula', 'stack', 'render', '-', '-o', 'json'], { input: JSON.stringify(parts) });
  const own = (JSON.parse(rendered) as { items: Rendered[] }).items.filter(({ metadata }) =>
    metadata.name.startsWith('spirula-backup'),
  );

  // What Rook and Ceph-CSI would make of the pool, the CephClient and a claim.
  await createRbdPool('block');
  const client = must(
    own.find(({ kind }) => kind === 'CephClient'),
    'CephClient',
  );
  await addPoolKey(`rook-ceph-client-${client.metadata.name}`, client.metadata.name, client.spec.caps);
  const volume = await addClaim('db', 'block', 16 * MiB);
  await apply(...own.filter((object) => object !== client), {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'offsite', namespace },
    stringData: env,
  });

  for (const [job, bytes, said] of [
    ['first', 12 * MiB, 'from the whole image'],
    ['second', 4 * MiB, 'of changes'],
  ] as const) {
    await change(volume, filling(bytes));
    await kubectl('create', 'job', job, '--from=cronjob/spirula-backup');
    const state = (): Promise<string> => kubectl('get', 'job', job, '-o', 'jsonpath={.status.conditions[*].type}');
    const ended = await until(`the ${job} Job`, async () => /Complete|Failed/.exec(await state())?.[0], {
      timeoutMs: 300_000,
    });
    const log = await kubectl('logs', `job/${job}`);
    expect({ ended, log }).toEqual({ ended: 'Complete', log: expect.stringContaining(said) });
  }
  await run(['spirula', 'backup', 'restore', 'default/db', '--to-image', 'block/restored', '-r', repository], { env });
  expect(await checksumOf('block/restored')).toBe(await checksumOf(volume));
  expect(await kubectl('get', 'events', '-n', 'default')).toContain('SuccessfulBackup');

  const watcher = must(
    (await servicePods()).find((pod) => serviceOf(pod) === 'watcher'),
    'watcher',
  );
  const age = /^spirula_backup_age_seconds\{.*name="db".*\} (\S+)$/m.exec(
    await fetchFrom(watcher.metadata.name, 8080, '/metrics'),
  );
  expect(Number(age?.[1])).toBeLessThan(600);
});
