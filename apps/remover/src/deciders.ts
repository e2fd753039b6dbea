import { aboutOperation, decider } from '@spirula/controller';
import { decide } from './decide.ts';
import type { Facts } from './facts.ts';

/** Picks the facts for a decision's audit event: what a person who asks why an OSD was destroyed needs to see. */
function brief({ operation, osds, ceph, reservations, forecastResult }: Facts): object {
  const { phase } = operation.status;
  const { acceptDegraded } = operation.spec;
  const common = {
    operation,
    phase,
    acceptDegraded,
    stopped: reservations.map(({ id }) => id),
    forecast: forecastResult?.forecast,
  };
  if ('unreachable' in ceph) return { ...common, ...ceph };
  const { map, pgs, safeToDestroy, notYetOff, okToStop } = ceph;
  return {
    ...common,
    epoch: map.epoch,
    osds: osds.map(({ id, workload }) => {
      const osd = map.osds.find((one) => one.id === id);
      return { id, uuid: osd?.uuid, up: osd?.up, in: osd?.in, pods: workload?.pods, disk: workload?.record.disk };
    }),
    pgs: pgs && Object.fromEntries(pgs.states.map(({ state, count }) => [state, count])),
    heldPgs: operation.status.heldPgs?.length,
    notYetOff: notYetOff?.length,
    safeToDestroy: safeToDestroy && safeToDestroy === 'Safe',
    okToStop,
  };
}

export const deciders = {
  teardown: decider({
    name: 'teardown',
    decide,
    about: ({ operation }) => aboutOperation(operation),
    brief,
  }),
};
