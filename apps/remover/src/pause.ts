import { isPaused, type OsdCluster, type OsdOperation, wantsCancel } from '@spirula/api';
import { wait, waitFor } from '@spirula/controller';
import { pausedOperation } from '@spirula/movement';
import { type Step } from './steps.ts';

export function pausedByCluster(cluster: OsdCluster, ids: number[]): Step | undefined {
  const id = ids.find((one) => isPaused(cluster, one));
  const next = 'Run "spirula resume", with the OSD if it was paused alone.';
  return id === undefined ? undefined : wait('Paused', `Automation is paused for osd.${id}.`, next, 60_000);
}

export const isOnHold = (operation: OsdOperation): boolean => operation.spec.paused === true && !wantsCancel(operation);

export function pausedBySpec(operation: OsdOperation): Step | undefined {
  if (!isOnHold(operation)) return undefined;
  const { metadata, status } = operation;
  const paused = pausedOperation(metadata.name);
  const isMoving = status.phase === 'Draining' && !status.steering && status.osds?.some(({ outEpoch }) => outEpoch);
  const message = isMoving ? 'The operation is paused. Ceph goes on with any recovery.' : paused.message;
  return { ...waitFor({ ...paused, message }, 60_000), fields: { progress: status.progress } };
}
