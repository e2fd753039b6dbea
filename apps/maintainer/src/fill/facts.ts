import type { OsdCluster, OsdOperation } from '@spirula/api';
import type { Change, Crush, OsdMap, Placement } from '@spirula/ceph';
import { type BackfillFlagStep, type Statistics, type UpmapStep } from '@spirula/movement';
import type { Settings } from '@spirula/storage-spec';
import type { StatusStep } from '../operation.ts';
import type { Claims } from '../unfilled.ts';

export interface FillFacts extends Claims {
  now: number;
  operation: OsdOperation;
  /** Ceph is not asked if the OsdCluster is gone, or if the operation has ended and has nothing to undo. */
  ceph?: { map: OsdMap; crush: Crush; statistics?: Statistics };
  cluster?: OsdCluster;
  settings: Pick<Settings, 'policy' | 'errors'>;
  /** The nodes and device sets in which further OSDs are being made. They are looked for only before the fill begins. */
  preparing: string[];
  /** Where the PGs belong now, and where they would after the change that was asked about. It is absent until then. */
  placements?: { now: Placement; goal: Placement };
}

export type FillStep =
  | StatusStep
  | UpmapStep
  | BackfillFlagStep
  | { kind: 'ask'; after: Change }
  | { kind: 'weigh'; crushWeights: { id: number; weight: number }[]; reweights: number[] };

export type Reached = FillFacts & Required<Pick<FillFacts, 'ceph' | 'cluster'>>;

export const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
