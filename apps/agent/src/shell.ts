import { writeFile } from 'node:fs/promises';
import { shellNotice } from '@spirula/api';
import { messageOf } from '@spirula/runtime';
import { directoryOf, handOver, openOsd } from './activate.ts';
import { ownRecord, setUpTools } from './setup.ts';

/** Sets up a stopped OSD's directory, and then waits, so that a person can run Ceph's tools in this container. */
export async function main([seconds = '']: string[]): Promise<void> {
  const osd = ownRecord();
  const directory = directoryOf(osd);
  await setUpTools();
  // An OSD that cannot be opened is the one that most needs looking at, so the shell opens regardless.
  const notice = await openOsd(osd).then(
    () =>
      `osd.${osd.id} is stopped. Try "ceph-bluestore-tool fsck --path ${directory}" or "ceph-objectstore-tool --data-path ${directory} --op list-pgs".`,
    (error: unknown) => `osd.${osd.id} is stopped, and could not be opened: ${messageOf(error)}`,
  );
  await writeFile(`${shellNotice}.new`, `${notice}\n`);
  const script = 'mv "$1.new" "$1"; trap "exit 0" TERM; sleep "$2" & wait';
  await handOver(osd, ['sh', '-c', script, 'sh', shellNotice, seconds]);
}
