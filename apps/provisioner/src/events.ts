import { OsdCluster } from '@spirula/api';
import { announce, type Context, type EventReport } from '@spirula/controller';
import type { Scope } from '@spirula/osd-workloads';

type Event = Pick<EventReport, 'reason' | 'message'> & Partial<EventReport>;

/** Records an event on the OsdCluster. Unless it names another subject, it is about the cluster as a whole. */
export function recordEvent(context: Context, { cluster, name }: Scope, event: Event): Promise<void> {
  return announce(context, { on: [OsdCluster, cluster], subject: 'cluster', cluster: name, ...event });
}
