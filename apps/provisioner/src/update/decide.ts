import { type OsdRecord, reconciling, type ReconcileStatus, type UpdateStatus } from '@spirula/api';
import {
  decideWave,
  downToCheck,
  firstToPull,
  isOutdated,
  keysLeftOut,
  provenImage,
  settle,
  type WaveFacts,
  type WaveStep,
} from './next-wave.ts';

export interface UpdateFacts extends WaveFacts {
  /** The image whose Ceph version has been read by now, with that version. */
  checked: UpdateStatus['checked'];
  hasDeployments: boolean;
  /** Whether automation is paused, or the spec is broken. */
  paused: boolean;
  /** Whether something has been paused or resumed since the update's status was written. */
  pausesChanged?: boolean;
  /** The generation of cephx keys that the spec asks for, and the one that Rook's own rotation allows by now. */
  keyGeneration: { wanted: number; allowed: number };
  /** By OSD id, why its new pod would not start. It is absent until asked for. */
  startWaits?: Map<number, ReconcileStatus>;
  /** The Ceph release that every OSD runs, if it is newer than the one that Ceph requires. It is absent until asked for. */
  newRelease?: { name?: string };
  /** A prepare Job that has not ended, if there is one. It is absent until asked for. */
  prepareJob?: { name?: string };
}

export type Question = { kind: 'ask'; for: 'start'; ids: number[] } | { kind: 'ask'; for: 'release' | 'prepareJob' };
type MainStep =
  | WaveStep
  | { kind: 'recordCheck'; checked: UpdateStatus['checked'] }
  | { kind: 'notePauses' }
  | { kind: 'noteWave'; restarting: number[] }
  | { kind: 'recordImage'; image?: string }
  | { kind: 'requireRelease'; release: string }
  | { kind: 'rotateServiceKeys'; generation: number };

/** The writes that go with a step, whatever its kind. Each does nothing if it has been done already. */
interface Upkeep {
  /** The OSDs whose Secrets get Ceph's newest keys. */
  refreshKeys?: OsdRecord[];
  removeTrials?: boolean;
}

export type UpdateAction = MainStep & Upkeep;
export type UpdateStep = Question | UpdateAction;

/** Returns the next step of a cluster's rolling update. This function is pure. */
export function decideUpdate(facts: UpdateFacts): UpdateStep {
  const { osds, status, blocker, checked, startWaits } = facts;
  if (facts.pausesChanged) return { kind: 'notePauses' };
  if (checked?.image !== status.checked?.image || checked?.version !== status.checked?.version)
    return { kind: 'recordCheck', checked };
  const image = facts.hasDeployments ? provenImage(facts) : undefined;
  if (image !== facts.provenImage) return { kind: 'recordImage', image };

  const down = downToCheck(facts);
  const toCheck = [...firstToPull(facts), ...down];
  if (toCheck.length > 0 && !startWaits) return { kind: 'ask', for: 'start', ids: toCheck };
  const step = decideWave({
    ...facts,
    osds: osds.map((osd) =>
      startWaits?.has(osd.id) && down.includes(osd.id) ? { ...osd, skipReason: startWaits.get(osd.id) } : osd,
    ),
  });
  // The wave is named before it stops, so that nobody takes its OSDs for failed ones.
  const stopping = step.kind === 'stop' ? step.osds.map(({ id }) => id) : [];
  if (stopping.some((id) => !status.restarting?.includes(id)))
    return { kind: 'noteWave', restarting: [...new Set([...(status.restarting ?? []), ...stopping])] };
  const isDone = step.kind === 'settle' && step.reconcileStatus.state === 'Ready' && !facts.paused;
  const next = isDone ? complete(facts, step.reconcileStatus) : step;
  if (next.kind === 'ask') return next;
  // An OSD that keeps failing may have had its key changed in Ceph, as by "ceph auth rotate".
  const failing = osds.filter(
    ({ osd, podTrouble, offLimits }) => !osd.up && !osd.fresh && podTrouble !== undefined && !offLimits,
  );
  // The trial Jobs are kept while the image is being checked, so that they are not created and deleted over and over.
  const isHeldBack = blocker !== undefined && !blocker.reason.startsWith('ImageCheck');
  return {
    ...next,
    refreshKeys: failing.map(({ record }) => record),
    removeTrials: isHeldBack || !osds.some(isOutdated),
  };
}

/** Returns what is left to do when every OSD has the current settings. */
function complete(facts: UpdateFacts, upToDate: ReconcileStatus): MainStep | Question {
  const { osds, status, newRelease, prepareJob } = facts;
  const { wanted, allowed } = facts.keyGeneration;
  if (osds.length > 0 && !newRelease) return { kind: 'ask', for: 'release' };
  if (newRelease?.name !== undefined) return { kind: 'requireRelease', release: newRelease.name };
  if (wanted <= (status.keyGeneration ?? 0)) return settle(upToDate);
  if (allowed < wanted) {
    const message = `Rook has not rotated its own cephx keys to generation ${wanted} yet.`;
    return settle(reconciling('WaitingForMonitors', message, "The keys of Spirula's OSDs follow when it has."));
  }
  const leftOut = keysLeftOut(osds, wanted);
  if (leftOut) return settle(leftOut);
  // Ceph warns about any key with an old cipher, and rejects that key once the cipher is no longer allowed. So the keys
  // of Spirula's services and prepare Jobs are replaced too.
  if (!prepareJob) return { kind: 'ask', for: 'prepareJob' };
  if (prepareJob.name === undefined) return { kind: 'rotateServiceKeys', generation: wanted };
  const message = `The Job ${prepareJob.name} uses one of Spirula's own cephx keys.`;
  return settle(reconciling('WaitingForTurn', message, 'They are rotated when it has ended.'));
}
