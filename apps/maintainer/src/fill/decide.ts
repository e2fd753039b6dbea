import { isFinal, isPaused, type KeptOsd, osdNames, osdsAre, targetRefusal, wantsCancel } from '@spirula/api';
import { lookUp } from '@spirula/ceph';
import { enter, refuse, wait } from '@spirula/controller';
import { dropPgUpmaps, isParkedWeight, type Statistics, weightForSize } from '@spirula/movement';
import { awaitCluster, unknownCluster } from '../operation.ts';
import { claims, unclaimed } from '../unfilled.ts';
import { type FillFacts, type FillStep, idsOf, type Reached } from './facts.ts';
import { fill } from './move.ts';
import { giveWeights } from './weights.ts';

// A fill gives parked OSDs (see parking.ts in libs/movement) their weights, all at once, so that the data moves once.
// Under a pace or a window, or if CRUSH would also shuffle data among the old OSDs, it first places the PGs itself, with
// pg-upmap entries. Setting the weights then moves nothing.

/** Returns the next step of a Fill operation. The function is pure. */
export function decideFill(facts: FillFacts): FillStep {
  const { operation, cluster, ceph } = facts;
  const { phase, kept, pinned } = operation.status;
  if (isFinal(phase) && !pinned) return { kind: 'done' };
  if (!cluster || !ceph) {
    if (pinned ?? operation.status.holdsBackfill) return awaitCluster(operation);
    return wantsCancel(operation)
      ? enter('Cancelled', 'Cancelled, since its OsdCluster is gone.')
      : refuse(unknownCluster(operation));
  }
  const reached = { ...facts, cluster, ceph };
  if (isFinal(phase)) return dropPgUpmaps(operation, ceph.map) ?? { kind: 'done' };
  if (phase === 'Weighting') return giveWeights(reached, kept ?? []);
  if (wantsCancel(operation)) return cancel(reached);
  const misfit = targetRefusal(operation.spec);
  if (misfit) return refuse(misfit);
  if (!ceph.statistics)
    return wait('NoStatistics', 'Ceph has given no statistics.', 'Check that a manager is active.', 1000);

  const members = membersOf(reached, ceph.statistics);
  if (!Array.isArray(members)) return members;
  if (String(members.map(({ uuid }) => uuid)) !== String(kept?.map(({ uuid }) => uuid))) {
    const message = `${osdsAre(idsOf(members))} waiting to be filled.`;
    const fields = { kept: members, forecast: undefined };
    return { kind: 'admit', entry: enter(phase === 'Filling' ? phase : 'Pending', message, fields) };
  }
  return fill(reached, ceph.statistics, members);
}

function cancel({ operation, ceph }: Reached): FillStep {
  const { spec, status } = operation;
  const ids = status.kept ? idsOf(status.kept) : (spec.target.osds ?? []);
  const again = `spirula fill ${ids.map((id) => `osd.${id}`).join(' ')}`;
  return dropPgUpmaps(operation, ceph.map) ?? enter('Cancelled', `${osdsAre(ids)} not filled until "${again}".`);
}

/** Returns the OSDs that the operation fills by now, each with the weight that it is to get, or else the step to take. */
function membersOf(facts: Reached, { usage }: Statistics): KeptOsd[] | FillStep {
  const { operation, cluster, osds, ceph } = facts;
  const { metadata, spec, status } = operation;
  const { map, crush } = ceph;
  const { byUuid } = lookUp(map);
  const rivals = facts.operations.filter((other) => other.metadata.uid !== metadata.uid);
  const { osds: ids = [], uuids } = spec.target;
  const named = osds.filter(({ record: { id, uuid } }) => ids.includes(id) && (uuids?.includes(uuid) ?? true));

  if (!status.kept && !spec.gather) {
    const stranger = ids.find((id) => !named.some(({ record: own }) => own.id === id && byUuid.get(own.uuid)?.in));
    if (stranger !== undefined)
      return refuse({
        reason: 'NotOwned',
        message: `osd.${stranger} is out, or is not run by the OsdCluster ${spec.cluster}.`,
      });
    const holder = named.find(({ heldBy }) => heldBy !== undefined);
    if (holder)
      return wait(
        'WaitingForTurn',
        `The operation ${holder.heldBy} holds osd.${holder.record.id}.`,
        'This one begins after it.',
        2000,
      );
  }
  const isTaken = ({ record: own }: (typeof osds)[number]): boolean =>
    rivals.some(
      (other) => !isFinal(other.status.phase) && (other.status.kept ?? other.status.osds) && claims(other, own),
    );
  const own = status.kept
    ? osds.filter((osd) => status.kept?.some(({ uuid }) => uuid === osd.record.uuid))
    : named.filter((osd) => !isTaken(osd));
  // An OSD leaves the operation when it goes out, or when a replacement or a removal takes it.
  const staying = own.flatMap(({ record: { uuid }, heldBy }) => {
    const isLeaving = rivals.some(
      (other) => other.metadata.name === heldBy && other.status.osds?.some((osd) => osd.uuid === uuid),
    );
    return (!isLeaving && byUuid.get(uuid)?.in && byUuid.get(uuid)) || [];
  });
  const joining = spec.gather ? unclaimed(facts, map, crush).filter(({ id }) => !isPaused(cluster, id)) : [];
  const all = [...new Set([...staying, ...joining])].toSorted((a, b) => a.id - b.id);
  if (all.length === 0) return dropPgUpmaps(operation, map) ?? enter('Completed', 'No OSD is left for it to fill.');

  const down = all.filter(({ up }) => !up);
  if (down.length > 0)
    return wait(
      'OsdDown',
      `${osdsAre(idsOf(down))} down.`,
      'The fill goes on when Ceph sees that over, or has marked it out.',
    );
  const silent = all.filter(({ id }) => !usage.has(id));
  if (silent.length > 0)
    return wait(
      'NoStatistics',
      `Ceph has no statistics for ${osdNames(idsOf(silent))}.`,
      'They come within seconds.',
      1000,
    );
  return all.map(({ id, uuid, reweight }) => {
    const { node, initialWeight } = osds.find((osd) => osd.record.uuid === uuid)?.record ?? {};
    const present = crush.weightOf(id) ?? 0;
    // A refilled OSD has kept its CRUSH weight, and nothing lowers a weight unless the operation states one.
    const usual = isParkedWeight(reweight)
      ? present
      : Math.max(present, initialWeight || weightForSize(usage.get(id)?.total ?? 0));
    const known = status.kept?.find((one) => one.uuid === uuid);
    return known ?? { id, uuid, node, weight: spec.weight ?? usual, weightBefore: present };
  });
}
