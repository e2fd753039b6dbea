import { randomUUID } from 'node:crypto';
import { statfs } from 'node:fs/promises';
import { digestOf, fitName, formatBytes } from '@spirula/api';
import { Event, type Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import pMap from 'p-map';
import { type Backup, listBackups } from './catalogue.ts';
import { writeLedger } from './ledger.ts';
import { NoRepositoryError } from './restic.ts';
import { dropSnapshots, save, type Saved, type Tools } from './save.ts';
import { type Volume, volumesIn } from './volumes.ts';

export interface Scope {
  /** The Ceph cluster's namespace, which holds the ledger. */
  namespace: string;
  clusterIds: string[];
  pools: string[];
}

export interface RunOptions extends Scope {
  parallel: number;
  full?: boolean;
  scratch: string;
  onResult(result: Result): void;
}

export interface Result {
  claim: string;
  message: string;
  /** Absent if it failed. */
  saved?: Saved;
}

/** Throws if the pools or the cluster are likely misnamed, which would else be a success that backs up nothing. */
export async function findVolumes(kube: Kube, { rbd, warn }: Tools, { pools, clusterIds }: Scope): Promise<Volume[]> {
  const all = await volumesIn(kube, pools);
  const own = all.filter(({ clusterId }) => clusterIds.includes(clusterId));
  const others = [...new Set(all.map(({ clusterId }) => clusterId))].filter((id) => !clusterIds.includes(id));
  const fix = `If that is this Ceph cluster, add it with --cluster-id.`;
  if (others.length > 0) warn(`Volumes of the clusterID ${others.join(', ')} are left out. ${fix}`);
  for (const pool of pools.filter(
    (name) => !own.some(({ image, dataPool }) => [image.pool, dataPool].includes(name)),
  )) {
    await rbd.images({ pool, namespace: '' });
    warn(`No claim has a volume in the pool ${pool}.`);
  }
  return own;
}

async function openOrCreate({ restic, warn }: Tools): Promise<Backup[]> {
  try {
    return await listBackups(restic);
  } catch (error) {
    if (!(error instanceof NoRepositoryError)) throw error;
    await restic.run(['init']);
    warn(`Made a new repository at ${restic.name}. Keep its password outside the cluster.`);
    return [];
  }
}

/** Backs up each bound volume, whatever becomes of the others, and tells its claim. `backups` are all in the repository. */
export async function backUp(
  kube: Kube,
  tools: Tools,
  options: RunOptions,
): Promise<{ results: Result[]; backups: Backup[] }> {
  const { namespace, pools, parallel, full } = options;
  const volumes = await findVolumes(kube, tools, options);
  const bound = volumes.filter((volume) => volume.bound);
  const lastGood = new Map<string, string>();
  const record = (): Promise<void> => {
    const poolOf = ({ image, dataPool = '' }: Volume): string => (pools.includes(image.pool) ? image.pool : dataPool);
    const entries = bound.map((one) => ({ claim: one.claim, pool: poolOf(one), lastGood: lastGood.get(one.claim) }));
    return writeLedger(kube, namespace, pools, entries).catch((error: unknown) =>
      tools.warn(`The times of the last backups were not recorded: ${messageOf(error)}`),
    );
  };
  const [backups] = await Promise.all([openOrCreate(tools), record()]).catch(async (error: unknown) => {
    await pMap(bound, (volume) => tell(kube, tools, volume, { claim: volume.claim, message: messageOf(error) }), {
      concurrency: 8,
    });
    throw error;
  });

  const { bavail, bsize } = await statfs(options.scratch);
  const scratch = { folder: options.scratch, bytes: (bavail * bsize) / 2 / Math.min(parallel, bound.length || 1) };
  const one = async (volume: Volume): Promise<Result> => {
    const { claim, uid } = volume;
    const previous = backups.findLast((backup) => backup.uid === uid && backup.time.getTime() <= Date.now());
    const result = await save(tools, volume, { previous, full, scratch }).then(
      (saved): Result => ({ claim, saved, message: describe(saved) }),
      (error: unknown): Result => ({ claim, message: messageOf(error) }),
    );
    if (result.saved) lastGood.set(claim, result.saved.backup.time.toISOString());
    options.onResult(result);
    await tell(kube, tools, volume, result);
    return result;
  };
  const results = await pMap(bound, one, { concurrency: parallel });
  await record();

  // A snapshot would keep the image of a deleted claim from being removed.
  for (const { image } of volumes.filter((volume) => !volume.bound)) {
    const left = await tools.rbd.snapshots(image).catch(() => []);
    await dropSnapshots(
      tools,
      image,
      left.map(({ name }) => name),
    );
  }
  return { results, backups: [...backups, ...results.flatMap(({ saved }) => saved?.backup ?? [])] };
}

function describe({ backup: { id }, readBytes, whole }: Saved): string {
  const read = whole === undefined ? 'of changes' : `from the whole image, because ${whole}`;
  return `Saved as ${id.slice(0, 8)}. Read ${formatBytes(readBytes)} ${read}.`;
}

async function tell(kube: Kube, { warn }: Tools, { claim, uid }: Volume, { saved, message }: Result): Promise<void> {
  const [namespace = '', name = ''] = claim.split('/');
  const time = new Date().toISOString();
  await kube
    .create(Event, {
      metadata: { name: `${fitName(name, 200)}.${digestOf(randomUUID())}`, namespace },
      involvedObject: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
      type: saved ? 'Normal' : 'Warning',
      reason: saved ? 'SuccessfulBackup' : 'FailedBackup',
      message: message.slice(0, 1000),
      source: { component: 'spirula-backup' },
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    })
    .catch((error: unknown) => warn(`${claim} did not get its Event: ${messageOf(error)}`));
}
