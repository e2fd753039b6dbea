import { describeDisk, type Device, OsdNode, type Prepare, type PrepareItem, type PrepareOutcome } from '@spirula/api';
import { Kube, retryOnConflict } from '@spirula/kube';
import { readEnv } from '@spirula/runtime';
import { z } from 'zod';
import { cephVolume } from '../ceph-volume.ts';
import { erase } from '../erase.ts';
import { hold } from '../hold.ts';
import { readOwnNode } from '../own-node.ts';
import { setUpTools } from '../setup.ts';
import { classFlag, idFlag, runAttempt } from './attempt.ts';
import { requireEmpty } from './empty.ts';
import { PassingRefusal, Refusal } from './free.ts';
import { layOutData, layOutDatabases, requireFreeForData, requireFreeForDatabases } from './layout.ts';
import { requireNoWorkload } from './workloads.ts';

/** Works through the items that the provisioner recorded for this Job, and records each outcome as it comes. */
export async function main(): Promise<void> {
  const env = readEnv({ SPIRULA_NAMESPACE: z.string(), SPIRULA_OSD_NODE: z.string(), SPIRULA_JOB: z.string() });
  const kube = Kube.fromEnvironment();
  const read = (): Promise<OsdNode> => readOwnNode(kube, env.SPIRULA_NAMESPACE, env.SPIRULA_OSD_NODE);

  /**
   * Changes an item's state. Returns false if the item is no longer in the state `from`, or another Job owns the
   * prepare, which happens when this pod is a repeat or resumes late.
   */
  const advance = (index: number, from: PrepareItem['state'], change: Partial<PrepareItem>): Promise<boolean> =>
    retryOnConflict(async () => {
      const node = await read();
      const { prepare } = node.status;
      const item = prepare?.items[index];
      if (prepare?.job !== env.SPIRULA_JOB || item?.state !== from) return false;
      await kube.setStatus(OsdNode, node, {
        prepare: { ...prepare, items: prepare.items.with(index, { ...item, ...change }) },
      });
      return true;
    });

  const { prepare } = (await read()).status;
  if (prepare?.job !== env.SPIRULA_JOB) return;
  await setUpTools();
  for (const [index, item] of prepare.items.entries()) {
    if (!(await advance(index, 'Pending', { state: 'Writing' }))) continue;
    const outcome = await prepareItem(item, prepare);
    console.log(`${describeDisk(item.disk)}: ${outcome.state} ${outcome.message ?? ''}`);
    await advance(index, 'Writing', outcome);
  }
}

async function prepareItem(
  item: PrepareItem,
  { undo: earlier, fsid, localVolumes }: Prepare,
): Promise<PrepareOutcome & Pick<PrepareItem, 'databaseBytes'>> {
  await using held = new AsyncDisposableStack();
  let data: Device;
  let metadata: Device | undefined;
  let group: string | undefined;
  let { databaseBytes } = item;
  const paths: string[] = [];
  const undoBoth = async (uuids: string[]): Promise<void> => {
    for (const device of metadata ? [metadata, data] : [data]) await erase(device, uuids);
  };

  const requireDatabases = async (device: Device): Promise<string | undefined> => {
    const existing = await requireFreeForDatabases(device, fsid);
    if (existing !== undefined) return existing;
    await requireNoWorkload(device, localVolumes);
    await requireEmpty(device, item.overwrite);
    return undefined;
  };

  const outcome = await runAttempt({
    paths: () => paths,
    async check() {
      data = await hold(item.disk, held);
      metadata = item.metadataDisk && (await hold(item.metadataDisk, held));
      paths.push(data.path, ...(metadata ? [metadata.path] : []));
      await undoBoth(earlier);
      // Guard: a prepare reads the disk itself.
      await requireFreeForData(data);
      await requireNoWorkload(data, localVolumes);
      await requireEmpty(data, item.overwrite);
      group =
        metadata &&
        (await requireDatabases(metadata).catch((error: unknown) => {
          throw error instanceof Refusal ? new PassingRefusal(error.message) : error;
        }));
    },
    async write() {
      const databases = metadata && (await layOutDatabases(metadata, group, item));
      databaseBytes = databases?.bytes;
      const targets = await layOutData(data, item);
      for (const [index, { uuid, keptId }] of item.osds.entries()) {
        const database = databases?.volumes[index];
        const args = [
          item.mode,
          'prepare',
          '--bluestore',
          `--data=${targets[index]}`,
          ...(database === undefined ? [] : ['--block.db', database]),
          ...(item.encrypted ? ['--dmcrypt'] : []),
          ...idFlag(keptId),
          ...classFlag(item.deviceClass),
        ];
        await cephVolume(
          item.mode === 'lvm' ? [...args, '--osd-fsid', uuid] : args,
          item.mode === 'raw' ? uuid : undefined,
        );
      }
    },
    undo: () => undoBoth(item.osds.map(({ uuid }) => uuid)),
  });
  return { ...outcome, databaseBytes };
}
