import {
  annotations,
  type Device,
  type Failure,
  type LocalVolume,
  type NodeOsd,
  type OsdNode,
  type Prepare,
  type PrepareItem,
} from '@spirula/api';
import { device, GiB, now, osdNode, record } from '@spirula/api/fixtures';
import { nodePrepareJob } from '@spirula/osd-workloads';
import { cephOsd, deploymentFor, job, mapOf, scopeFor } from '@spirula/osd-workloads/fixtures';
import { describe, expect, test } from 'vitest';
import { decideNode } from '../src/node/decide.ts';
import type { NodeFacts, NodeStep } from '../src/node/facts.ts';
import { recordsOf } from '../src/node/osd-records.ts';
import type { OsdFacts } from '../src/running.ts';

function stepFor(status: OsdNode['status'], more: Partial<NodeFacts> = {}): NodeStep {
  const { osds = [] } = more;
  let count = 0;
  return decideNode({
    now,
    scope: scopeFor(),
    node: osdNode({ inventory: [device('sdc')], ...status }),
    host: { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] },
    map: mapOf(...osds.flatMap(({ ceph }) => ceph ?? [])),
    osds,
    job: { state: 'Absent' },
    volumes: { local: [], attached: [] },
    copies: [],
    newUuid: () => `uuid-${++count}`,
    ...more,
  });
}

const itemsOf = (step: NodeStep): PrepareItem[] | undefined =>
  step.kind === 'record' ? step.fields.prepare?.items : undefined;
const running: OsdFacts = { record: record(), ceph: cephOsd(), deployment: deploymentFor(record()) };
const destroyed = cephOsd({ uuid: '0', destroyed: true, up: false });
const vacant: OsdFacts = {
  record: record(),
  ceph: destroyed,
  heldBy: 'op',
  deployment: deploymentFor(record(), 0, { [annotations.readyForSwap]: 'true' }),
};

function prepare(state: PrepareItem['state']): Prepare {
  const item = {
    disk: device('sdc'),
    mode: 'raw' as const,
    encrypted: false,
    location: 'root=default',
    osds: [{ uuid: 'try' }],
    state,
  };
  return { job: 'job', fsid: 'fsid', generation: 1, startedAt: now.toISOString(), undo: [], items: [item] };
}

function failure(more: Partial<Failure> = {}): Failure {
  return {
    disk: device('sdc'),
    kind: 'Failed',
    message: 'EIO',
    at: new Date(0).toISOString(),
    count: 1,
    dirty: true,
    osds: [{ uuid: 'try' }],
    ...more,
  };
}

describe("a disk that may be a workload's volume", () => {
  const fresh = device('sdc', { transport: undefined, probedAt: now.toISOString() });
  const attaching = { local: [], attached: [{ name: 'pv', aliases: [], attachingSince: now.toISOString() }] };

  test('is not taken before the volumes are read, and they are read only for a disk that would be taken', () => {
    expect(stepFor({}, { volumes: undefined })).toMatchObject({ kind: 'ask', for: 'volumes' });
    expect(stepFor({ inventory: [device('sdb')] }, { osds: [running], volumes: undefined }).kind).toBe('settle');
    const atWork = { volumes: undefined, job: { state: 'Active', job } } as const;
    expect(stepFor({ prepare: prepare('Writing') }, atWork).kind).toBe('settle');
  });

  test.each<[NodeFacts['volumes'], string, string]>([
    [{ local: [{ name: 'pv', path: '/dev/sdc' }], attached: [] }, 'Settled', 'it is the PersistentVolume pv'],
    [attaching, 'WaitingForAttachment', 'it may be the volume pv, which is being attached'],
    [{ error: 'forbidden' }, 'VolumesUnknown', 'it is not known whether it is a PersistentVolume'],
  ])('is skipped under %j', (volumes, reason, why) => {
    expect(stepFor({ inventory: [fresh] }, { volumes })).toMatchObject({
      reconcileStatus: { reason },
      fields: { disks: [{ use: 'skip', reason: why }] },
      retryMs: reason === 'Settled' ? undefined : 10_000,
    });
  });

  test('does not leave its room on a metadata device to another that may be one too', () => {
    const storage = {
      useAllNodes: true,
      useAllDevices: true,
      config: { metadataDevice: 'db', databaseSizeMB: '8000' },
    };
    const inventory = [
      fresh,
      { ...fresh, ...device('sdd'), transport: undefined },
      device('db', { sizeBytes: 10 * GiB }),
    ];
    expect(itemsOf(stepFor({ inventory }, { scope: scopeFor({ storage }) }))).toHaveLength(1);
    for (const volumes of [attaching, { error: 'forbidden' }])
      expect(stepFor({ inventory }, { scope: scopeFor({ storage }), volumes }).kind).toBe('settle');
  });

  test('is taken during an attachment if the spec names it by its own link', () => {
    const scope = scopeFor({ storage: { useAllNodes: true, devices: fresh.links } });
    expect(itemsOf(stepFor({ inventory: [fresh] }, { scope, volumes: attaching }))).toHaveLength(1);
  });

  test("is left to the Job to check if a volume's path may be a link, and only then does the Job see the node's root", () => {
    const mountsFor = (local: LocalVolume[]): string => {
      const step = stepFor({}, { volumes: { local, attached: [] } });
      const status = step.kind === 'record' ? step.fields : {};
      expect(status.prepare?.localVolumes ?? []).toEqual(local);
      return JSON.stringify(nodePrepareJob(scopeFor(), 'job', osdNode(status), 'n1', 'override'));
    };
    expect(mountsFor([{ name: 'pv', path: '/mnt/disks/one' }])).toContain('"mountPath":"/node","readOnly":true');
    expect(mountsFor([])).not.toContain('"/node"');
  });
});

