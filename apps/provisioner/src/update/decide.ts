import { type OsdRecord, reconciling, type ReconcileStatus, type UpdateStatus } from '@spirula/api';
import {
  decideWave,
  downToCheck,
  firstToPull,
  isOutdated,
  keysLeftOut,
  provenImage,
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
}

type Question = { kind: 'ask'; wouldStart: number[] };
type MainStep =
  | WaveStep
  | { kind: 'recordCheck'; checked: UpdateStatus['checked'] }
  | { kind: 'notePauses' }
  | { kind: 'noteWave'; restarting: number[] }
  | { kind: 'recordImage'; image?: string }
  /** Every OSD is current, so Ceph may require their release. With `rotateTo`, the services' own keys are rotated too. */
  | { kind: 'complete'; reconcileStatus: ReconcileStatus; rotateTo?: number };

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
  if (toCheck.length > 0 && !startWaits) return { kind: 'ask', wouldStart: toCheck };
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
  // An OSD that keeps failing may have had its key changed in Ceph, as by "ceph auth rotate".
  const failing = osds.filter(
    ({ osd, podTrouble, offLimits }) => !osd.up && !osd.fresh && podTrouble !== undefined && !offLimits,
  );
  // The trial Jobs are kept while the image is being checked, so that they are not created and deleted over and over.
  const isHeldBack = blocker !== undefined && !blocker.reason.startsWith('ImageCheck');
  return {
    ...(isDone ? complete(facts, step.reconcileStatus) : step),
    refreshKeys: failing.map(({ record }) => record),
    removeTrials: isHeldBack || !osds.some(isOutdated),
  };
}

function complete(
  { osds, status, keyGeneration: { wanted, allowed } }: UpdateFacts,
  upToDate: ReconcileStatus,
): MainStep {
  if (wanted <= (status.keyGeneration ?? 0)) return { kind: 'complete', reconcileStatus: upToDate };
  if (allowed >= wanted)
    return { kind: 'complete', reconcileStatus: keysLeftOut(osds, wanted) ?? upToDate, rotateTo: wanted };
  const message = `Rook has not rotated its own cephx keys to generation ${wanted} yet.`;
  return {
    kind: 'complete',
    reconcileStatus: reconciling('WaitingForMonitors', message, "The keys of Spirula's OSDs follow when it has."),
  };
}
