import { isPaused, type NodeOsd } from '@spirula/api';
import { type Claimant, isGone } from '@spirula/disks';
import { isReadyForSwap, type OsdFacts, stateOf } from '../running.ts';
import type { NodeFacts } from './facts.ts';

/** Returns the OSDs of a node that have a claim to its next blank disks. `entries` are their records in the OsdNode. */
export function claimantsAmong({ scope, node, osds }: NodeFacts, entries: NodeOsd[]): Claimant[] {
  const isReplaced = (osd: OsdFacts): boolean =>
    isReadyForSwap(osd) ||
    // A held OSD with no disposition is being replaced, unless it is the new OSD that has just taken the id.
    (osd.heldBy !== undefined &&
      osd.fate !== 'Remove' &&
      osd.fate !== 'Keep' &&
      (osd.fate !== undefined || !osd.ceph?.fresh));
  const isVacant = (osd: OsdFacts): boolean =>
    isReadyForSwap(osd) && osd.ceph?.destroyed === true && !isPaused(scope.cluster, osd.record.id);
  const hasFailed = (osd: OsdFacts): boolean => {
    const [state, { disk }] = [stateOf(osd), osd.record];
    if (osd.heldBy !== undefined || state === 'Orphaned') return false;
    // An OSD can be up for a while after its disk was pulled, until it next reads or writes.
    // Guard: a disk that is swapped in first is held for its OSD.
    const needsDisk = state === 'Down' || state === 'Destroyed' || (disk !== undefined && isGone(node.status, disk));
    return needsDisk;
  };

  const waiting = osds.filter((osd) => isReplaced(osd) || hasFailed(osd));
  return [...Map.groupBy(waiting, ({ record }) => record.disk?.id)].flatMap(([disk, group]): Claimant[] => {
    const [first, ...others] = entries.filter(({ id }) => group.some(({ record }) => record.id === id));
    const present = node.status.inventory?.some(({ id, offline }) => id === disk && !offline) ?? false;
    // If the disk of a rebuild cannot be prepared, any other may take its place.
    const isFaulty = node.status.failures?.some((failure) => failure.disk.id === disk) ?? false;
    const keepsDisk = present && (first?.fate === 'SwapMetadata' || (first?.fate === 'Rebuild' && !isFaulty));
    const state = group.every(isVacant) ? 'Vacant' : group.some(isReplaced) ? 'Replacing' : 'Failed';
    return first ? [{ osds: [first, ...others], state, keepsDisk, hasDisk: present }] : [];
  });
}
