import { type DiskRef, OsdNode } from '@spirula/api';
import { awaitingConsent, diskArgument, Inventory, nameDisk, retiredAs } from '@spirula/disks';
import { retryOnConflict } from '@spirula/kube';
import { parseDisk } from '../operations/target.ts';
import { show } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';
import { findNode, requireOneDisk } from './disks.ts';

/**
 * Returns the records that reusing a disk clears: the entries that retire the disk, its hold for a failed OSD, and any
 * refusal to overwrite its unknown content.
 */
export function reusable(node: OsdNode, name: string): Record<'retired' | 'held' | 'unknown', DiskRef[]> {
  const { spec, status } = node;
  const inventory = new Inventory(status.inventory ?? []);
  const found = requireOneDisk(node, name);
  const isMeant = ({ id }: DiskRef): boolean => found.some((disk) => disk.id === id);
  const retired = (status.retired ?? []).filter((disk) => isMeant(disk) || retiredAs(disk, inventory).some(isMeant));
  const refused = (status.failures ?? []).flatMap((failure) => awaitingConsent(failure) ?? []);
  // The consent to overwrite applies to the device that the user named, and not to the partitions on that device.
  const unknown = refused.filter(({ id }) => id === found[0]?.id).slice(0, 1);
  const waiting = (status.disks ?? []).filter(({ heldFor }) => heldFor);
  const held = waiting.filter(isMeant);
  if (retired.length + held.length + unknown.length > 0) return { retired, held, unknown };
  const asNow = (disk: DiskRef): DiskRef[] => (inventory.mayBe(disk).length > 0 ? retiredAs(disk, inventory) : [disk]);
  const known = [...(status.retired ?? []).flatMap(asNow), ...waiting, ...refused].map((disk) =>
    diskArgument(status, spec.node, disk),
  );
  throw new Error(
    `${name} is not a disk of ${spec.node} that was removed, replaced, held for a failed OSD or refused for unknown data. Those are: ${known.join(', ') || 'none'}.`,
  );
}

/**
 * Allows a removed or replaced disk to be used again once it is blank, a held disk to become a new OSD, or a disk with
 * unknown data to be overwritten.
 */
export async function reuse(word: string, options: GlobalOptions & { dryRun?: boolean }): Promise<void> {
  const { node: name, device } = parseDisk(word);
  const session = await Session.open(options);
  const { status, retired, held, unknown } = await retryOnConflict(async () => {
    const node = findNode(await session.nodes(), name);
    const meant = reusable(node, device);
    const ids = [
      ...(node.spec.reuse ?? []),
      ...[...meant.retired, ...meant.held, ...meant.unknown].map(({ id }) => id),
    ];
    if (!options.dryRun) await session.kube.patch(OsdNode, node, { spec: { reuse: [...new Set(ids)] } });
    return { ...meant, status: node.status };
  });
  const say = (disks: DiskRef[], outcome: string): string[] =>
    disks.length > 0
      ? [
          `On ${name}, ${disks.map((disk) => nameDisk(status, disk)).join(', ')} ${options.dryRun ? 'would' : 'will'} ${outcome}.`,
        ]
      : [];
  show(options, { node: name, disks: [...retired, ...held, ...unknown], dryRun: options.dryRun ?? false }, () => [
    ...say(retired, 'be taken again, if it is blank and the spec selects it'),
    ...say(held, 'become a new OSD, with an id of its own'),
    ...say(unknown, 'be overwritten if the spec selects it, and the data on it lost'),
  ]);
}
