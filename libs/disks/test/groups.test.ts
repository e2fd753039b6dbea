import { osdNode, record } from '@spirula/api/fixtures';
import { readSettings } from '@spirula/storage-spec';
import { expect, test } from 'vitest';
import { droppedNodes, entryFor, type Host } from '../src/index.ts';

const hostWith = (name: string, labels = {}): Host => ({ name, labels, ready: true, cordoned: false, taints: [] });
const nodeGroups = [
  { name: 'fast', nodeSelector: { disks: 'nvme', dense: true }, deviceFilter: '^nvme', config: { osdsPerDevice: '2' } },
  { name: 'other', nodeSelector: { disks: 'nvme' }, useAllDevices: true },
];
const settings = readSettings({
  storage: { config: { encryptedDevice: 'true' }, nodes: [{ name: 'listed', deviceFilter: 'x' }], nodeGroups },
});

test('a node follows its own entry, or else the first group whose labels it has', () => {
  const labels = { disks: 'nvme', dense: 'true' };
  const hosts = [hostWith('listed', labels), hostWith('a', labels), hostWith('b', { disks: 'nvme' }), hostWith('c')];
  expect(hosts.map((host) => entryFor(settings, host)?.name)).toEqual(['listed', 'fast', 'other', undefined]);
  expect(entryFor(settings, hostWith('a', labels))?.selection.config).toEqual({
    encryptedDevice: true,
    osdsPerDevice: 2,
  });
});

test('a node that has lost its label is not proposed for removal', () => {
  const node = osdNode({ osds: [{ ...record(), state: 'Up', in: true }] });
  expect(droppedNodes(settings, [hostWith('listed'), hostWith(node.spec.node)], [node])).toEqual([]);
});

test('a group without labels is an error, and not every node', () => {
  expect(readSettings({ storage: { nodeGroups: [{ useAllDevices: true }] } }).errors).toMatchObject([
    { path: 'spec.storage.nodeGroups[0].nodeSelector' },
  ]);
});
