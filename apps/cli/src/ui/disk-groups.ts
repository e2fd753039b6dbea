import {
  type CommonStatus,
  type DiskRef,
  fullnessOf,
  isRemoved,
  type NodeOsd,
  type OsdNode,
  recordOf,
} from '@spirula/api';
import { presentDevice, swapAdvice, swappedDisk, unconfirmedDisks } from '@spirula/disks';
import type { ViewModel } from './view-model.ts';

/**
 * The states of a disk, ordered from the state that most needs a person to the state that needs one least. Each state
 * has its own sign, so that no information depends on colour alone.
 */
export const states = {
  pull: { sign: '⏏', words: 'Pull this disk' },
  down: { sign: '✕', words: 'Down or missing' },
  warning: { sign: '!', words: 'Failing, flapping or nearly full' },
  busy: { sign: '↻', words: 'Being worked on' },
  out: { sign: '○', words: 'Out' },
  unknown: { sign: '?', words: 'Not known' },
  up: { sign: '', words: 'Up' },
  metadata: { sign: 'm', words: 'Metadata device' },
  unused: { sign: '–', words: 'Not used' },
} as const;
export type State = keyof typeof states;

/** One cell of the map, which shows a disk or the data PVC of an OSD. */
export interface Cell {
  /**
   * The disk's path, or the PVC's name. The path is empty for a disk that has gone, because another disk may now have
   * its last path.
   */
  path: string;
  serial?: string;
  slot?: string;
  sizeBytes?: number;
  osds: number[];
  state: State;
  percent?: number;
  reason: string;
}

/** The disks of one node, or the PVCs of one device set. */
export interface DiskGroup {
  name: string;
  rack: string;
  status: CommonStatus;
  cells: Cell[];
}

const order = Object.keys(states) as State[];
export const worstOf = (some: State[]): State => order.find((state) => some.includes(state)) ?? 'unused';
export const needsAttention = (state: State): boolean => order.indexOf(state) <= order.indexOf('warning');

function stateOf({ state, heldBy, ...osd }: NodeOsd, troubled: boolean, isPlanned: boolean): State {
  if (state === 'Destroyed' || heldBy !== undefined || state === 'Starting') return 'busy';
  if (state !== 'Up') return isPlanned && !troubled ? 'busy' : 'down';
  return troubled ? 'warning' : osd.in ? 'up' : 'out';
}

function absence(status: OsdNode['status'], disk: DiskRef): string {
  const places = unconfirmedDisks(status, disk).map(({ path }) => path);
  return places.length > 0 ? `It may be ${places.join(' or ')}, but no label has confirmed that.` : 'It is not there.';
}

function diskGroupOf(
  { spec, status }: OsdNode,
  { cluster, operations, problems }: ViewModel,
  fullness: Map<number, number>,
): DiskGroup {
  const { disks = [], osds = [] } = status;
  const { troubles = [], budget, update } = cluster.status;
  const isDrained = budget?.drains?.some(({ node, allowed }) => allowed && node === spec.node) ?? false;
  // The operation knows which disk is the old one, and its phase shows when nothing more is to be erased from that
  // disk.
  const swapped = operations
    .filter((operation) => operation.status.phase === 'ReadyForSwap')
    .flatMap((operation) => operation.status.osds ?? [])
    .filter(({ node }) => node === spec.node);
  const destroyed = swapped.map(({ uuid }) => uuid);
  const absent = osds.flatMap(({ disk }) =>
    disk && !disks.some(({ id }) => id === disk.id)
      ? [{ ...disk, path: '', use: 'gone', reason: absence(status, disk), sizeBytes: undefined }]
      : [],
  );
  const cells = [...disks, ...new Map(absent.map((disk) => [disk.id, disk])).values()].map(
    ({ id, path, serial, sizeBytes, use, reason }): Cell => {
      const own = osds.filter(({ disk }) => disk?.id === id);
      const served = osds.filter(({ metadataDisk }) => metadataDisk?.id === id);
      const said = troubles.filter(({ osd }) => own.some((one) => one.id === osd));
      const found = own.map((osd) =>
        stateOf(osd, said.length > 0, isDrained || (update?.restarting?.includes(osd.id) ?? false)),
      );
      const old = swapped.map(swappedDisk).find((disk) => disk?.id === id);
      const advice = old && swapAdvice(spec.node, status, old, destroyed);
      const idle = use === 'metadata' ? 'metadata' : use === 'data' && !cluster.spec.suspend ? 'busy' : 'unused';
      const device = presentDevice(status, { id, path, serial });
      // Each path of a multipath disk has a cell of its own.
      const isPulled = advice?.state === 'Pull' && device?.path === path && problems.length === 0;
      const state = isPulled ? 'pull' : own.length > 0 ? worstOf(found) : idle;
      const percents = own.flatMap((osd) => (osd.state === 'Up' ? (fullness.get(osd.id) ?? 0) : []));
      return {
        path,
        serial,
        sizeBytes,
        slot: device?.slot ?? own[0]?.bay?.slot,
        osds: [...own, ...served].map((osd) => osd.id),
        state,
        percent: percents.length > 0 ? Math.max(...percents) : undefined,
        reason:
          advice?.message ??
          ([...said.map(({ message }) => message), ...own.flatMap(({ message }) => message ?? [])].join(' ') || reason),
      };
    },
  );
  const location = osds[0]?.location ?? '';
  const rack = ['rack', 'row', 'room', 'datacenter', 'zone']
    .map((type) => new RegExp(`\\b${type}=\\S+`).exec(location)?.[0])
    .find(Boolean);
  return { name: spec.node, rack: rack?.replace('=', ' ') ?? 'Nodes', status, cells };
}

function setsOf({ cluster: { status }, claims }: ViewModel, fullness: Map<number, number>): DiskGroup[] {
  const records = claims.flatMap((claim) => (isRemoved(claim) ? [] : (recordOf(claim) ?? [])));
  const { down, out } = status.ceph ?? {};
  return (status.deviceSets ?? []).map((set) => ({
    name: set.name,
    rack: 'Device sets',
    status: set,
    cells: records
      .filter(({ deviceSet }) => deviceSet === set.name)
      .map(({ id, claims: own }): Cell => {
        const said = status.troubles?.filter(({ osd }) => osd === id) ?? [];
        // The OsdCluster's status lists only the first 50 OSDs that are down.
        const calm = !down || (down.length >= 50 && set.up < set.osds) ? 'unknown' : out?.includes(id) ? 'out' : 'up';
        const state = down?.includes(id) ? 'down' : said.length > 0 ? 'warning' : calm;
        return {
          path: own?.data ?? '',
          osds: [id],
          state,
          percent: fullness.get(id) ?? 0,
          reason: said.map(({ message }) => message).join(' '),
        };
      }),
  }));
}

const { compare } = new Intl.Collator('en', { numeric: true });

export function diskGroupsOf(model: ViewModel): DiskGroup[] {
  const fullness = fullnessOf(model.report);
  const nodes = model.nodes.map((node) => diskGroupOf(node, model, fullness));
  return [...nodes.sort((a, b) => compare(a.rack, b.rack) || compare(a.name, b.name)), ...setsOf(model, fullness)];
}
