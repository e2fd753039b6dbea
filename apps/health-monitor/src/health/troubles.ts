import { type DiskRef, type OsdNode, type Trouble, type TroubleKind } from '@spirula/api';
import type { CephDevice, OsdMap } from '@spirula/ceph';
import { diskArgument, type Host, isGone, nameDisk } from '@spirula/disks';
import { type DisruptionReservation, holdsNoout } from '@spirula/disruptions';
import { podTrouble } from '@spirula/kube';
import type { OwnOsd } from '../workloads.ts';
import { flapping } from './flap-tracker.ts';

/** A disk counts as failing if it is expected to fail within this time. Ceph's device health warns as far ahead. */
const failingWithinMs = 12 * 7 * 86_400_000;

export interface HealthFacts {
  now: number;
  map: OsdMap;
  osds: OwnOsd[];
  hosts: Host[];
  nodes: OsdNode[];
  reservations: DisruptionReservation[];
  devices: CephDevice[];
  flappers: number[];
  /** The troubles that the OsdCluster's status already lists. A trouble that lasts keeps its `since` from there. */
  before: Trouble[];
}

export interface Finding extends Trouble {
  kind: TroubleKind;
  /** The disk that is at fault, if that is known. */
  disk?: DiskRef;
}

export const isNodeUp = ({ hosts }: Pick<HealthFacts, 'hosts'>, { node }: OwnOsd): boolean =>
  node === undefined || hosts.some(({ name, ready }) => name === node && ready);

/**
 * Returns the troubles of the OsdCluster's own OSDs. What an operation, an update or a node drain does to an OSD on
 * purpose is not a trouble.
 */
export function troublesOf(facts: HealthFacts): Finding[] {
  const { now } = facts;
  const hosts = Map.groupBy(facts.hosts, ({ name }) => name);
  const nodes = Map.groupBy(facts.nodes, ({ spec }) => spec.node);
  const reservations = Map.groupBy(facts.reservations, ({ uuid }) => uuid);
  const devices = facts.devices.filter(({ failsBy = Infinity }) => failsBy < now + failingWithinMs);
  const factsFor = ({ node = '', osd }: OwnOsd): HealthFacts => ({
    ...facts,
    hosts: hosts.get(node) ?? [],
    nodes: nodes.get(node) ?? [],
    reservations: reservations.get(osd.uuid) ?? [],
    devices,
  });
  return facts.osds.filter(({ held }) => !held).flatMap((own) => troublesOfOsd(factsFor(own), own));
}

/** Returns one OSD's troubles. The caller has cut `facts` down to this OSD, and `devices` to those that are failing. */
function troublesOfOsd(facts: HealthFacts, own: OwnOsd): Finding[] {
  const { now, reservations, before } = facts;
  const { record, osd, pods, node } = own;
  const { id } = osd;
  const name = `osd.${id}`;
  const found: Finding[] = [];
  const add = (kind: TroubleKind, message: string, next: string, disk?: DiskRef, began?: number): void => {
    const since =
      before.find((old) => old.osd === id && old.kind === kind)?.since ?? new Date(began ?? now).toISOString();
    found.push({ osd: id, kind, message, next, since, disk });
  };
  const logs = `"spirula logs ${name} --previous" says why.`;
  const nodeUp = isNodeUp(facts, own);
  const planned = reservations.some((reservation) => reservation.uuid === osd.uuid && holdsNoout(reservation, now));

  if (!osd.up && !osd.fresh && !planned)
    add('Down', `${name} is down.`, `Run "spirula why ${name}".`, undefined, osd.downSince);
  if (facts.flappers.includes(id))
    add(
      'Flapping',
      `${name} has gone down ${flapping.times} times in ${flapping.withinMs / 60_000} minutes.`,
      `Check its network and memory. ${logs}`,
    );
  const crashing = pods.find(({ status }) =>
    status.containerStatuses.some(({ restartCount = 0 }) => restartCount >= 2),
  );
  const crash = crashing && !osd.up && nodeUp ? podTrouble(crashing) : undefined;
  if (crash !== undefined) add('CrashLooping', `${name} keeps exiting: ${crash}`, logs);
  if (osd.fullness !== undefined)
    add('NearlyFull', `Ceph has marked ${name} ${osd.fullness}.`, 'Add disks, or delete data.');
  if (!nodeUp && !planned && pods.some(({ spec }) => spec.nodeName === node))
    add(
      'PodStuck',
      `The pod of ${name} is on ${node}, which does not report.`,
      `Bring the node back, or run "spirula node evacuate ${node}". The pod is not deleted by force, since it may still be running.`,
    );

  const disks = [record.metadataDisk ?? [], record.walDisk ?? [], record.disk ?? []].flat();
  const status = facts.nodes.find(({ spec }) => spec.node === node)?.status ?? {};
  // The advice names a disk that has no serial by its OSD, which is plainest, but only if it is the OSD's data disk.
  const replace = (disk: DiskRef | undefined): string => {
    const byOsd = !disk || node === undefined || (disk.serial === undefined && disk === record.disk);
    return `Run "spirula replace ${byOsd ? name : diskArgument(status, node, disk)}".`;
  };
  const gone = disks.find((disk) => nodeUp && isGone(status, disk));
  if (gone)
    add('DiskMissing', `On ${node}, ${nameDisk(status, gone)} of ${name} is offline or gone.`, replace(gone), gone);
  const doomed = facts.devices.find(({ osds }) => osds.includes(id));
  if (doomed) {
    // Ceph knows a disk by its serial, which the OSD's data disk and its metadata device may share.
    const fitting = disks.filter(({ serial }) => serial && doomed.name.endsWith(serial.replaceAll(' ', '_')));
    const disk = fitting.length === 1 ? fitting[0] : undefined;
    const day = new Date(doomed.failsBy ?? now).toISOString().slice(0, 10);
    add('DiskFailing', `Ceph expects ${doomed.name} of ${name} to fail by ${day}.`, replace(disk), disk);
  }
  return found;
}
