import { type ReconcileStatus, stalled } from '@spirula/api';
import type { OsdMap } from './replies.ts';

/** The most OSDs of a Ceph cluster that Spirula's memory and its questions to Ceph are sized for. */
export const mostOsds = 12_000;

/** Returns a Stalled status if the Ceph cluster is larger than that, whichever tool runs its OSDs. */
export function tooLarge({ osds }: OsdMap): ReconcileStatus | undefined {
  if (osds.length <= mostOsds) return undefined;
  return stalled(
    'TooLarge',
    `The Ceph cluster has ${osds.length} OSDs, and Spirula supports at most ${mostOsds}.`,
    'No OSD is made, replaced, updated or adopted, and those that run are left alone. Remove OSDs, or release them to Rook.',
  );
}
