import type { Kind, Resource } from '@spirula/api';
import { announceSurely, type EventReport } from './announce.ts';
import type { Context } from './service.ts';

// An event that must not be lost is first appended to `status.steps`, in the same write as the change that it reports.
// `status.published` counts the steps that the bus has stored.

type WithOutbox = Resource & { status: { steps?: unknown[]; published?: number } };
type StepOf<T extends WithOutbox> = NonNullable<T['status']['steps']>[number];

/**
 * Publishes the steps that the bus has not stored yet, and returns the object as it is afterwards. A crash can make a
 * step go out twice, so `eventOf` must give it the same id each time.
 */
export async function flushOutbox<T extends WithOutbox>(
  context: Context,
  kind: Kind<T>,
  object: T,
  eventOf: (step: StepOf<T>, index: number) => Omit<EventReport, 'on'> & { id: string; time: string },
): Promise<T> {
  const { steps = [], published = 0 } = object.status;
  if (published >= steps.length) return object;
  for (const [index, step] of steps.entries().drop(published))
    await announceSurely(context, { on: [kind, object], ...eventOf(step, index) });
  return context.kube.setStatus(kind, object, { published: steps.length } as Partial<T['status']>);
}
