import { osdsOf } from '../models/cluster.ts';
import { newDisk } from '../models/disks.ts';
import type { Stage } from '../stage.ts';

/** A cluster that a workflow begins in. Each is provisioned once, by the product, and then copied. */
export interface Site {
  /** The kernel's names of each node's disks. */
  nodes: Record<string, string[]>;
  storage: object;
  osds: number;
}

export const image = 'ceph:v20.2.4';
const plain = { name: 'n2' };
const everyDisk = { deviceFilter: '^sd' };
const claim = { spec: { volumeMode: 'Block', resources: { requests: { storage: '1Ti' } } } };
export const deviceSet = (count: number): object => ({
  name: 'set',
  count,
  portable: true,
  encrypted: true,
  volumeClaimTemplates: [claim],
});

export const sites = {
  /** Three copies have nowhere else to go. */
  three: { nodes: { n1: ['sda'], n2: ['sda'], n3: ['sda'] }, storage: { ...everyDisk, useAllNodes: true }, osds: 3 },
  four: {
    nodes: { n1: ['sda'], n2: ['sda'], n3: ['sda'], n4: ['sda'] },
    storage: {
      ...everyDisk,
      nodes: [{ name: 'n1', config: { encryptedDevice: 'true' } }, plain, { name: 'n3' }, { name: 'n4' }],
    },
    osds: 4,
  },
  shared: {
    nodes: { n1: ['sda', 'sdb', 'nvme0n1'], n2: ['sda'], n3: ['sda'], n4: ['sda'] },
    storage: {
      ...everyDisk,
      nodes: [
        { name: 'n1', config: { metadataDevice: 'nvme0n1', databaseSizeMB: '4096' } },
        plain,
        { name: 'n3' },
        { name: 'n4' },
      ],
    },
    osds: 5,
  },
  claims: {
    nodes: { n1: ['sda'], n2: ['sda'], n3: ['sda'] },
    storage: { ...everyDisk, useAllNodes: true, storageClassDeviceSets: [deviceSet(1)] },
    osds: 4,
  },
} satisfies Record<string, Site>;

export async function provision(stage: Stage, { nodes, storage, osds }: Site): Promise<void> {
  const { hardware, ceph } = stage.world;
  for (const [node, names] of Object.entries(nodes))
    await hardware.addMachine(
      node,
      names.map((name) => newDisk(`${node}-${name}`, name)),
      { pool: node === 'n1' ? 'small' : 'large' },
    );
  stage.create('configmaps', 'rook-ceph-mon-endpoints', { data: { data: 'a=192.0.2.1:3300' } });
  stage.create('secrets', 'rook-ceph-mon', { stringData: { 'ceph-secret': 'key' } });
  stage.create('cephclusters', 'rook', { spec: { cephVersion: { image } } });
  stage.create('osdclusters', 'main', {
    spec: { ceph: { rookCluster: 'rook' }, storage, policy: { autoReplace: 'Off' } },
  });
  await stage.until('the OSDs', () => osdsOf(ceph.state).filter(({ up }) => up).length === osds);
  ceph.createPool(8);
}
