import { plural } from '@spirula/api';
import { backUp, clusterOf, findVolumes, specOf } from '@spirula/backup';
import { Kube } from '@spirula/kube';
import { type CephOptions, toolsFor } from '../backups/tools.ts';
import { UsageError } from '../errors.ts';
import { remark, say, show, table } from '../output.ts';
import { type PruneOptions, rulesFrom, viewOf } from './backup-repository.ts';

interface RunOptions extends CephOptions, PruneOptions {
  pool: string[];
  parallel: number;
  full?: boolean;
  scratch?: string;
  drills: number;
  prune: boolean;
}

export async function runCommand(options: RunOptions): Promise<void> {
  const rules = rulesFrom(options);
  const pools = options.pool.flatMap((names) => names.split(',')).map((name) => name.trim());
  if (pools.includes('')) throw new UsageError('--pool has an empty name. Name each pool that is to be backed up.');
  const kube = Kube.fromEnvironment(options);
  const namespace = options.namespace ?? kube.namespace;
  const scope = { namespace, pools, clusterIds: options.clusterId ?? [] };
  const tools = await toolsFor(options, () => kube);

  if (options.dryRun) {
    const bound = (await findVolumes(kube, tools, await clusterOf(tools.rbd), scope)).filter((volume) => volume.bound);
    const volumes = bound.map(({ claim, image, lost }) => ({ claim, image: lost ?? specOf(image) }));
    return show(options, { dryRun: true, volumes }, () => [
      ...table(
        ['CLAIM', 'IMAGE'],
        volumes.map(({ claim, image }) => [claim, image]),
      ),
      `Would back up ${plural(volumes.length, 'volume')}. Nothing was changed.`,
    ]);
  }
  const tell = options.output === 'json' ? remark : say;
  const report = await backUp(kube, tools, {
    ...scope,
    scratch: options.scratch,
    full: options.full,
    parallel: options.parallel,
    drills: options.drills,
    pruning: options.prune ? { ...rules, readData: options.readData } : undefined,
    onResult: ({ claim, ok, message }) => tell(`${claim}: ${ok ? '' : 'FAILED. '}${message}`),
  });

  const { drills, pruned, pruneError } = report;
  const volumes = report.volumes.map(({ saved, ...result }) => ({
    ...result,
    ...(saved && { ...viewOf(saved.backup), readBytes: saved.readBytes }),
  }));
  show(options, { volumes, drills, pruned: pruned.map(viewOf), pruneError }, () => [
    `Backed up ${volumes.filter(({ ok }) => ok).length} of ${plural(volumes.length, 'volume')}.`,
    pruneError === undefined ? `Pruned ${plural(pruned.length, 'backup')}.` : `Pruning stopped. ${pruneError}`,
  ]);
  if ([...volumes, ...drills].some(({ ok }) => !ok) || pruneError !== undefined) process.exitCode = 1;
}
