import { isRemoval } from '@spirula/api';
import { wait } from '@spirula/controller';
import { type CephFacts, type Facts, idsOf, type Workload } from '../facts.ts';
import { type Step } from '../steps.ts';

// A replacement that has destroyed its OSDs cannot be cancelled. If no new disk will come, a removal of the same OSDs
// takes its place: it deletes the replacement, which then lets go of them.

/** Returns the ids for which the replacement that holds this OSD still waits, or none unless this OSD is among them. */
export function idsWithoutDisk({ map }: CephFacts, { holder, record }: Workload): number[] {
  const waiting = idsOf(map.osds.filter(({ id, destroyed }) => destroyed && holder?.readyForSwap?.includes(id)));
  return waiting.includes(record.id) ? waiting : [];
}

/** Whether the holder of an OSD is a replacement that this operation may take the place of. */
export function givesWay({ operation, osds }: Facts, ceph: CephFacts, workload: Workload): boolean {
  const waiting = idsWithoutDisk(ceph, workload);
  return isRemoval(operation.spec) && waiting.length > 0 && waiting.every((id) => idsOf(osds).includes(id));
}

/** Returns a wait while a replacement that has been deleted is letting go of one of these OSDs. */
export function awaitRelease({ osds, admissions, deletedOperations = [] }: Facts): Step | undefined {
  const destroyed = idsOf(osds.filter(({ workload }) => workload?.readyForSwap));
  const { name } =
    admissions.find(
      (one) => deletedOperations.includes(one.name) && one.osds.some(({ id }) => destroyed.includes(id)),
    ) ?? {};
  return name === undefined
    ? undefined
    : wait('Superseding', `The replacement ${name} is letting go of its OSDs.`, 'Then this operation begins.', 1000);
}

/** Returns the step that deletes such a replacement, if there is one. */
export function supersede(facts: Facts, ceph: CephFacts): Step | undefined {
  const holder = facts.osds.find(({ workload }) => workload && givesWay(facts, ceph, workload))?.workload?.holder;
  return holder && { kind: 'supersede', operation: holder.name };
}
