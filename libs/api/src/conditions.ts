import { z } from 'zod';
import { Time } from './kind.ts';

export const Condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int(),
  lastTransitionTime: Time,
});
export type Condition = z.infer<typeof Condition>;

export const Wait = z.object({
  reason: z.string().describe('One word that scripts can match.'),
  message: z.string().describe('What is being waited for.'),
  next: z.string().describe('What happens next, or what you can do.'),
  since: Time.describe('When this wait began.'),
});
export type Wait = z.infer<typeof Wait>;

/** The status fields that every kind has. */
export const commonStatus = {
  observedGeneration: z.int().optional().describe('The generation of the spec that this status describes.'),
  conditions: z
    .array(Condition)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
    .optional()
    .describe('Ready, Reconciling and Stalled, of which at most one is True. An OsdCluster also has those of health.'),
  waiting: Wait.optional().describe('Present whenever Spirula is waiting for something.'),
};
const CommonStatus = z.object(commonStatus);
export type CommonStatus = z.infer<typeof CommonStatus>;

/**
 * The result of reconciling an object. `Stalled` means that the object needs a person. If `next` is set, the result is
 * also reported in `status.waiting`.
 */
export interface ReconcileStatus {
  state: 'Ready' | 'Reconciling' | 'Stalled';
  reason: string;
  message: string;
  next?: string;
}

/** Turns the result of a reconcile into status fields, keeping the times of whatever did not change. */
export function statusFor(
  reconcileStatus: ReconcileStatus,
  previous: CommonStatus,
  generation: number,
  now: Date,
): CommonStatus {
  const { state, reason, message, next } = reconcileStatus;
  const conditions = (['Ready', 'Reconciling', 'Stalled'] as const).map((type): Condition => {
    const status = type === state ? 'True' : 'False';
    const same = previous.conditions?.find((old) => old.type === type && old.status === status);
    return {
      type,
      status,
      reason,
      message: type === state || type === 'Ready' ? message : '',
      observedGeneration: generation,
      lastTransitionTime: same?.lastTransitionTime ?? now.toISOString(),
    };
  });
  const since = previous.waiting?.reason === reason ? previous.waiting.since : now.toISOString();
  const waiting = next === undefined ? undefined : { reason, message, next, since };
  const others = (previous.conditions ?? []).filter((old) => !conditions.some(({ type }) => type === old.type));
  return { observedGeneration: generation, conditions: [...conditions, ...others], waiting };
}

/**
 * Reads the result of the last reconcile from an object's status, as the reverse of `statusFor`. Returns undefined if
 * the object has not been reconciled yet.
 */
export function reconcileStatusOf(status: CommonStatus): ReconcileStatus | undefined {
  for (const state of ['Ready', 'Reconciling', 'Stalled'] as const) {
    const condition = status.conditions?.find(({ type }) => type === state);
    if (condition?.status !== 'True') continue;
    return { state, reason: condition.reason, message: condition.message, next: status.waiting?.next };
  }
  return undefined;
}

export function reconciling(reason: string, message: string, next: string): ReconcileStatus {
  return { state: 'Reconciling', reason, message, next };
}

export function stalled(reason: string, message: string, next: string): ReconcileStatus {
  return { state: 'Stalled', reason, message, next };
}

export const pausedStatus: ReconcileStatus = {
  state: 'Reconciling',
  reason: 'Paused',
  message: 'Automation is paused.',
  next: 'Run "spirula resume".',
};

const rank = { Stalled: 0, Reconciling: 1, Ready: 2 };

/** Returns the status that most needs a person's attention. Among equals, the first one wins. */
export function worst<T extends ReconcileStatus>(reconcileStatuses: T[]): T | undefined {
  return reconcileStatuses.toSorted((a, b) => rank[a.state] - rank[b.state])[0];
}
