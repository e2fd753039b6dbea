import { fenceFinalizer, NodeEvacuation, ownLabels } from '@spirula/api';
import { cluster, metadata, operation } from '@spirula/api/fixtures';
import { describe, expect, test } from 'vitest';
import type { RecordedClient } from '../src/clients/records.ts';
import { addressesToFence } from '../src/evacuation/addresses.ts';
import { casualtyOf } from '../src/evacuation/automatic.ts';
import { decide, fenceSeconds } from '../src/evacuation/decide.ts';
import { type Facts, fenceTaint, outOfServiceTaint, type Step } from '../src/evacuation/facts.ts';
import { type Tenant, tenantOf, type WatchedVolume } from '../src/evacuation/tenants.ts';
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

function decideOn(change: Change): Step {
  const { nodes = [n1(), n2] } = change;
  return decide({
    now,
    evacuation: evacuationOf(change),
    others: [],
    nodes,
    node: nodes.find((one) => one.metadata.name === 'n1'),
    blocklist: { epoch: 11, entries: new Map() },
    recordedClients: [],
    tenants: [],
    attachments: [],
    osds: [],
    ...change,
  });
}

function fieldsFor(change: Change): Partial<NodeEvacuation['status']> {
  const step = decideOn(change);
  return (step.kind === 'record' && step.fields) || {};
}

function stepFor(change: Change): string {
  const step = decideOn(change);
  if (step.kind === 'taint') return `taint ${step.taints.map(({ key }) => key.split('/')[1]).join()}`;
  return step.kind === 'record' ? step.reconcileStatus.reason : step.kind;
}

/** Ceph sees the node's client, and n2's, at a gateway's address. */
const [own, healthy] = ['198.51.100.1:0/111', '198.51.100.1:0/222'];
const years = fenceSeconds * 1000;
const listedFor = (ms: number, clientMs = ms): Facts['blocklist'] => ({
  epoch: 11,
  entries: new Map([
    [address, now + ms],
    [own, now + clientMs],
  ]),
});
const blocklist = listedFor(years);
const image = (more: Partial<WatchedVolume> = {}): WatchedVolume => ({
  name: 'image',
  location: { in: 'thisCluster', image: { pool: 'rbd', namespace: '', name: 'image' } },
  mounter: 'kernel',
  access: 'oneNode',
  watchers: [],
  ...more,
});
const using = (...images: WatchedVolume[]): Tenant => ({
  pod: pod('client'),
  volumes: images.map(({ name }) => name),
  images,
});
const client = using(image());
const portable = { pod: pod('osd'), volumes: ['san'], images: [], unfenceable: 'it is an OSD' };
const writer = { volume: 'image', client: own, kernel: true, pods: ['uid-client'] };
const seen = (more: Partial<RecordedClient> = {}): RecordedClient => ({
  ...writer,
  node: 'n1',
  bootId: 'first',
  ...more,
});
const attachment = (persistentVolumeName: string): Attachment =>
  Attachment.schema.parse({ metadata: metadata('a'), spec: { nodeName: 'n1', source: { persistentVolumeName } } });

const begun = { addresses: [address], writers: [writer], bootId: 'first' };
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
  ['or before every OSD has the map', { ...spreading, behind: [4] }, 'FenceSpreading'],
  ['then it is fenced', { ...spreading, behind: [] }, 'Fenced'],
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
  [
    'its return ends what its taint confirmed',
    { ...fenced({ outOfService: true }), nodes: back },
    'ConfirmationLapsed',
  ],
  [
    'so in the next outage a portable OSD stays',
    {
      ...fenced({ outOfService: true, returned: true }),
      nodes: [n1({ taints: [fenceTaint, outOfServiceTaint] }), n2],
      tenants: [portable],
    },
    'AwaitingPowerOff',
  ],
  [
    'until it is confirmed again',
    { ...fenced({ outOfService: true, returned: true }), tenants: [portable], spec: off },
    'Moving',
  ],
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

