import { type DiskRef, type Failure, isIoError, type OsdNodeStatus, reconcileStatusOf } from '@spirula/api';
import { describePresentDisk, Inventory, nameDisk, presentDevice, swapAdvice, swappedDisk } from '@spirula/disks';
import type { Held, Member } from '../facts.ts';
import { stall, type Step } from '../steps.ts';

/** How far the provisioner has come in preparing a new disk, or new claims, for the kept id of a destroyed OSD. */
export interface ReplacementProgress {
  /** The message that tells the administrator what to swap. */
  swap: string;
  /** The same message without a /dev name, for the entry in `status.steps`, which is kept and may outlast that name. */
  lastingSwap: string;
  /** Whatever is known about why no new disk or volume has been taken yet. */
  hint: string;
  preparing?: { what: string; message: string };
  failure?: Step;
  /** The OSD uuids of the prepares that failed. Any of these OSDs may still hold the id in Ceph. */
  failed: string[];
}

export function replacementProgressOf(held: Held, member: Member): ReplacementProgress {
  return member.targetOsd.claims ? onClaims(held, member) : onNode(held, member);
}

function onNode({ members }: Held, member: Member): ReplacementProgress {
  const { id, targetOsd, node } = member;
  const status = node?.status ?? {};
  const { prepare, failures = [], inventory = [], disks = [] } = status;
  const old = swappedDisk(targetOsd);
  const destroyed = members.map((one) => one.targetOsd.uuid);
  const advice = old && swapAdvice(targetOsd.node ?? 'its node', status, old, destroyed);
  const anyDisk = `Put a blank disk into ${targetOsd.node}.`;
  const isTry = ({ keptId, uuid }: { keptId?: number; uuid: string }): boolean =>
    keptId === id && uuid !== targetOsd.uuid;
  // A failure is added to `failures` only once its Job has ended, a moment after its item in `prepare` has failed.
  // Until then, the item still counts as being prepared.
  const item = prepare?.items.find(
    ({ osds, state }) => osds.some(isTry) && (state === 'Prepared' || prepare.finishedAt === undefined),
  );
  const failure = failures.findLast(({ osds, disk }) => osds.some(isTry) && presentDevice(status, disk));
  const devices = new Inventory(inventory);
  const isBlank = (disk: DiskRef): boolean => {
    const device = presentDevice(status, disk);
    return device !== undefined && !devices.obstacle(device);
  };
  const passedOver = disks.filter((disk) => disk.use === 'skip' && isBlank(disk)).slice(0, 3);
  const why = passedOver
    .map((disk) => `${describePresentDisk(status, disk)} is blank, and not taken: ${disk.reason}.`)
    .join(' ');
  return {
    swap: advice?.message ?? anyDisk,
    lastingSwap: advice?.lasting ?? anyDisk,
    hint: `The new disk is noticed by itself. ${why || `If it is not, "spirula why ${targetOsd.node}" gives the reason.`}`,
    preparing: item && {
      what: `${nameDisk(status, item.disk)} on ${targetOsd.node}`,
      message: reconcileStatusOf(status)?.message ?? '',
    },
    failure: failure && failedOnNode(member, status, failure),
    failed: failures.flatMap(({ osds }) => osds.map(({ uuid }) => uuid)),
  };
}

function failedOnNode({ id, targetOsd }: Member, status: OsdNodeStatus, { disk, kind, message }: Failure): Step {
  const said = `The prepare of ${describePresentDisk(status, disk)} on ${targetOsd.node} failed: ${message}`;
  if (!isIoError(message)) {
    const refused = `Nothing was written to it. Clear that cause, or put in another disk. osd.${id} keeps its id.`;
    const failed = `No I/O error was reported, so fix that cause. The disk is tried again, and osd.${id} keeps its id.`;
    return stall('PrepareFailed', said, kind === 'Refused' ? refused : failed);
  }
  const next = targetOsd.metadataDisk
    ? `The kernel's log on ${targetOsd.node} says whether that disk or its metadata device has the I/O error. Change that one.`
    : 'Put in another.';
  return stall('NewDiskFailed', said, `${next} osd.${id} keeps its id.`);
}

function onClaims(
  { cluster: { status } }: Held,
  { id, targetOsd, claims, workload, osd }: Member,
): ReplacementProgress {
  const name = targetOsd.claims?.data;
  const attempt = claims?.attempt?.keptId === id ? claims.attempt : undefined;
  const { state = 'Prepared', message = '' } = attempt?.outcome ?? {};
  const said =
    reconcileStatusOf(status.deviceSets?.find((set) => set.name === workload?.record.deviceSet) ?? {})?.message ?? '';
  const swap = `The claim ${name} is made anew, and needs a volume.`;
  const trouble = `The new claim ${name} could not be prepared: ${message}`;
  const failure = isIoError(message)
    ? stall('NewDiskFailed', trouble, `Put in another. osd.${id} keeps its id.`)
    : stall('PrepareFailed', trouble, `No I/O error was reported, so fix that cause. osd.${id} keeps its id.`);
  return {
    swap,
    lastingSwap: swap,
    hint: said,
    // Until the new OSD has taken the id, the prepare Job may only be waiting for the claim's volume.
    preparing:
      attempt && state === 'Prepared' && attempt.uuid === osd?.uuid
        ? { what: `the claim ${name}`, message: said }
        : undefined,
    failure: state === 'Prepared' ? undefined : failure,
    failed: attempt ? [...attempt.undo, ...(state === 'Prepared' ? [] : [attempt.uuid])] : [],
  };
}
