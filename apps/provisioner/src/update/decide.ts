import { osdNames, osdsAre, plural, reconciling, stalled, type Standing, type UpdateStatus } from '@spirula/api';
import { haveRejoined, neverActive, type PgDump } from '@spirula/ceph';
import type { Policy } from '@spirula/disks';
import type { Place } from '@spirula/service';
import { worst } from '../scope.ts';
import type { Candidate } from './candidates.ts';

export interface UpdateFacts {
  now: number;
  policy: Policy;
  status: UpdateStatus;
  wantedImage?: string;
  provenImage?: string;
  /** Why nothing may be restarted: the image, a broken spec, or a pause. */
  objection?: Standing;
  /** Why no OSD that is up may be stopped while Rook reconciles. */
  rooksTurn?: Standing;
  osds: Candidate[];
  /** The places of the update. */
  wave: Place[];
  /** Only while there is a wave. */
  pgs?: PgDump;
}

export type UpdateStep =
  | { kind: 'leave'; places: Place[] }
  | { kind: 'record'; fields: UpdateStatus; news: { reason: string; message: string } }
  /** `stop` is for OSDs that are up, and asks Ceph once more. */
  | { kind: 'restart' | 'stop' | 'stamp'; osds: Candidate[] }
  /** If no wave can be formed, the OSDs in `otherwise` are restarted. They are down. */
  | { kind: 'formWave'; osds: Candidate[]; otherwise: Candidate[] }
  | { kind: 'settle'; standing: Standing };

const idsOf = (osds: { id: number }[]): number[] => osds.map(({ id }) => id);
const settle = (standing: Standing): UpdateStep => ({ kind: 'settle', standing });
export const isOutdated = ({ changes }: Candidate): boolean => changes.length > 0;

/**
 * The OSDs that are down and would be given the new settings at once. Their old pods may be about to come back, as after
 * a reboot, so the new ones are checked too. The one at which a wave has halted has nothing to lose.
 */
export function downToCheck({ osds, wave, objection, policy }: UpdateFacts): number[] {
  if (objection || (policy.pauseUpdates && wave.length === 0)) return [];
  const isDue = ({ id, podTrouble }: Candidate): boolean =>
    wave.length === 0 || (podTrouble === undefined && wave.some((place) => place.id === id));
  return idsOf(osds.filter((one) => isOutdated(one) && !one.osd.up && !one.excuse && isDue(one)));
}

/** The OSDs of the first few nodes, which pull a new image while its version is still being read. */
export function firstToPull({ osds, objection, policy }: UpdateFacts): number[] {
  if (objection?.reason !== 'ImageCheck' || policy.pauseUpdates) return [];
  const due = osds.filter((one) => isOutdated(one) && one.osd.up && !one.excuse);
  const nodes = [...Map.groupBy(due, ({ id, record }) => record.node ?? id).values()];
  return idsOf(nodes.slice(0, 4).flat());
}

/** The one next step of a cluster's rolling update. Pure. */
export function decideUpdate(facts: UpdateFacts): UpdateStep {
  const { osds, wave, status, objection, policy, now } = facts;
  const outdated = osds.filter(isOutdated);
  if (outdated.length > 0 && !status.outdated && wave.length === 0) {
    const what = [...new Set(outdated.flatMap(({ changes }) => changes))].join(', ');
    const message = `${plural(outdated.length, 'OSD')} must restart for a change of ${what}.`;
    return {
      kind: 'record',
      fields: { outdated: outdated.length, waves: 0 },
      news: { reason: 'UpdateNeeded', message },
    };
  }
  if (wave.length > 0) return followWave(facts);
  if (outdated.length === 0) {
    const unstamped = objection ? [] : osds.filter((osd) => osd.unstamped && !osd.offLimits && !osd.onlyImage);
    if (unstamped.length > 0) return { kind: 'stamp', osds: unstamped };
    return settle({ state: 'Ready', reason: 'UpToDate', message: 'Every OSD has the current settings.' });
  }

  if (objection) return settle(objection);
  if (policy.pauseUpdates)
    return settle(reconciling('UpdatePaused', 'The update is paused.', 'Remove spec.policy.pauseUpdates.'));
  const free = outdated.filter(({ excuse }) => !excuse);
  const [up, down] = [free.filter(({ osd }) => osd.up), free.filter(({ osd }) => !osd.up)];
  // An OSD that is down needs no place. But it proves no image, and a broken one would hide why it is down.
  if (down.length > 0 && (up.length === 0 || facts.provenImage === facts.wantedImage))
    return { kind: 'restart', osds: down };
  const excuse = worst(outdated.flatMap((osd) => osd.excuse ?? []));
  if (up.length === 0 && excuse) return settle(excuse);
  const restEnds = status.waves ? Date.parse(status.lastWaveAt ?? '') + policy.wavePauseSeconds * 1000 : 0;
  if (now < restEnds) {
    const next = `The next begins at ${new Date(restEnds).toISOString()}.`;
    return settle(reconciling('BetweenWaves', `Wave ${status.waves} is done.`, next));
  }
  if (facts.rooksTurn) return settle(facts.rooksTurn);
  return { kind: 'formWave', osds: up, otherwise: down };
}

