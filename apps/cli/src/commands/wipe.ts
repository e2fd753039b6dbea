import { type OsdOperationSpec, reconcileStatusOf } from '@spirula/api';
import { confirm, requireTerminal } from '../operations/confirm.ts';
import { preview } from '../operations/preview.ts';
import type { WatchOptions } from '../operations/running.ts';
import { parseDisk } from '../operations/target.ts';
import { remark, show } from '../output.ts';
import { Session } from '../session.ts';
import { submit } from './operate.ts';

/** Implements `spirula disks wipe`, which has the disk read first, and then asks about what it holds. */
export async function wipe(word: string, options: Omit<WatchOptions, 'wait'> & { yes?: boolean }): Promise<void> {
  const target = parseDisk(word);
  if (!options.yes && !options.dryRun) requireTerminal(`Wiping ${word} loses what is on it.`);
  const session = await Session.open(options);
  const spec: OsdOperationSpec = { cluster: session.name, action: 'Wipe', target };
  remark(`Reading ${word}.`);
  const status = await preview(session, spec);
  const { disk, contents, phase } = status;
  const said = reconcileStatusOf(status)?.message ?? '';
  if (phase !== 'Completed' || !disk || !contents) throw new Error(`Refused: ${said}`);

  const lines = [
    said,
    'Its signatures, labels and LUKS keys are ERASED. It then becomes an OSD if the spec selects it, unless it is retired.',
  ];
  if (options.dryRun) return show(options, { dryRun: true, disk, contents }, () => [...lines, 'Nothing was changed.']);
  await confirm(session.kube, options, lines, `Wipe ${word}?`);
  // The id ties the request to the disk that was read, whatever becomes of its name.
  return submit(
    session,
    { ...spec, target: { ...target, device: disk.id }, holds: contents.holds },
    { ...options, wait: 'done' },
  );
}
