import { osdNames } from '@spirula/api';
import { wait } from '@spirula/controller';
import { ofOperation } from '@spirula/disruptions';
import { type Held, idsOf } from '../facts.ts';
import { type Step } from '../steps.ts';

// An OSD that is stopped without a drain still serves data, so it counts as a disruption until Ceph sees it down.

export function reserve({ operation, members, reservations, ceph }: Held): Step | undefined {
  // Guard: an OSD that is stopped undrained has a reservation.
  const serving = members.filter(({ state, osd }) => state === 'Live' && osd?.up);
  const own = reservations.filter(ofOperation(operation.metadata.name));
  const unreserved = serving.filter(({ targetOsd }) => !own.some(({ uuid }) => uuid === targetOsd.uuid));
  if (unreserved.length > 0) return { kind: 'reserve', ids: idsOf(unreserved) };
  if (serving.length === 0 || ceph.okToStop) return undefined;
  if (ceph.blocker?.reason === 'WaitingForGuard') return { kind: 'wait', reconcileStatus: ceph.blocker, retryMs: 200 };
  if (ceph.blocker?.reason === 'PgStuck') return { kind: 'wait', reconcileStatus: ceph.blocker, retryMs: 5000 };
  const message = ceph.blocker?.message ?? `${osdNames(idsOf(reservations))} cannot be stopped now.`;
  return wait('NotOkToStop', message, 'It goes on when every PG can do without them.', 2000);
}

export function releaseReservations({ operation, members, reservations }: Held): Step | undefined {
  const { metadata, status } = operation;
  const spent = members.filter(
    ({ targetOsd, osd, workload }) =>
      reservations.filter(ofOperation(metadata.name)).some(({ uuid }) => uuid === targetOsd.uuid) &&
      (!osd?.up || (status.phase !== 'Stopping' && (workload?.replicas ?? 0) > 0)),
  );
  return spent.length > 0 ? { kind: 'releaseReservations', ids: idsOf(spent) } : undefined;
}
