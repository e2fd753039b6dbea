import { randomUUID } from 'node:crypto';
import { digestOf, fitName, type Kind, type Resource } from '@spirula/api';
import { type EventData, typePrefix } from '@spirula/bus';
import { Event } from '@spirula/kube';
import { messageOf, version } from '@spirula/runtime';
import { provenance } from './pass.ts';
import type { Context } from './service.ts';

export interface EventReport extends Omit<EventData, 'namespace' | 'version'> {
  /** The object on which `kubectl describe` shows the event. */
  on: [Kind, Resource];
  subject: 'cluster' | 'node' | 'osd' | 'operation' | 'placement' | 'canary';
  /** The reason in Kubernetes' style, such as ReadyForSwap. On the bus it becomes the verb ready-for-swap. */
  reason: string;
  warning?: boolean;
  /** Give an id and a time to an event that may be published twice, so that readers see it once. */
  id?: string;
  time?: string;
}

/** The kinds that describe state. An object of any other kind is a request, with a trace and a requester of its own. */
const states = ['OsdCluster', 'OsdNode'];

const eventsPerMinute = 60;
const tallies = new WeakMap<object, Map<string, { minute: number; count: number }>>();

/**
 * Whether an OSD event is over the limit per minute for its reason. When thousands of OSDs start, a Kubernetes Event
 * for each would only fill etcd. The log and the bus still get every event.
 */
function isFlood(kube: object, { subject, reason }: EventReport): boolean {
  if (subject !== 'osd') return false;
  const own = tallies.get(kube) ?? new Map<string, { minute: number; count: number }>();
  const [minute, last] = [Math.floor(Date.now() / 60_000), own.get(reason)];
  const count = last?.minute === minute ? last.count + 1 : 1;
  tallies.set(kube, own.set(reason, { minute, count }));
  return count > eventsPerMinute;
}

/** Writes an event to the log, to Kubernetes and to the bus. Throws if the bus did not store the event. */
export async function announceSurely({ name, track, kube, bus, log }: Context, event: EventReport): Promise<void> {
  const { on, subject, reason, warning, id = randomUUID(), time = new Date().toISOString(), ...facts } = event;
  const [{ apiVersion, kind }, { metadata }] = on;
  log.info({ reason, ...facts }, 'announced');
  if (!isFlood(kube, event))
    await kube
      .ensure(Event, {
        metadata: { name: `${fitName(metadata.name, 200)}.${digestOf(id)}`, namespace: metadata.namespace },
        involvedObject: { apiVersion, kind, name: metadata.name, namespace: metadata.namespace, uid: metadata.uid },
        type: warning ? 'Warning' : 'Normal',
        reason,
        message: facts.message,
        source: { component: `spirula-${name}` },
        firstTimestamp: time,
        lastTimestamp: time,
        count: 1,
      })
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'could not write an Event'));
  const { traceparent, requester } = provenance(states.includes(kind) ? undefined : on[1]);
  const verb = reason.replaceAll(/(?<=.)[A-Z]/g, '-$&').toLowerCase();
  await bus.publish({
    specversion: '1.0',
    id,
    source: `/spirula/${name}`,
    type: `${typePrefix}${subject}.${verb}`,
    subject: facts.osd === undefined ? (facts.node ?? metadata.name) : `osd.${facts.osd}`,
    time,
    traceparent,
    data: { ...facts, namespace: metadata.namespace, version, track, requester },
  });
}

/**
 * Reports an event like `announceSurely`, but only logs a failure. Use this for an event whose content is also in
 * status, and that must not hold up the work if the bus is unreachable.
 */
export async function announce(context: Context, event: EventReport): Promise<void> {
  await announceSurely(context, event).catch((error: unknown) => {
    context.log.warn({ error: messageOf(error) }, 'could not publish an event');
  });
}
