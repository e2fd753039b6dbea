import { type JournalStatus, type Kind, type Resource, type ReconcileStatus, statusFor } from '@spirula/api';
import type { Kube } from '@spirula/kube';
import type { EventReport } from './announce.ts';
import { flushOutbox } from './outbox.ts';
import type { Context } from './service.ts';

type Journaled = Resource & { status: JournalStatus };

/**
 * A write to an object's status. If `event` is set, the write also appends to `status.steps`, which `publish` sends.
 */
export interface Entry<Status> {
  reconcileStatus: ReconcileStatus;
  fields?: Partial<Status>;
  event?: string;
}

const stepsKept = 20;

export function record<T extends Journaled>(
  kube: Kube,
  kind: Kind<T>,
  object: T,
  { reconcileStatus, fields, event }: Entry<T['status']>,
): Promise<T> {
  const { metadata, status } = object;
  const { steps = [], published = 0 } = status;
  const now = new Date();
  const dropped = Math.max(0, Math.min(published, steps.length - stepsKept));
  const warning = reconcileStatus.state === 'Stalled' || undefined;
  const journal = event !== undefined && {
    steps: [
      ...steps.slice(dropped),
      { reason: event, at: now.toISOString(), message: reconcileStatus.message, warning },
    ],
    published: published - dropped,
  };
  const common = statusFor(reconcileStatus, status, metadata.generation, now);
  return kube.setStatus(kind, object, { ...common, ...fields, ...journal } as Partial<T['status']>);
}

/** Publishes the entries of `status.steps` that the bus has not yet acknowledged. */
export function publish<T extends Journaled>(
  context: Context,
  kind: Kind<T>,
  object: T,
  about: Pick<EventReport, 'subject' | 'cluster' | 'node'>,
): Promise<T> {
  return flushOutbox(context, kind, object, ({ at, ...step }) => ({
    id: `${object.metadata.uid}/${at}/${step.reason}`,
    time: at,
    ...about,
    ...step,
  }));
}

export async function setFinalizer<T extends Resource>(
  kube: Kube,
  kind: Kind<T>,
  object: T,
  finalizer: string,
  present: boolean,
): Promise<void> {
  const others = object.metadata.finalizers.filter((other) => other !== finalizer);
  await kube.patch(kind, object, { metadata: { finalizers: present ? [...others, finalizer] : others } });
}