describe('preparing', () => {
  test('records the uuids before any Job exists', () => {
    expect(itemsOf(stepFor({}))).toMatchObject([{ state: 'Pending', osds: [{ uuid: 'uuid-1' }] }]);
    expect(stepFor({ prepare: prepare('Pending') }).kind).toBe('createJob');
  });

  test.each<[string, OsdNode['status'], Partial<NodeFacts>, string]>([
    ['nothing is free', { inventory: [device('sdb')] }, { osds: [running] }, 'Settled'],
    ['the agent has not reported', { inventory: undefined }, {}, 'WaitingForAgent'],
    ['the cluster is paused', {}, { scope: scopeFor({ suspend: true }) }, 'Paused'],
    ['the Node is gone', {}, { host: undefined }, 'NodeMissing'],
    ['the only blank disk was replaced', { retired: [device('sdc')] }, {}, 'Settled'],
    ['a Job has refused it', { failures: [failure({ kind: 'Refused', dirty: false, osds: [] })] }, {}, 'Settled'],
    ['it failed a moment ago', { failures: [failure({ at: now.toISOString() })] }, {}, 'PrepareFailed'],
    ['a Job is at work', { prepare: prepare('Writing') }, { job: { state: 'Active', job } }, 'Preparing'],
  ])('starts no Job when %s', (_, status, more, reason) => {
    expect(stepFor(status, more)).toMatchObject({ kind: 'settle', reconcileStatus: { reason } });
  });

  test('looks at a refused disk again once udev has', () => {
    const status = {
      inventory: [device('sdc', { probedAt: now.toISOString() })],
      failures: [failure({ kind: 'Refused', dirty: false, osds: [] })],
    };
    expect(itemsOf(stepFor(status))).toHaveLength(1);
  });

  test('tries a disk again by the clock if what it was refused for can pass unseen', () => {
    const refused = { kind: 'Refused', passing: true, dirty: false, osds: [] } satisfies Partial<Failure>;
    expect(stepFor({ failures: [failure({ ...refused, at: now.toISOString() })] })).toMatchObject({
      reconcileStatus: { reason: 'PrepareFailed' },
      retryMs: 10_000,
    });
    expect(itemsOf(stepFor({ failures: [failure(refused)] }))).toHaveLength(1);
  });

  test('withdraws a disk that has not been touched when the spec changes', () => {
    expect(
      itemsOf(stepFor({ prepare: { ...prepare('Pending'), generation: 0 } }, { job: { state: 'Active', job } })),
    ).toMatchObject([{ state: 'Withdrawn' }]);
  });

  test('deletes the last Job before it forgets it, even one that is still exiting', () => {
    const finished = { ...prepare('Refused'), finishedAt: now.toISOString() };
    expect(stepFor({ prepare: finished }, { job: { state: 'Active', job } }).kind).toBe('deleteJob');
  });

  test('never runs a Job again that vanished while it was writing', () => {
    expect(stepFor({ prepare: prepare('Writing') })).toMatchObject({
      fields: { failures: [{ kind: 'Failed', dirty: true, osds: [{ uuid: 'try' }] }] },
    });
  });

  test("frees a failed attempt's id by its uuid, and no other new id", () => {
    const map = mapOf(
      cephOsd({ id: 6, uuid: 'other', fresh: true, up: false }),
      cephOsd({ id: 7, uuid: 'try', fresh: true, up: false }),
    );
    expect(stepFor({ failures: [failure()] }, { map })).toEqual({ kind: 'purgeNew', id: 7, uuid: 'try' });
  });

  test('then takes the half-written disk again, undoing that uuid first', () => {
    const step = stepFor({ inventory: [device('sdc', { signature: 'ceph_bluestore' })], failures: [failure()] });
    expect(step).toMatchObject({ fields: { prepare: { undo: ['try'], items: [{ disk: { path: '/dev/sdc' } }] } } });
  });

  test('undoes nothing of an attempt that someone has started by hand', () => {
    expect(stepFor({ failures: [failure()] }, { map: mapOf(cephOsd({ uuid: 'try' })) }).kind).toBe('settle');
  });
});

