import { nooutFinalizer } from '@spirula/api';
import { cluster, metadata } from '@spirula/api/fixtures';
import type { Connections } from '@spirula/ceph-access';
import { cephOsd, osdMap } from '@spirula/ceph/fixtures';
import type { Context } from '@spirula/controller';
import { Kube, KubeError } from '@spirula/kube';
import { expect, test } from 'vitest';
import { Failsafe } from '../src/budget/failsafe.ts';
import { reconcileBudget } from '../src/budget/reconcile.ts';

/** Makes two passes over an OsdCluster that is deleted while osd.1 has Spirula's noout, and osd.2 a person's. */
async function writesOnDeletion(cephAnswers: boolean): Promise<string[]> {
  const writes: string[] = [];
  const deleted = {
    ...cluster(),
    metadata: metadata('main', { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [nooutFinalizer] }),
  };
  const record = { metadata: metadata('spirula-main-noout'), data: { u1: '{"id":1,"uuid":"u1"}' } as object };
  const send = async (method: string, path: string, body?: object): Promise<unknown> => {
    if (method !== 'GET') writes.push(JSON.stringify(body));
    if (path.includes('osdclusters')) return deleted;
    if (!path.includes('main-noout')) throw new KubeError(404, 'Not found');
    if (method === 'PATCH') record.data = {};
    return record;
  };
  const ceph = {
    osdMap: async () => osdMap({ osds: [1, 2].map((id) => cephOsd({ id, uuid: `u${id}`, noout: true })) }),
    setNoout: async (ids: number[], on: boolean) => void writes.push(`noout ${on} for ${ids.join()}`),
  };
  const to = (): Promise<unknown> =>
    cephAnswers ? Promise.resolve({ ceph }) : Promise.reject(new Error('Timed out.'));
  const context = { kube: new Kube({} as Kube['config'], { send }) } as Context;
  const key = { kind: 'budget', namespace: 'ns', name: 'main' } as const;
  for (const _ of [1, 2]) await reconcileBudget(context, { to } as unknown as Connections, new Failsafe(context), key);
  return writes;
}

test("a deleted OsdCluster goes once Spirula's own noout has been cleared", async () => {
  expect(await writesOnDeletion(true)).toEqual([
    'noout false for 1',
    expect.stringContaining('"u1":null'),
    expect.stringContaining('"finalizers":[]'),
  ]);
});

test('while Ceph does not answer it stays, and says why', async () => {
  const writes = (await writesOnDeletion(false)).join();
  expect(writes).toContain(`remove the finalizer ${nooutFinalizer}`);
  expect(writes).not.toContain('"finalizers"');
});
