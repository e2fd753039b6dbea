import type { Connections } from '@spirula/ceph-access';
import type { Context } from '@spirula/controller';

/** What each of the rescheduler's controllers is given. */
export interface Rescheduler extends Context {
  connections: Connections;
}
