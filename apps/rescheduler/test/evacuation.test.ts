import { fenceFinalizer, NodeEvacuation, ownLabels } from '@spirula/api';
import { cluster, metadata, operation } from '@spirula/api/fixtures';
import { pgDump } from '@spirula/ceph/fixtures';
import { describe, expect, test } from 'vitest';
import { fenceFor } from '../src/evacuation/addresses.ts';
import { casualtyOf } from '../src/evacuation/automatic.ts';
import { decide, fenceSeconds } from '../src/evacuation/decide.ts';
import { type Facts, fenceTaint, outOfServiceTaint } from '../src/evacuation/facts.ts';
import { tenantOf } from '../src/evacuation/tenants.ts';
import { Attachment, Lease, type Node, Volume } from '../src/kinds.ts';
import { node, pod, silentSince } from './helpers.ts';

const now = Date.parse(silentSince) + 600_000;
const address = '192.0.2.1';
const n1 = (more: Parameters<typeof node>[1] = {}): Node =>
  node('n1', { ready: 'Unknown', addresses: { InternalIP: address }, taints: [fenceTaint], ...more });
const n2 = node('n2', { addresses: { InternalIP: '192.0.2.2' } });

interface Change extends Partial<Facts> {
  spec?: Partial<NodeEvacuation['spec']>;
  status?: NodeEvacuation['status'];
  more?: object;
}

const evacuationOf = ({ spec, status, more }: Change): NodeEvacuation =>
  NodeEvacuation.schema.parse({
    metadata: metadata('evacuation', { finalizers: [fenceFinalizer], ...more }),
    spec: { cluster: 'main', node: 'n1', ...spec },
    status,
  });

function stepFor(change: Change): string {
  const { nodes = [n1(), n2] } = change;
  const step = decide({
    now,
    evacuation: evacuationOf(change),
    others: [],
    nodes,
    node: nodes.find((one) => one.metadata.name === 'n1'),
    blocklist: { epoch: 11, fsid: 'fsid', hosts: new Map() },
    publicNetworks: [],
    tenants: [],
    attachments: [],
    osds: [],
    ...change,
  });
  if (step.kind === 'taint') return `taint ${step.taints.map(({ key }) => key.split('/')[1]).join()}`;
  return step.kind === 'record' ? step.standing.reason : step.kind;
}

const listedFor = (ms: number): Facts['blocklist'] => ({
  epoch: 11,
  fsid: 'fsid',
  hosts: new Map([[address, now + ms]]),
});
const blocklist = listedFor(fenceSeconds * 1000);
const client = { pod: pod('client'), volumes: ['image'], fenced: true };
const portable = { pod: pod('osd'), volumes: ['san'], fenced: false };
const attachment = (persistentVolumeName: string): Attachment =>
  Attachment.schema.parse({ metadata: metadata('a'), spec: { nodeName: 'n1', source: { persistentVolumeName } } });

const begun = { addresses: [address], bootId: 'first' };
const fencing: Change = { status: { ...begun, phase: 'Fencing' }, tenants: [client] };
const spreading: Change = { ...fencing, status: { ...fencing.status, epoch: 11 }, blocklist };
const fenced = (status: Change['status'] = {}): Change => ({
  status: { ...begun, phase: 'Fenced', ...status },
  blocklist,
});
const recorded = fenced({ moved: ['ns/client'], volumes: ['image'] });
const back = [n1({ ready: 'True' }), n2];
const rebooted = [n1({ ready: 'True', bootID: 'second' }), n2];
const lease = Lease.schema.parse({ metadata: metadata('n1'), spec: { renewTime: new Date(now - 5000).toISOString() } });
const bothSilent = [n1(), node('n2', { ready: 'Unknown' })];
const off = { confirmed: 'PoweredOff' } as const;