describe('a kept id', () => {
  test('goes to the new disk with its place, class and encryption, and the old disk is retired in the same write', () => {
    const step = stepFor(
      { inventory: [device('sdb'), device('sdc', { rotational: false })] },
      { osds: [{ ...vacant, record: record({ location: 'root=old' }) }] },
    );
    expect(itemsOf(step)).toMatchObject([
      {
        disk: { id: 'wwn:sdc' },
        osds: [{ keptId: 3 }],
        encrypted: true,
        mode: 'lvm',
        location: 'root=old',
        deviceClass: 'hdd',
      },
    ]);
    expect(step).toMatchObject({ fields: { retired: [{ id: 'wwn:sdb' }] } });
  });

  test('prefers a disk of its class that has not failed', () => {
    const inventory = [device('sda', { rotational: false }), device('sdc'), device('sdd')];
    const items = itemsOf(stepFor({ inventory, failures: [failure()] }, { osds: [vacant] }));
    expect(items?.filter(({ osds }) => osds[0]?.keptId === 3)).toMatchObject([{ disk: { path: '/dev/sdd' } }]);
  });

  test('keeps a disk that arrives before the destroy', () => {
    const step = stepFor({}, { osds: [{ ...running, heldBy: 'op' }] });
    expect(step).toMatchObject({
      kind: 'settle',
      fields: { disks: [{ reason: 'it is kept for osd.3, which is being replaced' }] },
    });
  });

  test('is never purged after a failed prepare', () => {
    const osds = [{ ...vacant, ceph: cephOsd({ uuid: 'try', fresh: true, up: false }) }];
    expect(stepFor({ failures: [failure({ osds: [{ uuid: 'try', keptId: 3 }] })] }, { osds }).kind).toBe('settle');
  });

  test('belongs to the record whose uuid Ceph has', () => {
    const records = recordsOf(
      osdNode({ prepare: prepare('Prepared') }),
      'n1',
      [record()],
      mapOf(cephOsd({ uuid: 'try' })),
    );
    expect(records).toMatchObject([{ id: 3, uuid: 'try', disk: { id: 'wwn:sdc' } }]);
  });
});

