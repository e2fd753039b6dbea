import { annotations, labels, type OsdCluster, type OsdOperationSpec, type Target } from '@spirula/api';
import { cluster, device, metadata, operation, osdNode, record } from '@spirula/api/fixtures';
import { cephOsd } from '@spirula/ceph/fixtures';
import { Claim } from '@spirula/kube';
import { readSettings } from '@spirula/storage-spec';
import { describe, expect, test } from 'vitest';
import { decide } from '../src/decide.ts';
import { type Holder } from '../src/facts.ts';
import { resolvedTargetOf } from '../src/observe/target.ts';
import { type Change, destroyed, factsFor, forecastResult, type Row, running, stepFor } from './helpers.ts';

const notForecast: Change = {
  status: { phase: undefined, osds: undefined },
  osd: { up: true, in: true },
  workload: { replicas: 1, holder: undefined },
};
const fresh: Change = { ...notForecast, forecastResult: forecastResult() };
const listed = (id: number, more = {}): NonNullable<ReturnType<typeof osdNode>['status']['osds']>[number] => ({
  ...record({ id, uuid: id === 3 ? 'old' : `uuid-${id}`, ...more }),
  state: 'Up',
  in: true,
});
const sharing = { node: osdNode({ osds: [listed(3), listed(4)] }) };
const admission = (domain: string, uuid = 'uuid-0'): NonNullable<Change['admissions']>[number] => ({
  name: 'x',
  removal: true,
  osds: [{ id: 0, uuid }],
  domains: [domain],
});
const remove = { action: 'Remove' } as const;
const onClaims = { record: record({ disk: undefined, claims: { data: 'c' }, deviceSet: 's' }), holder: undefined };

describe('a new request', () => {
  test.each<Row>([
    ['is forecast first', notForecast, 'ask 3'],
    ['and then admitted', fresh, 'admit'],
    [
      'takes over from an operation that has ended',
      { ...fresh, workload: { holder: { name: 'x', running: false } } },
      'admit',
    ],
    ['for an unknown OSD', { ...fresh, osd: null }, 'enter UnknownOsd'],
    ["for an id that is now someone else's", { ...fresh, osd: { uuid: 'other' } }, 'enter NotOwned'],
    ['for a held OSD', { ...fresh, workload: { holder: { name: 'x', running: true } } }, 'enter AlreadyHeld'],
    [
      'for one that another has been admitted for a moment ago',
      { ...fresh, admissions: [admission('host n1', 'old')] },
      'enter AlreadyHeld',
    ],
    ['for an earlier uuid', { ...fresh, spec: { target: { osds: [3], uuids: [] } } }, 'enter UuidMismatch'],
    ['to replace one of the OSDs of a disk', { ...fresh, seen: sharing }, 'enter UnsupportedLayout'],
    ['to remove one of them', { ...fresh, seen: sharing, spec: remove }, 'admit'],
    ['to remove one that was purged by hand', { ...fresh, osd: null, spec: remove }, 'admit'],
    [
      'to remove what its set would make again',
      { ...fresh, spec: remove, workload: onClaims, resolvedTarget: { ids: [3], spare: new Map([['s', 0]]) } },
      'enter SetWouldRefill',
    ],
    ['to replace what its set would not', { ...fresh, workload: onClaims }, 'enter NotInSpec'],
    [
      'that cannot finish',
      { ...fresh, forecastResult: forecastResult({ verdict: 'CannotDrain' }) },
      'enter CannotDrain',
    ],
    [
      'that only follows a kept id needs no drain',
      { ...fresh, osd: destroyed, forecastResult: forecastResult({ verdict: 'CannotDrain' }) },
      'admit',
    ],
    [
      'for a pace where Ceph has no upmaps',
      { ...fresh, spec: { pace: 1 }, map: { allowsUpmap: false } },
      'enter UpmapUnsupported',
    ],
    ['is not refused because Ceph is silent', { ...fresh, unreachable: 'timeout' }, 'stall CephUnreachable'],
    ['waits under a pause', { ...fresh, cluster: cluster({ suspendOsds: [3] }) }, 'wait Paused'],
    ['joins another in its failure domain', { ...fresh, admissions: [admission('host n1')] }, 'admit'],
    ['waits for one in another', { ...fresh, admissions: [admission('host n2')] }, 'wait WaitingForTurn'],
    ['not if that one only awaits a disk', { ...fresh, admissions: [admission('host n2', 'destroyed')] }, 'admit'],
    ['nor if its own OSD is down', { ...fresh, osd: { up: false }, admissions: [admission('host n2')] }, 'admit'],
    [
      'keeps to maxOperations',
      { ...fresh, admissions: [admission('host n1')], settings: readSettings({ policy: { maxOperations: 1 } }) },
      'wait WaitingForTurn',
    ],
    [
      'is refused at once if it could not finish after its turn',
      { ...fresh, admissions: [admission('host n2')], forecastResult: forecastResult({ verdict: 'DoesNotFit' }) },
      'enter DoesNotFit',
    ],
    ['for a forecast ends with it', { ...fresh, spec: { action: 'ForecastRemove' } }, 'enter Completed'],
    [
      "also for another tool's OSD",
      { ...fresh, spec: { action: 'ForecastReplace' }, workload: null, seen: { node: undefined } },
      'enter Completed',
    ],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));

  test.each<[number, OsdOperationSpec['action'], string]>([
    [12_000, 'Replace', 'admit'],
    [12_001, 'Replace', 'enter TooLarge'],
    [12_001, 'Remove', 'admit'],
  ])('in a cluster of %i OSDs, to %s one: %s', (length, action, step) => {
    const osds = Array.from({ length }, (_, id) => cephOsd({ id, uuid: id === 3 ? 'old' : `uuid-${id}` }));
    expect(stepFor({ ...fresh, spec: { action }, map: { osds } })).toBe(step);
  });

  test('is marked out as it is admitted, unless its weight or its PGs must go first', () => {
    const outs = [{}, remove, { pace: 1 }].map((spec) => decide(factsFor({ ...fresh, spec })));
    expect(outs).toMatchObject([{ out: [3] }, { out: [] }, { out: [] }]);
  });

  test.each([
    [['wwn:sdb'], 'SwapData'],
    [['wwn:fast'], 'SwapMetadata'],
  ])('for the disks %j is a %s', (disks, fate) => {
    const workload = { record: record({ metadataDisk: device('fast') }), holder: undefined };
    expect(decide(factsFor({ ...fresh, workload, resolvedTarget: { ids: [3], disks } }))).toHaveProperty(
      'entry.fields.osds.0.fate',
      fate,
    );
  });
});

