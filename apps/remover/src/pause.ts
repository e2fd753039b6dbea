import { isPaused, type OsdCluster, type OsdOperation, wantsCancel } from '@spirula/api';
import { type Step, wait } from './steps.ts';

export const backfillFlag = 'norebalance';

export function pausedByCluster(cluster: OsdCluster, ids: number[]): Step | undefined {
  const id = ids.find((one) => isPaused(cluster, one));
  const next = 'Run "spirula resume", with the OSD if it was paused alone.';
  return id === undefined ? undefined : wait('Paused', `Automation is paused for osd.${id}.`, next, 60_000);
}

export const isOnHold = (operation: OsdOperation): boolean => operation.spec.paused === true && !wantsCancel(operation);

export function pausedBySpec(operation: OsdOperation): Step | undefined {
  if (!isOnHold(operation)) return undefined;
  const { metadata, status } = operation;
  const backfillNote = status.phase === 'Draining' ? `, and Ceph's ${backfillFlag} flag holds its backfill` : '';
  const step = wait(
    'Paused',
    `The operation is paused${backfillNote}.`,
    `Run "spirula resume ${metadata.name}".`,
    60_000,
  );
  return { ...step, fields: { progress: status.progress } };
}