describe('a Deployment', () => {
  const stopped = deploymentFor(record(), 0);
  test.each<[string, Partial<OsdFacts>, object]>([
    ['is made again if it was deleted', { deployment: undefined }, { kind: 'deploy', replicas: 1 }],
    ['is started if it was stopped', { deployment: stopped }, { kind: 'scale', replicas: 1 }],
    ['is left alone while an operation holds it', { deployment: stopped, heldBy: 'op' }, { kind: 'settle' }],
    [
      'is stopped if its id belongs to another uuid',
      { ceph: cephOsd({ uuid: 'other' }) },
      { kind: 'scale', replicas: 0 },
    ],
    [
      'is then not started',
      { ceph: cephOsd({ uuid: 'other' }), deployment: stopped },
      { reconcileStatus: { reason: 'OsdOrphaned' } },
    ],
    [
      'nor made again',
      { ceph: cephOsd({ uuid: 'other' }), deployment: undefined },
      { kind: 'settle', fields: { osds: [] } },
    ],
  ])('%s', (_, change, step) => {
    expect(stepFor({ inventory: [] }, { osds: [{ ...running, ...change }] })).toMatchObject(step);
  });

  test('is left alone under a pause', () => {
    expect(
      stepFor({ inventory: [] }, { osds: [{ ...running, deployment: stopped }], scope: scopeFor({ suspendOsds: [3] }) })
        .kind,
    ).toBe('settle');
  });

  test('keeps running when its node leaves the spec', () => {
    const step = stepFor({}, { osds: [running], scope: scopeFor({ storage: {} }) });
    expect(step).toMatchObject({
      kind: 'settle',
      reconcileStatus: { state: 'Ready', reason: 'NotInSpec' },
      fields: { osds: [{ state: 'Up' }] },
    });
  });
});

describe('several swaps', () => {
  const link = (bay: number): string => `/dev/disk/by-path/bay-${bay}`;
  const inBay = (name: string, bay: number, sizeGiB = 100): Device =>
    device(name, { links: [link(bay)], sizeBytes: sizeGiB * GiB });
  const old = (
    id: number,
    bay: number,
    sizeGiB = 100,
    more: Partial<OsdFacts> = {},
  ): { facts: OsdFacts; entry: NodeOsd } => {
    const own = record({ id, uuid: `old-${id}`, disk: device(`old${bay}`), metadataDisk: more.fate && device('fast') });
    const deployment = deploymentFor(own, 0, { [annotations.readyForSwap]: 'true' });
    return {
      facts: { record: own, ceph: { ...destroyed, id }, deployment, ...more },
      entry: { ...own, state: 'Destroyed', in: false, bay: { link: link(bay), sizeBytes: sizeGiB * GiB } },
    };
  };
  const pairsOf = (inventory: Device[], olds: ReturnType<typeof old>[], more: Partial<NodeFacts> = {}): unknown =>
    itemsOf(
      stepFor({ inventory, osds: olds.map(({ entry }) => entry) }, { osds: olds.map(({ facts }) => facts), ...more }),
    )?.map(({ disk, osds }) => `${disk.path} ${osds.map(({ keptId }) => keptId ?? 'new').join()}`);

  test('pair by bay first, and then by size', () => {
    expect(pairsOf([inBay('sdc', 2)], [old(3, 1), old(4, 2, 400)])).toEqual(['/dev/sdc 4']);
    expect(pairsOf([inBay('sdc', 8, 500), inBay('sdd', 9, 120)], [old(3, 1), old(4, 2, 400)])).toEqual([
      '/dev/sdc 4',
      '/dev/sdd 3',
    ]);
  });

  test('give all the ids of a disk to one disk, once all are free', () => {
    const scope = scopeFor({ storage: { useAllNodes: true, useAllDevices: true, config: { osdsPerDevice: 2 } } });
    expect(pairsOf([inBay('sdc', 1)], [old(3, 1), old(4, 1)], { scope })).toEqual(['/dev/sdc 3,4']);
    const late = old(4, 1);
    late.facts = { ...late.facts, heldBy: 'op', deployment: deploymentFor(late.facts.record, 0) };
    expect(pairsOf([inBay('sdc', 1)], [old(3, 1), late], { scope })).toBeUndefined();
  });

  test('keep no disk for an OSD that is being removed', () => {
    expect(pairsOf([inBay('sdc', 1)], [old(3, 1, 100, { fate: 'Remove', heldBy: 'op' })])).toEqual(['/dev/sdc new']);
  });

  test('leave room on a new metadata device for the disk that is wiped later', () => {
    const scope = scopeFor({ storage: { useAllNodes: true, useAllDevices: true, config: { metadataDevice: 'new' } } });
    const olds = [old(3, 1, 100, { fate: 'SwapMetadata' }), old(4, 2, 100, { fate: 'SwapMetadata' })];
    const inventory = [device('old2'), device('old1', { signature: 'LVM2_member' }), device('new')];
    const [item] = itemsOf(stepFor({ inventory }, { scope, osds: olds.map(({ facts }) => facts) })) ?? [];
    expect(item).toMatchObject({ disk: { path: '/dev/old2' }, osds: [{ keptId: 4 }] });
    expect(item?.databaseBytes).toBeLessThanOrEqual(50 * GiB);
  });
});

