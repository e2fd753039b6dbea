import { isDeepStrictEqual } from 'node:util';
import { type DiskRef, OsdNode, type OsdRecord } from '@spirula/api';
import { ambiguityOf, describePresentDisk, diskArgument, Inventory, unconfirmedDisks } from '@spirula/disks';
import { retryOnConflict } from '@spirula/kube';
import { pause } from '@spirula/runtime';
import { UsageError } from '../errors.ts';
import { resolveName } from '../names.ts';
import { show } from '../output.ts';
import { type GlobalOptions, parseOsd, Session } from '../session.ts';
import { findNode, requireOneDisk } from './disks.ts';

const patienceMs = 120_000;

/**
 * Prints where an OSD's disk is, and lights the LED of its slot. For a disk that has vanished, the command uses the
 * slot in which the disk was last seen.
 */
export async function locate(
  word: string,
  options: GlobalOptions & { off?: boolean; dryRun?: boolean },
): Promise<void> {
  if (word.startsWith('osd.')) parseOsd(word);
  const session = await Session.open(options);
  const { node, disk, record } = await diskMeant(session, word);
  const [{ node: name }, { status }, id] = [node.spec, node, record?.id];
  const inventory = new Inventory(status.inventory ?? []);
  const device = inventory.withId(disk.id);
  const places = device ? [] : unconfirmedDisks(status, disk);
  if (places.length > 0)
    throw new Error(
      `The disk of ${word} may be ${places.map((place) => describePresentDisk(status, place)).join(' or ')}, but no label has confirmed that. "spirula why ${name}" shows whether they are being read.`,
    );
  const bay = status.osds?.find((osd) => osd.disk?.id === disk.id)?.bay;
  const slot = (device && [device, ...inventory.parentsOf(device)].find((one) => one.slot)?.slot) ?? bay?.slot;
  const led =
    slot === undefined ? 'none' : options.dryRun ? 'unchanged' : await setLed(session, name, slot, !options.off);
  const view = {
    osd: id,
    node: name,
    serial: disk.serial,
    model: device?.model,
    path: device?.path,
    lastPath: disk.path,
    link: bay?.link,
    slot,
    led,
  };
  const isShared = disk.serial !== undefined && ambiguityOf(status, name, disk.serial) !== undefined;
  const leds = {
    none: 'The kernel knows no enclosure for it, so there is no LED to light.',
    on: `Its LED is lit. Put it out with "spirula locate ${record ? `osd.${id}` : diskArgument(status, name, disk)} --off".`,
    off: 'Its LED is out.',
    unchanged: 'Nothing was changed.',
  };
  show(options, view, () => [
    `Node:    ${name}`,
    `Serial:  ${disk.serial ?? 'unknown'}${device?.model === undefined ? '' : ` (${device.model})`}${isShared ? ', which other disks of this node have too' : ''}`,
    `Slot:    ${slot ?? bay?.link ?? 'unknown'}`,
    `Path:    ${device?.path ?? 'none, since the disk has gone'}`,
    ...(record?.metadataDisk ? [`Its database is on ${describePresentDisk(status, record.metadataDisk)}.`] : []),
    leds[led],
  ]);
}

/** Returns the disk that a word names, with the first OSD that has its data there. */
async function diskMeant(
  session: Session,
  word: string,
): Promise<{ node: OsdNode; disk: DiskRef; record?: OsdRecord }> {
  const nodes = await session.nodes();
  const named = resolveName(nodes, word);
  if (named.kind === 'other')
    throw new UsageError(
      `"${word}" is no OSD, and no disk has that serial. Name a disk as osd.3, by its serial or as NODE:DISK.`,
    );
  if (named.kind === 'disk') {
    const node = findNode(nodes, named.node);
    const [disk] = requireOneDisk(node, named.disk);
    if (!disk)
      throw new Error(`${named.node} has no disk ${named.disk}. "spirula disks ${named.node}" lists its disks.`);
    return { node, disk, record: node.status.osds?.find((osd) => osd.disk?.id === disk.id) };
  }
  const record = await session.osd(named.id);
  if (!record) throw session.notRun(named.id);
  if (!record.disk || record.node === undefined)
    throw new Error(`osd.${named.id} is on the claim ${record.claims?.data}, and not on a disk of a node.`);
  return { node: findNode(nodes, record.node), disk: record.disk, record };
}

async function setLed(session: Session, name: string, slot: string, lit: boolean): Promise<'on' | 'off'> {
  const read = async (): Promise<OsdNode> => findNode(await session.nodes(), name);
  await retryOnConflict(async () => {
    const node = await read();
    const slots = [...(node.spec.locate ?? []).filter((other) => other !== slot), ...(lit ? [slot] : [])].toSorted();
    await session.kube.patch(OsdNode, node, { spec: { locate: slots.length > 0 ? slots : null } });
  });
  for (const started = Date.now(); Date.now() - started < patienceMs; await pause(500)) {
    const { spec, status } = await read();
    if (!isDeepStrictEqual(spec.locate ?? [], status.located?.slots ?? [])) continue;
    if (status.located?.error !== undefined)
      throw new Error(`The LED of ${slot} on ${name} could not be set: ${status.located.error}`);
    return lit ? 'on' : 'off';
  }
  throw new Error(`The Job that sets the LED of ${slot} has not run. Check that ${name} is up.`);
}
