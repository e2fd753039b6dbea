import { OsdCluster, osdNames } from '@spirula/api';
import { retryOnConflict } from '@spirula/kube';
import { UsageError } from '../errors.ts';
import { change } from '../operations/running.ts';
import { show } from '../output.ts';
import { type GlobalOptions, osdIdIn, parseOsd, Session } from '../session.ts';

type PauseOptions = GlobalOptions & { dryRun?: boolean; now?: boolean };

export async function setPaused(paused: boolean, osd: string | undefined, options: PauseOptions): Promise<void> {
  if (osd !== undefined && !osd.startsWith('osd.') && osdIdIn(osd) === undefined)
    return pauseOperation(paused, osd, options);
  if (options.now) throw new UsageError('--now needs the name of an operation. "spirula status" lists them.');
  const id = osd === undefined ? undefined : parseOsd(osd);
  const result = await retryOnConflict(async () => {
    const session = await Session.open(options);
    const { suspend = false, suspendOsds = [] } = session.cluster.spec;
    if (id !== undefined && !suspendOsds.includes(id) && !(await session.osd(id))) throw session.notRun(id);
    const others = suspendOsds.filter((other) => other !== id);
    const wanted = {
      cluster: session.name,
      paused: id === undefined ? paused : suspend,
      pausedOsds: id !== undefined && paused ? [...others, id].toSorted((a, b) => a - b) : others,
    };
    const spec = {
      suspend: wanted.paused || null,
      suspendOsds: wanted.pausedOsds.length > 0 ? wanted.pausedOsds : null,
    };
    if (!options.dryRun) await session.kube.patch(OsdCluster, session.cluster, { spec });
    return wanted;
  });

  const what = id === undefined ? `the OsdCluster ${result.cluster}` : `osd.${id}`;
  const still = result.paused ? 'the whole cluster' : osdNames(result.pausedOsds);
  show(options, { ...result, dryRun: options.dryRun ?? false }, () => [
    options.dryRun ? `Would ${paused ? 'pause' : 'resume'} ${what}.` : `${paused ? 'Paused' : 'Resumed'} ${what}.`,
    ...(paused ? ['Running OSDs keep running, and a disk that is being prepared is finished.'] : []),
    ...(paused ? [] : ['A Deployment that was edited by hand is put back, which restarts its OSD.']),
    ...(!paused && still !== '' ? [`Still paused: ${still}.`] : []),
  ]);
}

async function pauseOperation(paused: boolean, name: string, options: PauseOptions): Promise<void> {
  const session = await Session.open(options);
  const running = (await session.runningOperations()).map(({ metadata }) => metadata.name);
  if (!running.includes(name)) {
    const choices = running.length > 0 ? `, or name one of ${running.join(', ')}` : '';
    throw new UsageError(`"${name}" is neither an OSD nor a running operation. Write an OSD as osd.3${choices}.`);
  }
  await change(session, name, { paused: paused || null, anyTime: options.now }, options.dryRun);
  show(options, { operation: name, paused, dryRun: options.dryRun ?? false }, () => [
    options.dryRun ? `Would ${paused ? 'pause' : 'resume'} ${name}.` : `${paused ? 'Paused' : 'Resumed'} ${name}.`,
    ...(paused ? ['Its own backfill is held. Recovery, and all other movement in the cluster, go on.'] : []),
  ]);
}