describe('a proposed removal', () => {
  const clean = { ...cluster(), status: { ceph: { health: 'HEALTH_OK', pgsClean: true } } };
  const proposed = (spec: Partial<OsdOperationSpec> = {}, strangers: string[] = []): Change => ({
    ...fresh,
    cluster: clean,
    spec: { ...remove, proposed: true, target: { node: 'n1' }, ...spec },
    resolvedTarget: { ids: [3], dropped: { still: true, strangers } },
  });
  const approved = proposed({ approved: true });
  const settings = readSettings({ policy: { autoRemove: 'On' } });
  test.each<Row>([
    ['waits for approval', proposed(), 'stall AwaitingApproval'],
    ['begins with it', approved, 'admit'],
    ['or under the policy', { ...proposed(), settings }, 'admit'],
    [
      'which does not cover an evacuated node',
      { ...proposed(), settings, labels: { [labels.evacuation]: 'e' } },
      'stall AwaitingApproval',
    ],
    [
      'unless the node may only be misspelt',
      { ...proposed({}, ['spec.storage.nodes[0].name']), settings },
      'stall AwaitingApproval',
    ],
    [
      'never once the node is back',
      { ...approved, resolvedTarget: { ids: [3], dropped: { still: false, strangers: [] } } },
      'wait NotDropped',
    ],
    [
      'never while a PG is unclean',
      { ...approved, forecastResult: forecastResult({}, { clean: false }) },
      'wait NotClean',
    ],
    [
      'never with under 5% left free',
      { ...approved, forecastResult: forecastResult({ freePercent: 4.9 }) },
      'stall TooLittleFree',
    ],
    [
      'under the policy, waits until it could finish',
      { ...proposed(), settings, forecastResult: forecastResult({ verdict: 'CannotDrain' }) },
      'stall CannotDrain',
    ],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});

describe('a target', () => {
  const fast = device('fast');
  const node = osdNode({
    inventory: [device('sdb'), fast, device('sdc', { id: 'wwn:new', serial: 'new' })],
    osds: [
      listed(3, { metadataDisk: fast }),
      listed(4, { disk: device('sdc'), metadataDisk: fast }),
      listed(5, { disk: device('sdd') }),
    ],
  });
  const claims = [0, 10, 2].map((index) =>
    Claim.schema.parse({
      metadata: metadata(`c${index}`, {
        labels: { [labels.deviceSet]: 's', [labels.setIndex]: String(index) },
        annotations: {
          [annotations.osd]: JSON.stringify(record({ id: 20 + index, node: index === 0 ? 'n1' : undefined })),
        },
      }),
      spec: { resources: {} },
      status: {},
    }),
  );
  const template = { spec: { volumeMode: 'Block', resources: { requests: { storage: '10Gi' } } } };
  const settings = readSettings({
    storage: { storageClassDeviceSets: [{ name: 's', count: 2, volumeClaimTemplates: [template] }] },
  });
  test.each<[string, Target, number[] | string]>([
    ['a node, with the claims that are bound to it', { node: 'n1' }, [3, 4, 5, 20]],
    ['a disk by name', { node: 'n1', device: 'sdb' }, [3]],
    ['a metadata device by link', { node: 'n1', device: '/dev/disk/by-id/ata-fast' }, [3, 4]],
    ['a pulled disk by serial', { node: 'n1', device: 'S-sdc' }, [4]],
    ['a pulled disk by its last name', { node: 'n1', device: 'sdd' }, [5]],
    ['but not by a name that another disk has now', { node: 'n1', device: 'sdc' }, 'AmbiguousDisk'],
    ['a disk that never was', { node: 'n1', device: 'sdz' }, 'UnknownDisk'],
    ["a set's highest indexes", { deviceSet: 's' }, [30]],
    ['a set that never was', { deviceSet: 't' }, 'NothingToDo'],
  ])('%s', (_, target, meant) => {
    const resolvedTarget = resolvedTargetOf(operation({}, { ...remove, target }), settings, {
      node,
      claims,
      inCrush: [],
    });
    expect('ids' in resolvedTarget ? resolvedTarget.ids : resolvedTarget.reason).toEqual(meant);
  });
});

describe('an OSD whose replacement waits for a disk', () => {
  const waiting = (holder: Partial<Holder> = {}): Change => ({
    ...fresh,
    spec: remove,
    osd: destroyed,
    workload: { readyForSwap: true, holder: { name: 'x', running: true, readyForSwap: [3], ...holder } },
  });
  test.each<Row>([
    ['is removed in its place', waiting(), 'supersede x'],
    [
      'once that has let go',
      {
        ...waiting(),
        admissions: [{ ...admission('host n1', 'old'), name: 'x', osds: [{ id: 3, uuid: 'old' }] }],
        deletedOperations: ['x'],
      },
      'wait Superseding',
    ],
    ['also if that has another OSD, which is back', waiting({ readyForSwap: [2, 3] }), 'supersede x'],
    [
      'but not if that waits for another disk too',
      { ...waiting({ readyForSwap: [3, 4] }), map: { osds: [3, 4].map((id) => cephOsd({ id, ...destroyed })) } },
      'enter AlreadyHeld',
    ],
    ['nor if it has found a disk', waiting({ readyForSwap: undefined }), 'enter AlreadyHeld'],
    ['is not replaced twice', { ...waiting(), spec: {} }, 'enter AlreadyHeld'],
    [
      'keeps its replacement if the removal is refused',
      { ...waiting(), forecastResult: forecastResult({ verdict: 'CannotDrain' }) },
      'enter CannotDrain',
    ],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});

describe('a rebuild', () => {
  const host = { name: 'n1', labels: {}, ready: true, cordoned: false, taints: [] };
  const node = osdNode({ inventory: [device('sdb')], osds: [{ ...record(), state: 'Up', in: true }] });
  const withPgs = (pgsClean: boolean): OsdCluster => ({
    ...cluster(),
    status: { ceph: { health: 'HEALTH_OK', pgsClean } },
  });
  const rebuild: Change = {
    ...fresh,
    spec: { action: 'Rebuild' },
    seen: { node, host },
    cluster: withPgs(true),
    settings: readSettings({ storage: { useAllNodes: true, useAllDevices: true } }),
  };
  const refilling = { ...admission('host n1', 'destroyed'), rebuild: true };
  test.each<Row>([
    ['begins in a quiet cluster', rebuild, 'admit'],
    [
      'is refused if the spec would not take the disk again',
      { ...rebuild, settings: readSettings({}) },
      'enter NotRebuildable',
    ],
    [
      'or if it names two disks',
      {
        ...rebuild,
        second: { workload: { holder: undefined, record: record({ id: 4, uuid: 'other', disk: undefined }) } },
      },
      'enter NotRebuildable',
    ],
    [
      'stops no OSD if the spec has changed during the drain',
      { ...running, spec: rebuild.spec, seen: rebuild.seen, status: { phase: 'Draining' } },
      'stall NotRebuildable',
    ],
    ['waits for another that has destroyed its OSD', { ...rebuild, admissions: [refilling] }, 'wait WaitingForTurn'],
    ['and for backfill', { ...rebuild, cluster: withPgs(false) }, 'wait NotClean'],
    [
      'also if the status is behind',
      { ...rebuild, forecastResult: forecastResult({}, { clean: false }) },
      'wait NotClean',
    ],
  ])('%s', (_, change, step) => expect(stepFor(change)).toBe(step));
});
