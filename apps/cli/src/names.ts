import { type OsdNode, someOf } from '@spirula/api';
import { diskArgument, disksFitting, disksOf } from '@spirula/disks';
import { osdIdIn } from './session.ts';

export type Named =
  | { kind: 'osd'; id: number }
  | { kind: 'disk'; node: string; disk: string }
  | { kind: 'other'; name: string };

/**
 * Works out what a person means by a word: an OSD, a disk as NODE:DISK, or a disk by its serial alone. Any other word is
 * taken for the name of a node or a device set. Throws if a serial fits disks on several nodes.
 */
export function resolveName(nodes: OsdNode[], word: string): Named {
  const isNode = (name: string): boolean => nodes.some(({ spec }) => spec.node === name);
  if (isNode(word)) return { kind: 'other', name: word };
  const id = osdIdIn(word);
  const isOsd = nodes.some(({ status }) => status.osds?.some((osd) => osd.id === id));
  // A serial may consist of digits.
  const disks = isOsd ? [] : withSerial(nodes, word);
  const [first, second] = disks;
  if (second)
    throw new Error(
      `Several disks have the serial ${word}. Name one of them: ${someOf(disks.map(({ argument }) => argument))}.`,
    );
  if (first) return { kind: 'disk', node: first.node, disk: first.serial };
  if (id !== undefined) return { kind: 'osd', id };
  const [, node, disk] = /^([^:]+):(.+)$/.exec(word) ?? [];
  return node === undefined || disk === undefined ? { kind: 'other', name: word } : { kind: 'disk', node, disk };
}

/** A serial that is read off a label may be typed in either case. */
function withSerial(nodes: OsdNode[], word: string): { node: string; serial: string; argument: string }[] {
  return nodes.flatMap(({ spec: { node }, status }) => {
    const known = [...(status.inventory ?? []), ...(status.osds ?? []).flatMap(disksOf), ...(status.retired ?? [])];
    const { serial } = known.find((disk) => disk.serial?.toLowerCase() === word.toLowerCase()) ?? {};
    if (serial === undefined) return [];
    return disksFitting(status, serial).flatMap(([disk]) =>
      disk ? { node, serial, argument: diskArgument(status, node, disk) } : [],
    );
  });
}
