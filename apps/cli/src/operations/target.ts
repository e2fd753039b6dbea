import { osdIdsOf, type OsdOperation, type Refusal, type Target } from '@spirula/api';
import { ambiguityOf, findDisk, osdsOn } from '@spirula/disks';
import { UsageError } from '../errors.ts';
import { osdIdIn, parseOsd, type Session } from '../session.ts';

export interface TargetOptions {
  node?: string;
  deviceSet?: string;
}

/**
 * Parses the target of an operation. A whole node must be named with --node, so that a typing mistake cannot turn one
 * disk into all the disks of the node.
 */
export function parseTarget(words: string[], { node, deviceSet }: TargetOptions): Target {
  const given = [words.length > 0, node !== undefined, deviceSet !== undefined].filter(Boolean);
  if (given.length !== 1)
    throw new UsageError('Name one target: OSDs such as osd.3, one NODE:DISK, --node or --device-set.');
  if (node === '' || deviceSet === '') throw new UsageError('The name of the node or device set is empty.');
  if (words.length === 0) return node === undefined ? { deviceSet } : { node };
  const stranger = words.find((word) => !word.includes(':') && osdIdIn(word) === undefined);
  if (stranger !== undefined)
    throw new UsageError(`"${stranger}" is not an OSD. Write it as osd.3, or name a disk as NODE:DISK.`);
  if (!words.some((word) => word.includes(':'))) return { osds: [...new Set(words.map(parseOsd))] };
  return parseDisk(words.length === 1 ? (words[0] ?? '') : '');
}

export function parseDisk(word: string): { node: string; device: string } {
  const [, node, device] = /^([^:]+):(.+)$/.exec(word) ?? [];
  if (node === undefined || device === undefined)
    throw new UsageError('Name one disk, as NODE:DISK with its name, link or serial: node-3:sdb.');
  return { node, device };
}

/**
 * Returns the running operation that has this target or one of the target's OSDs. An operation that has begun is
 * preferred.
 */
export async function runningOn(session: Session, target: Target): Promise<OsdOperation | undefined> {
  const [running, meant] = await Promise.all([session.runningOperations(), idsOn(session, target)]);
  const ids = Array.isArray(meant) ? meant : [];
  const sameWords = ({ spec }: OsdOperation): boolean =>
    !target.osds && (['node', 'device', 'deviceSet'] as const).every((key) => spec.target[key] === target[key]);
  const found = running.filter(
    // A Fill holds no OSD, and gives way to any other operation.
    (operation) =>
      operation.spec.action !== 'Fill' && (sameWords(operation) || osdIdsOf(operation).some((id) => ids.includes(id))),
  );
  // A running operation is still found by the disk name that it was started with, even if that name now fits several
  // disks.
  if (found.length === 0 && !Array.isArray(meant)) throw new Error(meant.message);
  return found.find(({ status }) => status.osds) ?? found[0];
}

async function idsOn(session: Session, { osds, node, device }: Target): Promise<number[] | Refusal> {
  if (osds || device === undefined) return osds ?? [];
  const { status = {} } = (await session.nodes()).find(({ spec }) => spec.node === node) ?? {};
  return ambiguityOf(status, node ?? '', device) ?? osdsOn(status, findDisk(status, device)).map(({ id }) => id);
}