test('a replaced disk with neither WWN nor serial is not taken again while it stays in, and its successor is', () => {
  const inBay = (attachment: string): Device =>
    device('vdb', { id: `path:pci-5,attachment=${attachment}`, serial: undefined });
  const own = record({ disk: inBay('vdb.7') });
  const osds = [{ ...vacant, record: own, deployment: deploymentFor(own, 0, { [annotations.readyForSwap]: 'true' }) }];
  const waiting = stepFor({ inventory: [inBay('vdb.7')] }, { osds });
  expect(waiting).toMatchObject({
    kind: 'settle',
    fields: { disks: [{ reason: expect.stringContaining('replaced') }] },
  });
  const fields = waiting.kind === 'settle' ? waiting.fields : {};
  expect(itemsOf(stepFor({ ...fields, inventory: [inBay('vdb.8')] }, { osds }))).toMatchObject([
    { osds: [{ keptId: 3 }] },
  ]);
});

test('a retired disk is let go before the request for that is cleared', () => {
  const asked = (retired: Device[]): NodeStep =>
    stepFor({}, { node: { ...osdNode({ retired }), spec: { cluster: 'main', node: 'n1', reuse: ['wwn:sdc'] } } });
  expect(asked([device('sdc'), device('sdd')])).toMatchObject({ fields: { retired: [{ id: 'wwn:sdd' }] } });
  expect(asked([device('sdd')])).toEqual({ kind: 'clearReuse' });
});

describe('a disk with data in an unknown format', () => {
  const message = '/dev/sdc holds data in an unknown format (at byte 0)';
  const failures = [failure({ kind: 'Refused', message, dirty: false, osds: [] })];

  test('waits for a person, and its reason has the command', () => {
    const reason = expect.stringContaining('run "spirula disks reuse n1:S-sdc"');
    expect(stepFor({ failures })).toMatchObject({ kind: 'settle', fields: { disks: [{ reason }] } });
  });

  test('is overwritten once spec.reuse names it, and only if that was why it was refused', () => {
    const asked = (status: OsdNode['status']): NodeStep =>
      stepFor({}, { node: { ...osdNode(status), spec: { cluster: 'main', node: 'n1', reuse: ['wwn:sdc'] } } });
    const step = asked({ failures });
    const status = step.kind === 'record' ? step.fields : {};
    expect(asked(status).kind).toBe('clearReuse');
    expect(itemsOf(stepFor(status))).toMatchObject([{ overwrite: ['wwn:sdc'] }]);
    expect(asked({ failures: [failure({ kind: 'Refused', message: '/dev/sdc has partitions' })] }).kind).toBe(
      'clearReuse',
    );
  });
});

describe("a new disk with its slot's serial", () => {
  const old = { id: 'serial:QEMU/slot', path: '/dev/sdb', serial: 'slot' };
  const inventory = [device('sdb', { ...old, sizeBytes: 200 * GiB })];

  test('takes the kept id, also if the old disk was retired without its size', () => {
    const own = record({ disk: old });
    const osds: NodeOsd[] = [{ ...own, state: 'Destroyed', in: false, bay: { sizeBytes: 100 * GiB } }];
    const step = stepFor({ inventory, osds, retired: [old] }, { osds: [{ ...vacant, record: own }] });
    expect(itemsOf(step)).toMatchObject([{ disk: old, osds: [{ keptId: 3 }] }]);
  });

  test("ends the old disk's retirement once its OSD is up", () => {
    const osds = [{ ...running, record: record({ disk: old }) }];
    const step = stepFor({ inventory, retired: [{ ...old, sizeBytes: 100 * GiB }] }, { osds });
    expect(step).toMatchObject({ fields: { retired: [] } });
  });
});

test('the remains of a failed prepare are undone although the id of their disk has changed', () => {
  const inventory = [device('vdb', { id: 'path:pci-5,attachment=vdb.9', signature: 'ceph_bluestore' })];
  const step = stepFor({ inventory, failures: [failure({ disk: { id: 'path:pci-5', path: '/dev/vdb' } })] });
  expect(step).toMatchObject({ fields: { prepare: { undo: ['try'], items: [{ disk: { id: inventory[0]?.id } }] } } });
});

