import { type OsdOperation, wantsCancel } from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import type { CephFacts } from './facts.ts';
import { backfillFlag, isOnHold } from './pause.ts';
import type { ClusterFlag, Step } from './steps.ts';

/** Whether an operation has a pg-upmap entry or a cluster flag to undo in Ceph. It may, even after it has ended. */
export const owesCeph = ({ status }: OsdOperation): boolean =>
  Boolean(status.pinned ?? status.holdsBackfill ?? status.holdsBalancer);

/**
 * A paused drain stops Ceph's backfill. A paced drain stops the balancer, which would refill the OSDs as they empty.
 * Each change is recorded in the operation's status before it is applied. A change that someone else has applied is
 * left for them to undo.
 */
export function decideClusterFlags(operation: OsdOperation, { map, balancing }: CephFacts): Step | undefined {
  const { spec, status } = operation;
  const draining = status.phase === 'Draining' && !wantsCancel(operation);
  const pacing = spec.pace !== undefined && (status.osds ?? []).some(({ outEpoch }) => outEpoch === undefined);
  const work = (clusterFlag: ClusterFlag, wanted: boolean, applied: boolean): Step | undefined => {
    if (wanted && applied) return undefined;
    if (wanted)
      return status[clusterFlag]
        ? { kind: 'setClusterFlag', clusterFlag, on: true }
        : { kind: 'record', fields: { [clusterFlag]: true } };
    if (!status[clusterFlag]) return undefined;
    return applied
      ? { kind: 'setClusterFlag', clusterFlag, on: false }
      : { kind: 'record', fields: { [clusterFlag]: undefined } };
  };
  return (
    work('holdsBackfill', draining && isOnHold(operation), map.flags.includes(backfillFlag)) ??
    work('holdsBalancer', draining && pacing, balancing === false)
  );
}

export const setClusterFlag = (ceph: Ceph, clusterFlag: ClusterFlag, on: boolean): Promise<void> =>
  clusterFlag === 'holdsBackfill' ? ceph.setFlag(backfillFlag, on) : ceph.setBalancer(!on);