test.each<[string, Change, string]>([
  ['a silent node is taken', {}, 'Fencing'],
  ['one that is Ready is refused', { nodes: back, spec: off }, 'NodeAlive'],
  ['and one that says it is not', { nodes: [n1({ ready: 'False' })] }, 'NodeAlive'],
  ['and one that renews its lease', { lease }, 'NodeAlive'],
  ['and one that does not exist', { nodes: [n2] }, 'NodeUnknown'],
  ['a person may take one of several', { nodes: bothSilent }, 'Fencing'],
  ['the policy may not', { nodes: bothSilent, more: { labels: ownLabels('main') } }, 'SeveralSilent'],

  ['it is tainted first', { ...fencing, nodes: [n1({ taints: [] })] }, 'taint fenced'],
  ['then blocklisted', fencing, 'block'],
  ['unless it has come back', { ...fencing, nodes: back }, 'NodeAlive'],
  ["an hour's entry is no fence", { ...fencing, blocklist: listedFor(3_600_000) }, 'block'],
  ['nothing moves without PG statistics', spreading, 'FenceSpreading'],
  ['or before every PG has the map', { ...spreading, pgs: pgDump({}, { reported_epoch: 10 }) }, 'FenceSpreading'],
  ['then it is fenced', { ...spreading, pgs: pgDump({}) }, 'Fenced'],
  [
    'a fence that someone lifted is put back first',
    { ...recorded, blocklist: listedFor(0), tenants: [client] },
    'block',
  ],

  ['a pod is recorded', { ...fenced(), tenants: [client] }, 'Moving'],
  ['then deleted', { ...recorded, tenants: [client] }, 'evict'],
  ['and its volume detached', { ...recorded, attachments: [attachment('image')] }, 'detach'],
  ['a portable OSD stays', { ...recorded, tenants: [portable], attachments: [attachment('san')] }, 'AwaitingPowerOff'],
  ['until the node is confirmed off', { ...fenced(), tenants: [portable], spec: off }, 'Moving'],
  ['no out-of-service taint without that', fenced(), 'Evacuated'],
  ['with it', { ...fenced({ outOfService: true }), spec: off }, 'taint fenced,out-of-service'],
  ['a node that reports in is not off', { ...fenced(), spec: off, nodes: back }, 'unconfirm'],
  ['its own OSDs get a proposal', { ...fenced(), osds: ['uuid'] }, 'propose'],
  ['which goes if it returns', { ...fenced(), nodes: back, proposal: operation() }, 'withdraw'],

  ['a return does not lift the fence', { ...fenced(), nodes: back }, 'NodeReturned'],
  ['nor a reboot alone', { ...fenced(), nodes: rebooted }, 'NodeRebooted'],
  ['nor a restore alone', { ...fenced(), nodes: back, spec: { restore: true } }, 'AwaitingReboot'],
  ['nor a deletion', { ...fenced(), more: { deletionTimestamp: silentSince } }, 'AwaitingReboot'],
  ['nor a deleted Node', { ...fenced(), nodes: [n2], spec: { restore: true } }, 'AwaitingReboot'],
  ['a restore after a reboot does', { ...fenced(), nodes: rebooted, spec: { restore: true } }, 'Restoring'],
  ['the blocklist goes first', { ...fenced({ phase: 'Restoring' }), nodes: rebooted }, 'unblock'],
  [
    "then its own taint, and not another's",
    { status: { ...begun, phase: 'Restoring' }, nodes: [n1({ taints: [fenceTaint, outOfServiceTaint] })] },
    'taint out-of-service',
  ],
])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));

describe('the fence', () => {
  const gateway = { ExternalIP: '198.51.100.1' };
  test("leaves out a gateway's address, and refuses any other that is shared", () => {
    const dead = n1({ addresses: { InternalIP: address, ...gateway } });
    expect(fenceFor(dead, [dead, n2], [], [])).toEqual([address, gateway.ExternalIP]);
    expect(fenceFor(dead, [dead, node('n2', { addresses: gateway })], [], [])).toEqual([address]);
    expect(fenceFor(dead, [dead, n2], ['192.0.2.2'], [])).toMatchObject({ reason: 'SharedAddress' });
  });
  test("must reach Ceph's public network", () => {
    expect(fenceFor(n1(), [], [], ['10.0.0.0/8'])).toMatchObject({ reason: 'AddressUnknown' });
    expect(fenceFor(n1(), [], ['10.0.0.1'], ['10.0.0.0/8'])).toEqual([address, '10.0.0.1']);
  });
  test('has IPv6 as Ceph prints it', () =>
    expect(fenceFor(n1({ addresses: { InternalIP: '2001:DB8:0:0::1' } }), [], [], [])).toEqual(['2001:db8::1']));
});

describe('the fence covers a pod', () => {
  const volume = (driver: string, clusterID = 'ns'): Volume =>
    Volume.schema.parse({ metadata: metadata('v'), spec: { csi: { driver, volumeAttributes: { clusterID } } } });
  const rbd = volume('ns.rbd.csi.ceph.com');
  test.each<[string, (Volume | undefined)[], object[], boolean | undefined]>([
    ['with RBD and CephFS', [rbd, volume('cephfs.csi.ceph.com')], [{ name: 'c', configMap: {} }], true],
    ['not with iSCSI too', [rbd], [{ name: 'i', iscsi: {} }], false],
    ["not with another cluster's image too", [rbd, volume('rbd.csi.ceph.com', 'other')], [], false],
    ['not with a volume that cannot be read', [rbd, undefined], [], false],
    ['and one with no image here is left alone', [volume('rbd.csi.ceph.com', 'other')], [], undefined],
  ])('%s', (_, volumes, inline, covered) =>
    expect(tenantOf(pod('p', { volumes: inline }), volumes, ['ns'])?.fenced).toBe(covered),
  );
});

describe('the policy', () => {
  const earlier = evacuationOf({ ...fenced(), spec: { node: 'n0' } });
  test('takes one silent node, after its delay', () =>
    expect(casualtyOf(cluster(), [n1(), n2], [], 300)).toMatchObject({ node: 'n1', dueAt: now - 300_000 }));
  test.each<[string, Parameters<typeof casualtyOf>]>([
    ['two at once', [cluster(), bothSilent, [], 300]],
    ['one after another', [cluster(), [n1()], [earlier], 300]],
    ['a cordoned node', [cluster(), [n1({ unschedulable: true })], [], 300]],
    ['one in maintenance', [cluster({ maintenance: ['n1'] }), [n1()], [], 300]],
    ['one of a suspended cluster', [cluster({ suspend: true }), [n1()], [], 300]],
  ])('never takes %s', (_, given) => expect(casualtyOf(...given)).toBeUndefined());
});
