import type { OsdRecord } from './osd.ts';
import type { OsdOperationSpec, Target } from './osd-operation.ts';
import { identifyDisk, osdNames } from './wording.ts';

export interface Refusal {
  reason: string;
  message: string;
}

/**
 * Returns the reason why an OSD that Spirula runs cannot be replaced or rebuilt as requested, or undefined if there is no such
 * reason. The CLI's dry run makes the same check.
 */
export function replaceRefusal(
  target: Target,
  osd: OsdRecord,
  neighbours: OsdRecord[],
  verb = 'replace',
): Refusal | undefined {
  const { id, disk } = osd;
  const left = neighbours.filter(
    (other) => other.id !== id && disk && other.disk?.id === disk.id && target.osds?.includes(other.id) === false,
  );
  if (!disk || left.length === 0) return uuidRefusal(target, osd);
  const others = osdNames(left.map((other) => other.id));
  const ids = [...new Set([...(target.osds ?? []), ...left.map((other) => other.id)])];
  const fix = `Name them all: "spirula ${verb} ${ids.map((one) => `osd.${one}`).join(' ')}".`;
  return { reason: 'UnsupportedLayout', message: `osd.${id} shares ${identifyDisk(disk)} with ${others}. ${fix}` };
}

export function uuidRefusal({ uuids }: Target, { id, uuid }: OsdRecord): Refusal | undefined {
  if (!uuids || uuids.includes(uuid)) return undefined;
  const message = `osd.${id} now has the uuid ${uuid}, which is not in target.uuids. It may have been replaced already.`;
  return { reason: 'UuidMismatch', message };
}

/** Returns the reason why an operation's target or `with` does not suit its action, if there is one. */
export function targetRefusal({ action, target, with: successor }: OsdOperationSpec): Refusal | undefined {
  const demands: [applies: boolean, isMet: boolean, message: string][] = [
    [action.endsWith('CopyAndRemove'), successor !== undefined, 'needs spec.with'],
    [!action.endsWith('CopyAndRemove'), successor === undefined, 'takes no spec.with. Use the action CopyAndRemove'],
    [action.endsWith('Wipe'), target.device !== undefined, 'needs target.node and target.device'],
    [action === 'Fill', target.osds !== undefined, 'needs target.osds'],
    [/(Restart|Shell|Reconfigure)$/.test(action), target.osds?.length === 1, 'takes one OSD, in target.osds'],
  ];
  const unmet = demands.find(([applies, isMet]) => applies && !isMet);
  return unmet && { reason: 'InvalidTarget', message: `${action} ${unmet[2]}.` };
}