function followWave({ now, policy, status, objection, rooksTurn, osds, wave, pgs }: UpdateFacts): UpdateStep {
  const byUuid = new Map(osds.map((osd) => [osd.record.uuid, osd]));
  const members = wave.flatMap((place) => {
    const osd = byUuid.get(place.uuid);
    return osd ? [{ ...osd, place }] : [];
  });
  const kept = members.filter(({ offLimits, excuse, osd, place, changes }) => {
    const unstopped = changes.length > 0 && osd.up;
    // If it has booted since Ceph was asked, Ceph must be asked anew.
    const withdrawn =
      (objection ?? excuse ?? rooksTurn) !== undefined || policy.pauseUpdates || osd.upFrom !== place.upFrom;
    return !offLimits && !(unstopped && withdrawn);
  });
  if (kept.length < wave.length)
    return { kind: 'leave', places: wave.filter((place) => !kept.some((member) => member.place === place)) };

  const due = kept.filter((member) => isOutdated(member) && !objection && !member.excuse);
  const down = due.filter(({ osd }) => !osd.up);
  if (down.length > 0) return { kind: 'restart', osds: down };
  if (due.length > 0) return { kind: 'stop', osds: due };

  const since = Math.max(...wave.map((place) => Date.parse(place.since)));
  if (Date.parse(status.lastWaveAt ?? '') >= since) return { kind: 'leave', places: wave };
  const number = (status.waves ?? 0) + 1;
  // A change that was taken back in time leaves the old pod running.
  const away = kept.filter(
    ({ osd, pod, place }) => !(osd.up && pod && (osd.upFrom > place.upFrom || pod === place.pod)),
  );
  const failed =
    away.find(({ podTrouble }) => podTrouble) ?? (now - since > policy.restartSeconds * 1000 ? away[0] : undefined);
  if (failed) {
    const why = failed.podTrouble ?? `it has been down for over ${policy.restartSeconds} s`;
    const next = `Restore the spec, which restarts it. If its disk has failed, run "spirula replace osd.${failed.id}".`;
    const message = `The update has halted in wave ${number}, because osd.${failed.id} stays down: ${why.replace(/\.?$/, '.')}`;
    return settle(stalled('UpdateHalted', objection ? `${message} ${objection.message}` : message, next));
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
    news: { reason: 'WaveDone', message: `Wave ${number} is done: ${osdNames(idsOf(kept))}.` },
  };
}

/** The image for new OSDs. It becomes the wanted one when an OSD is seen running that, and it is not refused. */
export function provenImage({
  osds,
  wave,
  wantedImage,
  provenImage: before,
  objection,
}: UpdateFacts): string | undefined {
  const lastBoots = new Map(wave.map(({ uuid, upFrom }) => [uuid, upFrom]));
  const running = osds.filter(({ osd, pod }) => osd.up && pod && lastBoots.get(osd.uuid) !== osd.upFrom);
  if (!objection && running.some(({ image }) => image === wantedImage)) return wantedImage;
  return before ?? running[0]?.image;
}

/** A rotation is not over while an OSD that has left the spec keeps its old keys: a narrower `allowedCiphers` would lock it out. */
export function keysLeftOut(osds: Candidate[], generation: number): Standing | undefined {
  const old = osds.filter(({ keyGeneration }) => keyGeneration < generation);
  if (old.length === 0) return undefined;
  const message = `${osdsAre(idsOf(old))} not in the OsdCluster's storage, and so not rotated to cephx key generation ${generation}.`;
  return stalled('KeysLeftOut', message, 'Put the node or device set back in the spec, or remove those OSDs.');
}
