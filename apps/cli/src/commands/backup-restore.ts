import { formatBytes } from '@spirula/api';
import {
  clusterOf,
  locatorFor,
  planClaim,
  readCatalogue,
  requireFree,
  restoreImage,
  specOf,
  type Target,
} from '@spirula/backup';
import { Kube } from '@spirula/kube';
import { parseMoment } from '../arguments.ts';
import { chooseBackup } from '../backups/choose.ts';
import { type CephOptions, toolsFor } from '../backups/tools.ts';
import { UsageError } from '../errors.ts';
import { remark, show } from '../output.ts';
import { viewOf } from './backup-repository.ts';

interface RestoreOptions extends CephOptions {
  toImage?: string;
  toClaim?: string;
  dataPool?: string;
  storageClass?: string;
  before?: string;
  fsid?: string;
  dryRun?: boolean;
}

function imageFrom({ toImage = '', dataPool }: RestoreOptions): Target {
  const [, pool, namespace = '', name] = /^([^/@]+)\/(?:([^/@]+)\/)?([^/@]+)$/.exec(toImage) ?? [];
  if (!pool || !name)
    throw new UsageError('Say where it goes, with --to-image POOL/IMAGE or --to-claim NAMESPACE/NAME.');
  return { pool, namespace, name, dataPool };
}

export async function restoreCommand(which: string, options: RestoreOptions): Promise<void> {
  const { toClaim, dryRun = false } = options;
  if (!/^[0-9a-f]{4,64}$|^[^/]+\/[^/]+$/.test(which))
    throw new UsageError(`"${which}" is neither a backup's id nor a claim as NAMESPACE/NAME.`);
  const before = options.before === undefined ? Infinity : parseMoment('--before', options.before);
  const [, namespace, name] = /^([^/]+)\/([^/]+)$/.exec(toClaim ?? '') ?? [];
  const wish = namespace && name ? { namespace, name } : imageFrom(options);
  let client: Kube | undefined;
  const connect = (): Kube => (client ??= Kube.fromEnvironment(options));

  const tools = await toolsFor(options, connect);
  const [{ backups }, cluster] = await Promise.all([readCatalogue(tools.restic), clusterOf(tools.rbd)]);
  const backup = chooseBackup(backups, { which, before, fsid: options.fsid, here: cluster.fsid });
  const plan = async (): Promise<() => Promise<string>> => {
    if ('pool' in wish) {
      await requireFree(tools.rbd, wish);
      return () => restoreImage(tools, backup, wish).then(() => specOf(wish));
    }
    const kube = connect();
    const locator = locatorFor(kube, tools, cluster, {
      namespace: options.namespace ?? kube.namespace,
      clusterIds: options.clusterId ?? [],
    });
    return planClaim(kube, tools, locator, backup, {
      ...wish,
      storageClass: options.storageClass ?? backup.storageClass,
    });
  };
  const restore = await plan();

  const what = `${backup.claim} of ${backup.time.toISOString()} (${formatBytes(backup.size)})`;
  const where = toClaim === undefined ? `the image ${options.toImage}` : `the claim ${toClaim}`;
  if (!dryRun) remark(`Restoring ${what} to ${where}.`);
  const image = dryRun ? options.toImage : await restore();
  show(options, { dryRun, backup: viewOf(backup), image, claim: toClaim }, () => [
    dryRun ? `Would restore ${what} to ${where}. Nothing was changed.` : `Restored to ${where}.`,
  ]);
}
