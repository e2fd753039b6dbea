import {
  osdNames,
  osdsAre,
  plural,
  type ReconcileStatus,
  reconciling,
  stalled,
  type UpdateStatus,
  worst,
} from '@spirula/api';
import { haveRejoined, neverActive, type PgReports } from '@spirula/ceph';
import type { DisruptionReservation } from '@spirula/disruptions';
import type { Policy } from '@spirula/storage-spec';
import type { Candidate } from './candidates.ts';

export interface WaveFacts {
  now: number;
  policy: Policy;
  status: UpdateStatus;
  wantedImage?: string;
  provenImage?: string;
  /** The reason why no OSD may be restarted: an image that is unchecked or refused, a broken spec, or a pause. */
  blocker?: ReconcileStatus;
  /** This is set while Rook reconciles, and says why no OSD that is up may be stopped. */
  rooksTurn?: ReconcileStatus;
  osds: Candidate[];
  /** The reservations that the update holds. */
  wave: DisruptionReservation[];
  /** The reports of the wave's PGs. They are read only once all of its OSDs have restarted and are up. */
  pgs?: PgReports;
}

export type WaveStep =
  | { kind: 'leave'; reservations: DisruptionReservation[] }
  | { kind: 'record'; fields: UpdateStatus; event: { reason: string; message: string } }
  /** `stop` is for OSDs that are up, and asks Ceph once more. */
  | { kind: 'restart' | 'stop'; osds: Candidate[] }
  /** If no wave can be formed, the OSDs in `otherwise`, which are already down, are restarted. */
  | { kind: 'formWave'; osds: Candidate[]; otherwise: Candidate[] }
  | { kind: 'settle'; reconcileStatus: ReconcileStatus };

const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
export const settle = (reconcileStatus: ReconcileStatus): WaveStep => ({ kind: 'settle', reconcileStatus });
const startOf = (wave: DisruptionReservation[]): number => Math.max(...wave.map(({ since }) => Date.parse(since)));
/** Whether the status has this wave as done already, so that only its reservations are left. */
export const isRecorded = (wave: DisruptionReservation[], { lastWaveAt = '' }: UpdateStatus): boolean =>
  Date.parse(lastWaveAt) >= startOf(wave);
export const isOutdated = ({ changes }: Candidate): boolean => changes.length > 0;

/**
 * Returns the OSDs that are down and would be given the new settings at once. Their old pods may be about to come back,
 * as after a reboot, so their new pods need the preflight check too. An OSD at which a wave has halted has nothing to
 * lose, and is left out.
 */
export function downToCheck({ osds, wave, blocker, policy }: WaveFacts): number[] {
  if (blocker || (policy.pauseUpdates && wave.length === 0)) return [];
  const isDue = ({ id, podTrouble }: Candidate): boolean =>
    wave.length === 0 || (podTrouble === undefined && wave.some((reservation) => reservation.id === id));
  return idsOf(osds.filter((one) => isOutdated(one) && !one.osd.up && !one.skipReason && isDue(one)));
}

/** Returns the OSDs of the first few nodes. Those nodes pull a new image while its Ceph version is still being read. */
export function firstToPull({ osds, blocker, policy }: WaveFacts): number[] {
  if (blocker?.reason !== 'ImageCheck' || policy.pauseUpdates) return [];
  const due = osds.filter((one) => isOutdated(one) && one.osd.up && !one.skipReason);
  const nodes = [...Map.groupBy(due, ({ id, record }) => record.node ?? id).values()];
  return idsOf(nodes.slice(0, 4).flat());
}

/** Returns the next step of the wave that is under way, or else forms the next wave. */
export function decideWave(facts: WaveFacts): WaveStep {
  const { osds, wave, status, blocker, policy, now } = facts;
  const outdated = osds.filter(isOutdated);
  if (outdated.length > 0 && !status.outdated && wave.length === 0) {
    const what = [...new Set(outdated.flatMap(({ changes }) => changes))].join(', ');
    const message = `${plural(outdated.length, 'OSD')} must restart for a change of ${what}.`;
    return {
      kind: 'record',
      fields: { outdated: outdated.length, waves: 0 },
      event: { reason: 'UpdateNeeded', message },
    };
  }
  if (wave.length > 0) return followWave(facts);
  if (outdated.length === 0) {
    return settle({ state: 'Ready', reason: 'UpToDate', message: 'Every OSD has the current settings.' });
  }

  if (blocker) return settle(blocker);
  if (policy.pauseUpdates)
    return settle(reconciling('UpdatePaused', 'The update is paused.', 'Remove spec.policy.pauseUpdates.'));
  const free = outdated.filter(({ skipReason }) => !skipReason);
  const [up, down] = [free.filter(({ osd }) => osd.up), free.filter(({ osd }) => !osd.up)];
  // An OSD that is down needs no reservation. But it cannot prove that a new image works, and a broken image would hide
  // why the OSD is down. So it waits for the image to be proven, unless no OSD that is up can do that.
  if (down.length > 0 && (up.length === 0 || facts.provenImage === facts.wantedImage))
    return { kind: 'restart', osds: down };
  const skipReason = worst(outdated.flatMap((osd) => osd.skipReason ?? []));
  if (up.length === 0 && skipReason) return settle(skipReason);
  const restEnds = status.waves ? Date.parse(status.lastWaveAt ?? '') + policy.wavePauseSeconds * 1000 : 0;
  if (now < restEnds) {
    const next = `The next begins at ${new Date(restEnds).toISOString()}.`;
    return settle(reconciling('BetweenWaves', `Wave ${status.waves} is done.`, next));
  }
  if (facts.rooksTurn) return settle(facts.rooksTurn);
  return { kind: 'formWave', osds: up, otherwise: down };
}

