import { device, osdNode, record } from '@spirula/api/fixtures';
import type { Host } from '@spirula/disks';
import { scopeFor } from '@spirula/osd-workloads/fixtures';
import { expect, test } from 'vitest';
import { ranIn } from '../src/lost-osds.ts';
import { recovered } from '../src/node/recovery.ts';

const host: Host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };

const boot = {
  id: 3,
  version: undefined,
  hostname: 'n1',
  pod: 'spirula-main-osd-3-abc-x',
  namespace: 'ns',
  container: undefined,
};

test("after a disaster, only what last ran in this cluster's own pods is its own", () => {
  const others = [
    { pod: 'rook-ceph-osd-3-abc-x' },
    { pod: 'spirula-side-osd-3-abc-x' },
    { pod: undefined },
    { namespace: 'other' },
  ];
  expect([{}, ...others].map((change) => ranIn(scopeFor(), { ...boot, ...change }))).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
});

test('it is found by its label, and the blank disks beside it are set aside', () => {
  const { id, uuid, fsid, location, deviceClass, mode, encrypted, disk } = record();
  const node = osdNode({ inventory: [device('sdb', { signature: 'LVM2_member' }), device('sdc')] });
  const lost = [{ id, uuid, fsid, location, deviceClass, boot }];
  const found = { uuid, mode, encrypted, disk };
  expect(recovered(scopeFor(), node, host, lost, [found])).toMatchObject({
    osds: [record()],
    retired: [{ id: 'wwn:sdc', forgotten: true }],
  });
  expect(
    recovered(scopeFor(), node, host, lost, [{ ...found, unsupported: 'two disks have its label' }]),
  ).toBeUndefined();
});
