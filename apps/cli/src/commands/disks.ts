import { type DiskRef, formatBytes, type OsdNode } from '@spirula/api';
import { ambiguityOf, findDisk, unconfirmedDisks } from '@spirula/disks';
import { show, table } from '../output.ts';
import { type GlobalOptions, Session } from '../session.ts';

export function findNode(nodes: OsdNode[], name: string): OsdNode {
  const node = nodes.find(
    ({ spec, status }) => spec.node === name || status.osds?.some(({ hostname }) => hostname === name),
  );
  if (node) return node;
  const known = nodes.map(({ spec }) => spec.node).slice(0, 20);
  throw new Error(
    `${name} is not a storage node: it is not in spec.storage, or no Node has that name. Storage nodes: ${known.join(', ') || 'none'}.`,
  );
}

/**
 * Returns the disk that `name` refers to, followed by the devices on that disk. If the name fits several disks, throws
 * an error that lists them.
 */
export function requireOneDisk({ spec, status }: OsdNode, name: string): DiskRef[] {
  const ambiguity = ambiguityOf(status, spec.node, name);
  if (ambiguity) throw new Error(ambiguity.message);
  return findDisk(status, name);
}

export async function disks(only: string | undefined, options: GlobalOptions): Promise<void> {
  const all = await (await Session.open(options)).nodes();
  const rows = (only === undefined ? all : [findNode(all, only)]).flatMap(({ spec, status }) => {
    const { disks: present = [], osds = [] } = status;
    const isMissing = (disk: DiskRef): boolean =>
      !present.some(({ id }) => id === disk.id) && unconfirmedDisks(status, disk).length === 0;
    const missing = osds.flatMap(({ id, disk, state }) =>
      disk && state !== 'Destroyed' && isMissing(disk)
        ? [{ ...disk, sizeBytes: undefined, use: 'data', reason: `held osd.${id}, and is missing`, osdIds: [id] }]
        : [],
    );
    const encrypted = (ids: number[]): boolean => osds.some((osd) => ids.includes(osd.id) && osd.encrypted);
    return [...present, ...missing].map((disk) => ({ node: spec.node, ...disk, encrypted: encrypted(disk.osdIds) }));
  });
  show(options, { disks: rows }, () =>
    table(
      ['NODE', 'PATH', 'SERIAL', 'SIZE', 'USE', 'REASON'],
      rows.map(({ node, path, serial, sizeBytes, use, reason, encrypted }) => [
        node,
        path,
        serial,
        sizeBytes === undefined ? undefined : formatBytes(sizeBytes),
        use,
        encrypted ? `${reason}, encrypted` : reason,
      ]),
    ),
  );
}