describe('a blank disk that arrives before anyone has asked for a replacement', () => {
  const down = { ...running, ceph: cephOsd({ up: false }) };
  const both = [device('sdb'), device('sdc')];

  test.each<[string, OsdFacts, Device[], string]>([
    ['whose disk was pulled, although it is still up', running, [device('sdc')], 'Stalled'],
    ['whose disk is offline', down, [device('sdb', { offline: true }), device('sdc')], 'Stalled'],
    ['that keeps exiting', { ...down, podTrouble: 'it exited with 1' }, both, 'Stalled'],
    ['that may only be restarting', down, both, 'Reconciling'],
  ])('is held for an OSD %s', (_, osd, inventory, state) => {
    expect(stepFor({ inventory }, { osds: [osd] })).toMatchObject({
      reconcileStatus: { state, reason: 'DiskHeld', next: expect.stringContaining('spirula replace osd.3') },
      fields: { disks: expect.arrayContaining([expect.objectContaining({ path: '/dev/sdc', heldFor: [3] })]) },
    });
  });

  test('becomes a new OSD once the old disk is back, and so does a second one at once', () => {
    expect(itemsOf(stepFor({ inventory: both }, { osds: [running] }))).toMatchObject([
      { osds: [{ keptId: undefined }] },
    ]);
    expect(itemsOf(stepFor({ inventory: [device('sdc'), device('sdd')] }, { osds: [down] }))).toHaveLength(1);
  });

  test('is let go as a new OSD by spec.reuse', () => {
    const settled = stepFor({}, { osds: [down] });
    const node = osdNode({ inventory: [device('sdc')], ...(settled.kind === 'settle' && settled.fields) });
    const { id } = device('sdc');
    const asked = { ...node, spec: { ...node.spec, reuse: [id] } };
    expect(stepFor({}, { osds: [down], node: asked })).toEqual({ kind: 'record', fields: { notHeld: [id] } });
    expect(itemsOf(stepFor({ notHeld: [id] }, { osds: [down] }))).toMatchObject([{ osds: [{ keptId: undefined }] }]);
  });

  test('goes to a replacement that waits, or else to an OSD whose disk is gone, and not to a neighbour that is down', () => {
    const other = record({ id: 2, uuid: 'other', disk: device('sdb') });
    const neighbour = {
      record: other,
      ceph: cephOsd({ id: 2, uuid: 'other', up: false }),
      deployment: deploymentFor(other),
    };
    const gone = record({ disk: device('sda'), deviceClass: 'another' });
    const waiting = { ...vacant, record: gone };
    expect(itemsOf(stepFor({ inventory: both }, { osds: [neighbour, waiting] }))).toMatchObject([
      { osds: [{ keptId: 3 }] },
    ]);
    expect(stepFor({ inventory: both }, { osds: [neighbour, { ...down, record: gone }] })).toMatchObject({
      fields: { disks: [{}, { heldFor: [3] }] },
    });
  });
});

test("a node whose OSD differs from the spec stays Ready and says so, and a class is compared with Ceph's", () => {
  const under = (config: object, classes?: NodeFacts['classes']): NodeStep => {
    const scope = scopeFor({ storage: { useAllNodes: true, useAllDevices: true, config } });
    return stepFor({ inventory: [device('sdb')] }, { osds: [running], scope, classes });
  };
  expect(under({ osdsPerDevice: '2' })).toMatchObject({
    reconcileStatus: { state: 'Ready', reason: 'Drifted' },
    fields: { osds: [{ drift: [{ setting: 'osdsPerDevice', has: '1', wants: '2' }] }] },
  });
  const cold = { deviceClass: 'cold' };
  expect(under(cold)).toEqual({ kind: 'ask', for: 'classes', ids: [3] });
  expect(under(cold, new Map([[3, 'hdd']]))).toMatchObject({ reconcileStatus: { reason: 'Drifted' } });
  expect(under(cold, new Map([[3, 'cold']]))).toMatchObject({ reconcileStatus: { reason: 'Settled' } });
});