function followWave({ now, policy, status, blocker, rooksTurn, osds, wave, pgs }: WaveFacts): WaveStep {
  const byUuid = new Map(osds.map((osd) => [osd.record.uuid, osd]));
  const members = wave.flatMap((reservation) => {
    const osd = byUuid.get(reservation.uuid);
    return osd ? [{ ...osd, reservation }] : [];
  });
  const kept = members.filter(({ offLimits, skipReason, osd, reservation, changes }) => {
    const unstopped = changes.length > 0 && osd.up;
    // If the OSD has booted since Ceph was asked whether it may stop, Ceph must be asked again.
    const withdrawn =
      (blocker ?? skipReason ?? rooksTurn) !== undefined || policy.pauseUpdates || osd.upFrom !== reservation.upFrom;
    return !offLimits && !(unstopped && withdrawn);
  });
  if (kept.length < wave.length)
    return {
      kind: 'leave',
      reservations: [...new Set(wave).difference(new Set(kept.map(({ reservation }) => reservation)))],
    };

  const due = kept.filter((member) => isOutdated(member) && !blocker && !member.skipReason);
  const down = due.filter(({ osd }) => !osd.up);
  if (down.length > 0) return { kind: 'restart', osds: down };
  if (due.length > 0) return { kind: 'stop', osds: due };

  const since = startOf(wave);
  if (isRecorded(wave, status)) return { kind: 'leave', reservations: wave };
  const number = (status.waves ?? 0) + 1;
  // If a change was reverted in time, the old pod is still running, and its OSD counts as back.
  const away = kept.filter(
    ({ osd, pod, reservation }) => !(osd.up && pod && (osd.upFrom > reservation.upFrom || pod === reservation.pod)),
  );
  const failed =
    away.find(({ podTrouble }) => podTrouble) ?? (now - since > policy.restartSeconds * 1000 ? away[0] : undefined);
  if (failed) {
    const why = failed.podTrouble ?? `it has been down for over ${policy.restartSeconds} s`;
    const next = `Restore the spec, which restarts it. If its disk has failed, run "spirula replace osd.${failed.id}".`;
    const message = `The update has halted in wave ${number}, because osd.${failed.id} stays down: ${why.replace(/\.?$/, '.')}`;
    return settle(stalled('UpdateHalted', blocker ? `${message} ${blocker.message}` : message, next));
  }
  if (away.length > 0)
    return settle(
      reconciling(
        'Updating',
        `Wave ${number}: ${osdsAre(idsOf(away))} restarting.`,
        'It goes on when Ceph sees them up.',
      ),
    );
  if (
    !pgs ||
    !haveRejoined(
      pgs,
      kept.map(({ osd }) => osd),
    )
  )
    return settle(
      neverActive(pgs?.pg_stats ?? [], idsOf(kept), `Wave ${number} cannot end`) ??
        reconciling('Updating', `Wave ${number}: ${osdsAre(idsOf(kept))} up.`, 'It goes on when their PGs are active.'),
    );
  return {
    kind: 'record',
    fields: { waves: number, lastWaveAt: new Date(Math.max(now, since)).toISOString() },
    event: { reason: 'WaveDone', message: `Wave ${number} is done: ${osdNames(idsOf(kept))}.` },
  };
}

/**
 * Returns the image for new OSDs. That becomes the wanted image once an OSD is seen running it and nothing blocks the
 * update.
 */
export function provenImage({ osds, wave, wantedImage, provenImage: before, blocker }: WaveFacts): string | undefined {
  const lastBoots = new Map(wave.map(({ uuid, upFrom }) => [uuid, upFrom]));
  const running = osds.filter(({ osd, pod }) => osd.up && pod && lastBoots.get(osd.uuid) !== osd.upFrom);
  if (!blocker && running.some(({ image }) => image === wantedImage)) return wantedImage;
  return before ?? running[0]?.image;
}

/**
 * Returns a Stalled status if any OSD still has cephx keys of an older generation. A rotation is not over while an OSD
 * that has left the spec keeps its old keys, because a narrower `allowedCiphers` would lock that OSD out.
 */
export function keysLeftOut(osds: Candidate[], generation: number): ReconcileStatus | undefined {
  const old = osds.filter(({ keyGeneration }) => keyGeneration < generation);
  if (old.length === 0) return undefined;
  const message = `${osdsAre(idsOf(old))} not in the OsdCluster's storage, and so not rotated to cephx key generation ${generation}.`;
  return stalled('KeysLeftOut', message, 'Put the node or device set back in the spec, or remove those OSDs.');
}
