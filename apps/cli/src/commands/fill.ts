import { type OsdOperationSpec, osdIdsOf, osdNames } from '@spirula/api';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { change, watch, type WatchOptions } from '../operations/running.ts';
import { show } from '../output.ts';
import { parseOsd, Session } from '../session.ts';
import { submit } from './operate.ts';

interface FillOptions extends WatchOptions {
  yes?: boolean;
  now?: boolean;
  pace?: number;
}

/** Implements `spirula fill`, which starts a Fill operation, or follows, changes or cancels the one that is running. */
export async function fill(words: string[], options: FillOptions): Promise<void> {
  const ids = [...new Set(words.map(parseOsd))];
  const session = await Session.open(options);
  const { cancel, pace, now: anyTime, dryRun } = options;
  const running = (await session.runningOperations()).find(
    (operation) => operation.spec.action === 'Fill' && osdIdsOf(operation).some((id) => ids.includes(id)),
  );
  if (running) {
    const { name } = running.metadata;
    const isChanged = cancel ?? pace ?? anyTime;
    const operation = isChanged ? await change(session, name, { cancel, pace, anyTime }, dryRun) : running;
    if (!dryRun) return watch(session, operation, options);
    return show(options, { dryRun, name }, () => [
      `Would ${cancel ? 'cancel' : isChanged ? 'change' : 'follow'} ${name}.`,
    ]);
  }
  if (cancel) throw new Error(`No fill of ${osdNames(ids)} is running.`);

  const uuids = [];
  for (const id of ids) {
    const record = await session.osd(id);
    if (!record) throw session.notRun(id);
    uuids.push(record.uuid);
  }
  const spec: OsdOperationSpec = { cluster: session.name, action: 'Fill', target: { osds: ids, uuids }, pace, anyTime };
  const lines = [
    'Each OSD gets the CRUSH weight of its size, unless it has more, and Ceph moves its share of the data to it.',
  ];
  if (dryRun) return show(options, { dryRun, spec }, () => [...lines, 'Nothing was changed.']);
  if (!options.yes) requireTerminal('A fill moves data.');
  await confirm(session.kube, options, lines, `Fill ${osdNames(ids)}?`);
  return submit(session, spec, options);
}
