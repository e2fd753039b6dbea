import { type OsdOperation, type ReconcileStatus, reconciling, type Refusal, stalled } from '@spirula/api';
import { describeFindings, nextOpening, type Policy, type Settings } from '@spirula/storage-spec';

/** How much of an operation's data may be moving now. */
export interface Limit {
  pgs: number;
  /** Why no further PG may begin to move. It is set exactly when `pgs` is 0. */
  held?: ReconcileStatus;
}

/** A PG that has begun to move finishes, so a window limits nothing unless there is a pace too. */
const paceInWindows = 16;

export const noUpmap: Refusal = {
  reason: 'UpmapUnsupported',
  message: 'A pace, a window and a copy need upmaps. Run "ceph osd set-require-min-compat-client luminous".',
};

export const limitsMovement = ({ pace, windows }: Policy): boolean => pace !== undefined || windows.length > 0;

export const pausedOperation = (name: string): ReconcileStatus =>
  reconciling('Paused', 'The operation is paused.', `Run "spirula resume ${name}".`);

/** Returns the limit on an operation's planned movement, or undefined if Ceph may move all of it at once. */
export function limitOf(
  { metadata, spec }: OsdOperation,
  { policy, errors }: Pick<Settings, 'policy' | 'errors'>,
  now: number,
): Limit | undefined {
  if (spec.paused) return { pgs: 0, held: pausedOperation(metadata.name) };
  // A limit that cannot be read must not count as no limit.
  const unreadable = errors.filter(({ path }) => /\.policy($|\.(pace|windows|timeZone))/.test(path));
  if (unreadable.length > 0)
    return { pgs: 0, held: stalled('InvalidSpec', describeFindings(unreadable), 'Correct the OsdCluster.') };
  const windows = spec.anyTime ? [] : policy.windows;
  const opening = nextOpening(windows, policy.timeZone, now);
  if (opening !== undefined) {
    const next = `It goes on from ${opening} (${policy.timeZone}). To go on now, run "spirula resume ${metadata.name} --now".`;
    return { pgs: 0, held: reconciling('OutsideWindow', 'No window of policy.windows is open.', next) };
  }
  const pgs = spec.pace ?? policy.pace ?? (windows.length > 0 ? paceInWindows : undefined);
  return pgs === undefined ? undefined : { pgs };
}
