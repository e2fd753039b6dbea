import { type DiskRef, isIoError, reconcileStatusOf } from '@spirula/api';
import { stall } from '@spirula/controller';
import {
  attemptsOnClaim,
  attemptsOnNode,
  describePresentDisk,
  failedOsds,
  hasFailed,
  Inventory,
  isGone,
  nameDisk,
  type PrepareAttempt,
  presentDevice,
  swapAdvice,
  swappedDisk,
} from '@spirula/disks';
import type { Held, Member } from '../facts.ts';
import { type Step } from '../steps.ts';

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

/** What differs between an OSD on a node's disk and one on PVCs: where its attempts are kept, and the words for them. */
interface Backing extends Pick<ReplacementProgress, 'swap' | 'lastingSwap' | 'hint'> {
  attempts: PrepareAttempt[];
  /** Whether an attempt says anything about what is there now. */
  isCurrent(attempt: PrepareAttempt): boolean;
  nameOf(attempt: PrepareAttempt): string;
  describeFailure(attempt: PrepareAttempt): string;
  /** The provisioner's own status message for the node or the device set. */
  said: string;
}

export function replacementProgressOf(held: Held, member: Member): ReplacementProgress {
  const { id, targetOsd } = member;
  const backing = targetOsd.claims ? onClaims(held, member) : onNode(held, member);
  const { swap, lastingSwap, hint, attempts } = backing;
  const own = attempts.filter(
    (attempt) =>
      attempt.osds.some(({ keptId, uuid }) => keptId === id && uuid !== targetOsd.uuid) && backing.isCurrent(attempt),
  );
  const [running, failure] = [own.find((attempt) => !hasFailed(attempt)), own.findLast(hasFailed)];
  return {
    swap,
    lastingSwap,
    hint,
    preparing: running && { what: backing.nameOf(running), message: backing.said },
    failure: failure && stallFor(member, failure, backing.describeFailure(failure)),
    failed: failedOsds(attempts).map(({ uuid }) => uuid),
  };
}

function stallFor({ id, targetOsd }: Member, { state, message = '' }: PrepareAttempt, said: string): Step {
  const { metadataDisk, node } = targetOsd;
  const kept = `osd.${id} keeps its id.`;
  if (isIoError(message)) {
    const which = `The kernel's log on ${node} says whether that disk or its metadata device has the I/O error. Change that one.`;
    return stall('NewDiskFailed', said, `${metadataDisk ? which : 'Put in another.'} ${kept}`);
  }
  return state === 'Refused'
    ? stall('PrepareFailed', said, `Nothing was written to it. Clear that cause, or put in another disk. ${kept}`)
    : stall(
        'PrepareFailed',
        said,
        `No I/O error was reported, so fix that cause. The disk is tried again, and ${kept}`,
      );
}

function onNode({ members }: Held, { targetOsd, node }: Member): Backing {
  const status = node?.status ?? {};
  const { inventory = [], disks = [] } = status;
  const old = swappedDisk(targetOsd);
  const destroyed = members.map((one) => one.targetOsd.uuid);
  const advice = old && swapAdvice(targetOsd.node ?? 'its node', status, old, destroyed);
  const staying = targetOsd.fate === 'Rebuild' && targetOsd.disk && !isGone(status, targetOsd.disk) && targetOsd.disk;
  const anyDisk = staying
    ? `Leave ${nameDisk(status, staying)} in ${targetOsd.node}: it is prepared again.`
    : `Put a blank disk into ${targetOsd.node}.`;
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
    attempts: attemptsOnNode(status),
    // The failure of a disk that has been pulled again is over.
    isCurrent: (attempt) => !hasFailed(attempt) || Boolean(attempt.disk && presentDevice(status, attempt.disk)),
    nameOf: ({ disk }) => `${disk && nameDisk(status, disk)} on ${targetOsd.node}`,
    describeFailure: ({ disk, message }) =>
      `The prepare of ${disk && describePresentDisk(status, disk)} on ${targetOsd.node} failed: ${message}`,
    said: reconcileStatusOf(status)?.message ?? '',
  };
}

function onClaims({ cluster: { status } }: Held, { id, targetOsd, claims, workload, osd }: Member): Backing {
  const name = targetOsd.claims?.data;
  const set = status.deviceSets?.find((one) => one.name === workload?.record.deviceSet);
  const said = reconcileStatusOf(set ?? {})?.message ?? '';
  const swap = `The claim ${name} is made anew, and needs a volume.`;
  return {
    swap,
    lastingSwap: swap,
    hint: said,
    attempts: claims?.attempt?.keptId === id ? attemptsOnClaim(claims.attempt) : [],
    // Until the new OSD has taken the id, the prepare Job may only be waiting for the claim's volume.
    isCurrent: (attempt) => hasFailed(attempt) || attempt.osds.some(({ uuid }) => uuid === osd?.uuid),
    nameOf: () => `the claim ${name}`,
    describeFailure: ({ message }) => `The new claim ${name} could not be prepared: ${message}`,
    said,
  };
}