describe('the addresses that are fenced whole', () => {
  const gateway = { ExternalIP: '198.51.100.1' };
  const dead = n1({ addresses: { InternalIP: address, ...gateway } });
  const fenceOf = (change: Change): unknown =>
    addressesToFence(dead, { evacuation: evacuationOf(change), nodes: [dead, n2], recordedClients: [], ...change });
  test.each<[string, Change, string[]]>([
    ["are the Node's", {}, [address, gateway.ExternalIP]],
    ['but none that another Node lists', { nodes: [dead, node('n2', { addresses: gateway })] }, [address]],
    ["or at which Ceph has seen another node's client", { recordedClients: [seen({ node: 'n2' })] }, [address]],
    ['or sees the rescheduler', { ownAddress: address }, [gateway.ExternalIP]],
    [
      'and none that only Ceph has seen',
      { recordedClients: [seen({ client: '203.0.113.1:0/1' })] },
      [address, gateway.ExternalIP],
    ],
    [
      'with those given, as Ceph prints them',
      { spec: { addresses: ['2001:DB8:0:0::1'] } },
      [address, gateway.ExternalIP, '2001:db8::1'],
    ],
  ])('%s', (_, change, addresses) => expect(fenceOf(change)).toEqual(addresses));
  test.each<Change>([
    { spec: { addresses: ['192.0.2.2'] } },
    { spec: { addresses: ['203.0.113.1'] }, recordedClients: [seen({ node: 'n2', client: '203.0.113.1:0/1' })] },
  ])('a shared one that is given is refused', (change) =>
    expect(fenceOf(change)).toMatchObject({ reason: 'SharedAddress' }),
  );
});

describe('a fenced address that another node gets', () => {
  const nodes = [node('n5', { addresses: { InternalIP: address } }), n2];
  test('comes off the blocklist, and the clients stay on it', () =>
    expect(decideOn({ ...recorded, nodes })).toEqual({ kind: 'unblock', entries: [address] }));
  test('and then out of the fence', () =>
    expect(fieldsFor({ ...recorded, nodes, blocklist: { epoch: 12, entries: new Map([[own, now + years]]) } })).toEqual(
      {
        addresses: [],
      },
    ));
  test('stays if an earlier release moved pods behind it', () => {
    const status = { ...recorded.status, writers: undefined };
    expect(stepFor({ status, blocklist, nodes })).toBe('AddressReused');
  });
});

describe('a client', () => {
  const recordedClients = [seen(), seen({ node: 'n2', volume: 'other', client: healthy })];
  test('at a shared address is recorded in the status, and then blocklisted by its nonce', () => {
    expect(fieldsFor({ recordedClients, tenants: [client] })).toMatchObject({
      addresses: [address],
      writers: [writer],
    });
    expect(decideOn(fencing)).toEqual({ kind: 'block', entries: [address, own] });
  });
  test('is blocklisted for years again when the breaking of its lock has cut that to an hour', () =>
    expect(decideOn({ ...fenced(), nodes: back, blocklist: listedFor(years, 3_600_000) })).toEqual({
      kind: 'block',
      entries: [own],
    }));
  test('is taken off the blocklist by a restore', () =>
    expect(decideOn({ ...fenced({ phase: 'Restoring' }), nodes: rebooted })).toEqual({
      kind: 'unblock',
      entries: [address, own],
    }));
  test('that alone is on the blocklist keeps a restore waiting for the reboot', () =>
    expect(stepFor({ ...fenced({ addresses: [] }), spec: { restore: true } })).toBe('AwaitingReboot'));
  test.each<[string, RecordedClient[]]>([
    ['of an earlier boot', [seen({ bootId: 'earlier' })]],
    ['that was recorded for another node too', [seen(), seen({ node: 'n2' })]],
    ['whose nonce would mean its whole address', [seen({ client: '198.51.100.1:0/0' })]],
  ])('%s is not fenced', (_, stale) => expect(fieldsFor({ recordedClients: stale }).writers).toEqual([]));
});

