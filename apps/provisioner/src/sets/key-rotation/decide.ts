import { reconciling, type ReconcileStatus, stalled } from '@spirula/api';
import type { JobRun } from '@spirula/kube';

// The LUKS key of an OSD's claims is rotated by a Job, while the OSD runs. For a key in Vault the Job does the whole
// rotation. For a key in a Secret, the provisioner first stores the old and the new key together, and replaces the
// claim's Secret after the Job. Whichever process dies in between, a stored key opens every claim.

export interface RotationFacts {
  osd: number;
  /** The time until the schedule next comes round after the last rotation. It is absent without a schedule. */
  dueInMs?: number;
  isHeld: boolean;
  /** Whether the OSD is paused, or has a disposition and so is being replaced or removed. */
  isLeftAlone: boolean;
  inVault: boolean;
  /** Whether the rotation Secret holds both keys. */
  hasBegun: boolean;
  /** How far the rotation has got. This is absent until asked for. */
  progress?: RotationProgress;
}

export interface RotationProgress {
  /**
   * How far the rotation of the Secrets has got. `Stored` means that the rotation Secret holds both keys, and
   * `Replaced` that the claim's Secret has the new key. The state is `Deleted` after the claim's Secret has been
   * deleted and before it is created again.
   */
  secrets: 'Idle' | 'Stored' | 'Deleted' | 'Replaced' | 'Missing';
  job: JobRun;
  /** The node on which the OSD is up, if it is. A Job there can reach its claims. */
  node?: string;
}

export type RotationStep =
  | { kind: 'storeKeys' | 'createJob' | 'replaceSecret' | 'restoreSecret' | 'finish' | 'done' }
  | { kind: 'ask' }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };

export const rotating = (osd: number): ReconcileStatus =>
  reconciling('RotatingKey', `The LUKS key of osd.${osd} is being rotated.`, 'It takes seconds.');

export function decideRotation(facts: RotationFacts): RotationStep {
  const { osd, dueInMs = Infinity, inVault, progress } = facts;
  const due = dueInMs <= 0 && !facts.isHeld;
  // The pod of a Job would block the deletion of the claims of an OSD that is being replaced or removed.
  if (facts.isLeftAlone || !(due || facts.hasBegun)) return { kind: 'done' };
  if (!progress) return { kind: 'ask' };
  const { secrets, job, node } = progress;
  const what = `The LUKS key of osd.${osd}`;
  if (secrets === 'Replaced') return { kind: 'finish' };
  if (job.state === 'Ended' && job.succeeded && (inVault || secrets === 'Stored' || secrets === 'Deleted'))
    return { kind: inVault ? 'finish' : 'replaceSecret' };
  // No pod can start without the claim's Secret, and there is no longer any proof that the Job succeeded. So the Secret
  // is restored with the old key, and the Job runs again.
  if (secrets === 'Deleted') return { kind: 'restoreSecret' };
  const trouble =
    job.state === 'Ended' ? job.message || 'it gave no reason' : job.state === 'Active' ? job.trouble : undefined;
  if (trouble !== undefined) {
    const next = 'Fix that. It is tried again each minute, and the OSD keeps a key that works.';
    return {
      kind: 'wait',
      reconcileStatus: stalled('KeyRotationFailed', `${what} is not rotated: ${trouble.trim()}`, next),
    };
  }
  if (job.state === 'Active') return { kind: 'wait', reconcileStatus: rotating(osd) };
  if (node === undefined) return { kind: 'done' };
  if (secrets === 'Missing')
    return {
      kind: 'wait',
      reconcileStatus: stalled('KeyRotationFailed', `${what} is gone from its Secret.`, 'Restore it.'),
    };
  return { kind: inVault || secrets === 'Stored' ? 'createJob' : 'storeKeys' };
}
