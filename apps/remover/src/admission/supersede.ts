import { isRemoval } from '@spirula/api';
import { type Facts, type Holder, idsOf } from '../facts.ts';
import { type Step, wait } from '../steps.ts';

// A replacement that has destroyed its OSDs cannot be cancelled. If no new disk will come, a removal of the same OSDs
// takes its place: it deletes the replacement, which then lets go of them.

/** Whether the holder of an OSD is a replacement that this operation may take the place of. */
export function givesWay({ operation, osds }: Facts, holder: Holder | undefined): boolean {
  const ids = idsOf(osds);
  return isRemoval(operation.spec) && (holder?.awaitsDisksFor?.every((id) => ids.includes(id)) ?? false);
}

/** Returns the step that gets such a replacement out of the way, if there is one. */
export function supersede(facts: Facts): Step | undefined {
  const holder = facts.osds.map(({ workload }) => workload?.holder).find((one) => givesWay(facts, one));
  if (!holder) return undefined;
  return holder.deleted
    ? wait('Superseding', `The replacement ${holder.name} is letting go of its OSDs.`, 'Then the removal begins.', 1000)
    : { kind: 'supersede', operation: holder.name };
}
