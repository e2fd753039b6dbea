import {
  describeDisk,
  formatBytes,
  isCopy,
  type NodeOsd,
  osdNames,
  type OsdNodeStatus,
  type OsdOperation,
  reconcileStatusOf,
  type Refusal,
  someOf,
} from '@spirula/api';
import { lookUp } from '@spirula/ceph';
import { enter, record, stall, wait } from '@spirula/controller';
import { ambiguityOf, findDisk, Inventory, osdsOn, refOf } from '@spirula/disks';
import { isParkedWeight, noUpmap, weightForSize } from '@spirula/movement';
import { type CephFacts, type Facts, type Held, idsOf } from '../facts.ts';
import type { Step } from '../steps.ts';

// The successors of a copy are the new OSDs that `spec.with` names. The provisioner makes them, and parks them.

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/** Returns the OSDs on the disk or node that `spec.with` names. */
function osdsNamed({ spec, status }: OsdOperation, node: OsdNodeStatus): NodeOsd[] {
  const { device } = spec.with ?? {};
  const osds =
    device === undefined
      ? (node.osds ?? [])
      : osdsOn(node, status.copy?.disk ? [status.copy.disk] : findDisk(node, device));
  return osds.filter(({ state }) => state !== 'Destroyed');
}

/** Refuses a copy to a disk or node that is in use. The disk or node need not be there yet. */
export function copyRefusal(
  { operation, osds, destination }: Facts,
  { map, crush, usage }: CephFacts,
): Refusal | undefined {
  const { spec } = operation;
  if (!isCopy(spec) || !spec.with) return undefined;
  if (!map.allowsUpmap) return noUpmap;
  const { node, device } = spec.with;
  const refusal = (message: string): Refusal => ({ reason: 'UnusableSuccessor', message });
  const down = osds.filter(({ id }) => !lookUp(map).byId.get(id)?.up || !lookUp(map).byId.get(id)?.in);
  if (down.length > 0)
    return {
      reason: 'OsdDown',
      message: `Nothing can be copied from ${osdNames(idsOf(down))}, being down or out. Leave out --with.`,
    };
  if (!destination)
    return device === undefined ? undefined : refusal(`${node} is not a storage node. "spirula disks" lists those.`);
  const { status } = destination;
  const ambiguity = device === undefined ? undefined : ambiguityOf(status, node, device);
  if (ambiguity) return ambiguity;

  const there = osdsNamed(operation, status);
  const inUse = there.filter(({ id, state }) => state !== 'Starting' && !isParkedWeight(crush?.weightOf(id)));
  if (inUse.length > 0)
    return refusal(
      `${device ?? node} already holds data, as ${osdNames(idsOf(inUse))}. Name a blank disk, or run "spirula remove" for the old one.`,
    );
  const inventory = new Inventory(status.inventory ?? []);
  const disk = device === undefined ? undefined : inventory.withId(findDisk(status, device)[0]?.id ?? '');
  if (!disk) return undefined;
  const isBeingPrepared = status.prepare?.items.some((item) => item.disk.id === disk.id && !status.prepare?.finishedAt);
  const obstacle = there.length > 0 || isBeingPrepared ? undefined : inventory.obstacle(disk);
  if (obstacle !== undefined) return refusal(`${describeDisk(disk)} on ${node} cannot be used: ${obstacle}.`);
  const used = sum(osds.map(({ id }) => usage?.get(id)?.used ?? 0));
  return used < (disk.sizeBytes ?? Infinity) * map.backfillfull
    ? undefined
    : {
        reason: 'DoesNotFit',
        message: `${describeDisk(disk)} is too small for ${formatBytes(used)}. Name a larger disk.`,
      };
}

/** Returns the next step until the successors are up and have been recorded. */
export function findSuccessors({ operation, members, destination, ceph }: Held): Step {
  const { map, crush, usage } = ceph;
  const { node = '', device } = operation.spec.with ?? {};
  const { copy = {} } = operation.status;
  const status = destination?.status ?? {};
  const [named] = device === undefined || copy.disk ? [] : findDisk(status, device);
  // A kernel name may pass to another disk, so the disk is recorded by its id.
  if (named) return record({ copy: { ...copy, disk: refOf(named) } });

  const osds = osdsNamed(operation, status).filter(({ id }) => isParkedWeight(crush?.weightOf(id)));
  const isPreparing = status.prepare !== undefined && status.prepare.finishedAt === undefined;
  const isReady = ({ id, uuid }: NodeOsd): boolean =>
    lookUp(map).byUuid.get(uuid)?.up === true && usage?.has(id) === true;
  const isComplete = !isPreparing && osdsNamed(operation, status).every(({ state }) => state !== 'Starting');
  if (osds.length === 0 || !isComplete || !osds.every(isReady)) {
    const row = status.disks?.find(({ id, use }) => id === copy.disk?.id && use === 'skip');
    const what = device === undefined ? `the new OSDs of ${node}` : `a new OSD on ${device} of ${node}`;
    const next = !destination
      ? `Add ${node} to the OsdCluster.`
      : device !== undefined && !copy.disk
        ? `Plug it in. ${node} has no such disk yet.`
        : row
          ? `That disk is not taken yet: ${row.reason.replace(/\.$/, '')}.`
          : (reconcileStatusOf(status)?.message ?? '');
    return wait('WaitingForSuccessor', `Waiting for ${what}.`, next, osds.length > 0 ? 1000 : 10_000);
  }

  const names = osdNames(idsOf(osds));
  const classesOf = (some: { id: number }[]): string[] =>
    [...new Set(some.map(({ id }) => crush?.classOf(id) ?? 'none'))].toSorted();
  const [oldClasses, newClasses] = [classesOf(members), classesOf(osds)];
  if (String(oldClasses) !== String(newClasses) && crush?.selectsClass(map.pools, ...oldClasses, ...newClasses)) {
    const message = `The class of ${names} is ${someOf(newClasses)}, that of ${osdNames(idsOf(members))} is ${someOf(oldClasses)}, and a pool's rule tells them apart.`;
    return stall(
      'ClassDiffers',
      message,
      'Give the new disk the same deviceClass and run "spirula rebuild --drifted", or cancel.',
    );
  }
  const sizeOf = ({ id }: NodeOsd): number => usage?.get(id)?.total ?? 0;
  const [room, used] = [sum(osds.map(sizeOf)), sum(members.map(({ id }) => usage?.get(id)?.used ?? 0))];
  if (used >= room * map.backfillfull)
    return stall('DoesNotFit', `${formatBytes(used)} do not fit on ${names}.`, 'Add a disk there, or cancel.');

  const oldWeight = sum(members.map(({ targetOsd }) => targetOsd.before.crushWeight ?? 0));
  const successors = osds.map((osd) => {
    const weight = Math.max(0.0001, Math.min((oldWeight * sizeOf(osd)) / room, weightForSize(sizeOf(osd)) * 1.01));
    return { id: osd.id, uuid: osd.uuid, node, weight };
  });
  return enter('Draining', `Copying the data of ${osdNames(idsOf(members))} to ${names}.`, {
    copy: { ...copy, successors },
  });
}
