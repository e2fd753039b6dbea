import { isCopy, isRemoval, osdNames } from '@spirula/api';
import { enter } from '@spirula/controller';
import { dropPgUpmaps, isParkedWeight } from '@spirula/movement';
import { type Held, idsOf } from '../facts.ts';
import { amend, type Step } from '../steps.ts';
import { copyToSuccessors } from './copy.ts';
import { recordOut } from './held-pgs.ts';
import { paceMoves } from './pace.ts';

/**
 * Makes Ceph move the data off the OSDs. A removal sets the CRUSH weight to zero before it marks them out. That gives
 * the same placement as the purge will, so the data moves only once. Returns undefined once the OSDs are out, the epoch
 * of that is recorded, and the operation has no pg-upmap entries left.
 */
export function startDrain(held: Held): Step | undefined {
  const { operation, members, ceph } = held;
  const removal = isRemoval(operation.spec);
  const copying = isCopy(operation.spec) && operation.status.phase === 'Draining' ? copyToSuccessors(held) : undefined;
  if (copying) return copying;
  const steered = members.filter(({ state }) => state === 'Live' || (removal && state === 'Destroyed'));
  const weighty = steered.filter(({ id }) => removal && (ceph.crush?.weightOf(id) ?? 0) > 0);
  const inside = steered.filter(({ osd }) => osd?.in);
  const timed = members.filter(({ targetOsd }) => targetOsd.outEpoch !== undefined);

  if (weighty.length + inside.length === 0) {
    const isRecorded = timed.length === members.length && operation.status.heldPgs !== undefined;
    return isRecorded ? dropPgUpmaps(operation, ceph.map) : recordOut(held);
  }
  if (operation.status.phase !== 'Draining' || timed.length > 0) {
    const what =
      inside.length > 0 ? `${osdNames(idsOf(inside))} was marked in` : `${osdNames(idsOf(weighty))} was given weight`;
    const fields = amend(operation, idsOf(members), { outEpoch: undefined });
    return enter('Draining', `${what} again, so the drain starts over.`, fields);
  }
  const paced = paceMoves(held);
  if (paced) return paced;
  // "osd out" remembers the override weight, and the next OSD under this id would get it.
  const parked = inside.filter(({ osd }) => isParkedWeight(osd?.reweight));
  if (parked.length > 0) return { kind: 'reweight', weights: parked.map(({ id }) => ({ id, weight: 0 })) };
  return weighty.length > 0
    ? { kind: 'weigh', weights: weighty.map(({ id }) => ({ id, weight: 0 })) }
    : { kind: 'mark', ids: idsOf(inside), state: 'out' };
}