describe('a pod', () => {
  const watchedBy = (at: string, kernel = true): Partial<WatchedVolume> => ({ watchers: [{ client: at, kernel }] });
  const nbd = { recordedClients: [seen({ kernel: false })] };
  const preview = (change: Change): Partial<NodeEvacuation['status']> =>
    fieldsFor({ spec: { dryRun: true }, recordedClients: [seen()], tenants: [client], ...change });

  test.each<[string, Change]>([
    ['whose client was recorded, though its watch has lapsed', {}],
    ['whose image a tool has open too', { tenants: [using(image(watchedBy(healthy, false)))] }],
    [
      'whose image another node is known to share',
      { recordedClients: [seen(), seen({ node: 'n2', client: healthy })], tenants: [using(image(watchedBy(healthy)))] },
    ],
    ['with a second client at a fenced address', { tenants: [using(image(watchedBy(`${address}:0/3`)))] }],
    ['that only reads', { recordedClients: [], tenants: [using(image({ access: 'readOnly', watchers: undefined }))] }],
    ['whose rbd-nbd still watches', { ...nbd, tenants: [using(image({ mounter: 'nbd', ...watchedBy(own, false) }))] }],
    ['without a record, on a node that is off', { recordedClients: [], spec: { dryRun: true, ...off } }],
  ])('%s moves', (_, change) => expect(preview(change)).toMatchObject({ moved: ['ns/client'], held: undefined }));

  test.each<[string, Change, string]>([
    ['without a record', { recordedClients: [] }, 'no client of image was recorded while n1 was alive'],
    ['even with --address', { recordedClients: [], spec: { dryRun: true, addresses: ['203.0.113.1'] } }, 'no client'],
    ['whose watcher first shows now', { recordedClients: [], tenants: [using(image(watchedBy(own)))] }, 'no client'],
    ['with one of two volumes recorded', { tenants: [using(image(), image({ name: 'log' }))] }, 'no client of log'],
    [
      'that came after the record',
      { recordedClients: [seen({ pods: ['uid-earlier'] })] },
      'after its client was recorded',
    ],
    ['whose volume a later pod uses too', { tenants: [client, { ...client, pod: pod('later') }] }, 'after its client'],
    ['whose image has an unknown client', { tenants: [using(image(watchedBy(healthy)))] }, `also open at ${healthy}`],
    ['whose rbd-nbd may have restarted', { ...nbd, tenants: [using(image({ mounter: 'nbd' }))] }, 'rbd-nbd'],
    ['whose image is missing', { tenants: [using(image({ watchers: undefined }))] }, 'Ceph has no image rbd/image'],
    [
      'whose image cannot be read',
      { tenants: [using(image({ location: { in: 'unknown', why: 'timeout' } }))] },
      'timeout',
    ],
  ])('%s stays', (_, change, why) => {
    const { moved, holds } = preview(change);
    expect([moved, holds?.[0]]).toEqual([[], { pod: 'ns/client', why: expect.stringContaining(why) }]);
  });

  test('without a record is neither deleted nor detached, and the status says why and what to do', () =>
    expect(
      decideOn({ ...fenced({ writers: [] }), tenants: [client], attachments: [attachment('image')] }),
    ).toMatchObject({
      reconcileStatus: {
        state: 'Stalled',
        reason: 'AwaitingPowerOff',
        message: expect.stringContaining('ns/client stays, because no client of image was recorded'),
        next: expect.stringContaining('--powered-off'),
      },
      fields: { held: ['ns/client'] },
    }));
  test('stays once the node has rebooted, since it then has a new client', () =>
    expect(fieldsFor({ ...fenced(), nodes: rebooted, tenants: [client] }).held).toEqual(['ns/client']));
});

describe('an evacuation that an earlier release stored without writers', () => {
  const stored = { phase: 'Fenced' as const, addresses: [address], bootId: 'first', epoch: 11 };
  const moved = { status: { ...stored, moved: ['ns/client'], volumes: ['image'] }, blocklist };
  test.each<[string, Change, string]>([
    ['keeps its fence up', { status: stored }, 'block'],
    ['moves no more pods', { ...moved, tenants: [client] }, 'AwaitingPowerOff'],
    [
      'detaches nothing, and asks for the node to be switched off',
      { ...moved, attachments: [attachment('image')] },
      'AwaitingPowerOff',
    ],
    ['goes on when it is', { ...moved, tenants: [client], spec: off }, 'evict'],
    ['is restored after a reboot', { ...moved, nodes: rebooted, spec: { restore: true } }, 'Restoring'],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});

describe('no fence covers a pod', () => {
  const volume = (name: string): Volume => Volume.schema.parse({ metadata: metadata(name), spec: {} });
  const foreign = image({ name: 'foreign', location: { in: 'anotherCluster' } });
  test.each<[string, (Volume | undefined)[], object[], string]>([
    ['with CephFS too', [volume('cephfs')], [], 'its volume cephfs is not an RBD image'],
    ['with iSCSI too', [], [{ name: 'lun', iscsi: {} }], 'its volume lun'],
    ["with another cluster's image too", [volume('foreign')], [], 'its volume foreign'],
    ['with a volume that cannot be read', [undefined], [], 'has no volume'],
  ])('%s', (_, others, inline, why) =>
    expect(
      tenantOf(pod('p', { volumes: inline }), [volume('image'), ...others], [image(), foreign])?.unfenceable,
    ).toContain(why),
  );
  test('but a ConfigMap is no obstacle', () => {
    const configured = pod('p', { volumes: [{ name: 'c', configMap: {} }] });
    expect(tenantOf(configured, [volume('image')], [image()])).toEqual({
      pod: configured,
      volumes: ['image'],
      images: [image()],
    });
  });
  test('and one with no image here is left alone', () =>
    expect(tenantOf(pod('p'), [volume('foreign')], [foreign])).toBeUndefined());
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
