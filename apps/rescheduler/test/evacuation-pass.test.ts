import { type Kind, NodeEvacuation } from '@spirula/api';
import { cluster, metadata } from '@spirula/api/fixtures';
import { type Blocklist, CephError } from '@spirula/ceph';
import { expect, test } from 'vitest';
import type { Rescheduler } from '../src/context.ts';
import { reconcileEvacuation } from '../src/evacuation/controller.ts';
import { node, pod } from './helpers.ts';

test('an image that times out while the connection is closed holds only its own pod', async () => {
  const volumeAttributes = { clusterID: 'ns', pool: 'rbd', staticVolume: 'true' };
  const csi = { driver: 'rbd.csi.ceph.com', volumeHandle: 'v', volumeAttributes };
  const spec = { cluster: 'main', node: 'n1', dryRun: true };
  const stored: Record<string, object> = {
    NodeEvacuation: NodeEvacuation.schema.parse({ metadata: metadata('evacuation'), spec }),
    OsdCluster: cluster(),
    PersistentVolumeClaim: { spec: { volumeName: 'v' } },
    PersistentVolume: { metadata: metadata('v'), spec: { accessModes: ['ReadWriteOnce'], csi } },
  };
  let status: unknown;
  const kube = {
    get: async ({ kind }: Kind): Promise<unknown> => stored[kind],
    list: async ({ kind }: Kind): Promise<unknown[]> => (kind === 'Node' ? [node('n1', { ready: 'Unknown' })] : []),
    listRaw: async (): Promise<object> => ({
      items: [pod('client', { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'v' } }] })],
    }),
    setStatus: async (_: Kind, __: unknown, fields: object): Promise<unknown> => (status = fields),
  };
  const connect = async (): Promise<object> => {
    let closed = false;
    const ceph = {
      async watchersOf(): Promise<never> {
        closed = true;
        throw new CephError('Listing the watchers', -110);
      },
      async blocklist(): Promise<Blocklist> {
        if (closed) throw new CephError('osd dump', -107);
        return { epoch: 1, entries: new Map() };
      },
      ownAddress: async (): Promise<undefined> => undefined,
    };
    return { ceph, monHost: '' };
  };

  const context = { kube, connections: { to: connect } } as unknown as Rescheduler;
  await reconcileEvacuation(context, { kind: 'evacuation', namespace: 'ns', name: 'evacuation' });
  expect(status).toMatchObject({
    phase: 'Previewed',
    holds: [{ pod: 'ns/client', why: expect.stringContaining('ETIMEDOUT') }],
  });
});
