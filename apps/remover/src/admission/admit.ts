import { goesAhead, isForecast, isRemoval, osdNames, type Subject } from '@spirula/api';
import { type Aim, type CephFacts, type Facts, idsOf } from '../facts.ts';
import { pausedByCluster, pausedBySpec } from '../pause.ts';
import { enter, refuse, type Step, unreachable, wait } from '../steps.ts';
import { noUpmap } from '../teardown/pace.ts';
import { type Booking, stillDraining, waitForTurn } from './bookings.ts';
import { awaitApproval } from './proposal.ts';
import { osdRefusal, setRefusal, subjectOf } from './subjects.ts';

/** Checks a new request. Nothing in Ceph, and no Deployment, is changed until this has admitted it. */
export function admit(facts: Facts): Step {
  const { operation, cluster, aim, osds, ceph, outlook } = facts;
  const { metadata, spec } = operation;
  if (!cluster || !aim)
    return refuse({
      reason: 'UnknownCluster',
      message: `There is no OsdCluster ${spec.cluster} in ${metadata.namespace}.`,
    });
  if ('unreachable' in ceph) return unreachable(ceph.unreachable);
  if ('reason' in aim) return refuse(aim);

  const unsettled = awaitProvisioner(facts, ceph, aim);
  if (unsettled) return unsettled;
  const refusal =
    osds.map((osd) => osdRefusal(facts, ceph, osd)).find(Boolean) ??
    setRefusal(facts, aim) ??
    (spec.pace !== undefined && !ceph.map.allowsUpmap ? noUpmap : undefined);
  if (refusal) return refuse(refusal);

  const subjects = osds.flatMap(({ workload }) => (workload ? subjectOf(facts, ceph, aim, workload) : []));
  if (!isForecast(spec)) {
    const held = pausedByCluster(cluster, aim.ids) ?? pausedBySpec(operation) ?? awaitApproval(facts, aim, subjects);
    return held ?? begin(facts, ceph, subjects);
  }
  if (!outlook) return { kind: 'foresee', ids: aim.ids };
  const { forecast } = outlook;
  const fields = { forecast, preview: subjects };
  return goesAhead(forecast)
    ? enter('Completed', forecast.message, fields)
    : refuse({ reason: forecast.verdict, message: forecast.message }, fields);
}

/** An OSD that only one of its two records knows is about to be given the other. */
function awaitProvisioner({ operation, osds }: Facts, { map }: CephFacts, aim: Aim): Step | undefined {
  for (const { id, workload, node } of osds) {
    const listed = node?.status.osds?.find((osd) => osd.id === id);
    if (workload?.record.disk && listed?.uuid !== workload.record.uuid)
      return wait('NodeUnknown', `No OsdNode lists osd.${id} yet.`, 'The provisioner adds it.');
    if (!workload && listed && map.osds.some(({ uuid }) => uuid === listed.uuid) && !isForecast(operation.spec))
      return wait('DeploymentMissing', `The Deployment of osd.${id} is gone.`, 'The provisioner makes it again.');
  }
  return aim.dropped?.still === false
    ? wait('NotDropped', 'The spec no longer clearly drops this node.', 'The proposal is about to be withdrawn.')
    : undefined;
}

function begin(facts: Facts, { map, crush }: CephFacts, subjects: Subject[]): Step {
  const { operation, settings, bookings, booked, outlook } = facts;
  const { metadata, spec, status } = operation;
  const ids = idsOf(subjects);
  const booking: Booking = {
    name: metadata.name,
    removal: isRemoval(spec),
    osds: subjects.map(({ id, uuid }) => ({ id, uuid })),
    domains: [...new Set(ids.flatMap((id) => crush?.failureDomainOf(id, map.pools) ?? []))],
  };
  // An OSD that is down disturbs nothing more by going out, and the others' drains cannot finish until it has.
  const exempt = booked || subjects.every(({ before }) => !before.up);
  const queued = exempt ? undefined : waitForTurn(booking, stillDraining(bookings, map), settings.policy);
  if (queued && status.forecast) return queued;

  if (!outlook) return { kind: 'foresee', ids };
  const { forecast } = outlook;
  const onlyAwaitsDisks = !booking.removal && subjects.every(({ before }) => before.destroyed);
  if (!goesAhead(forecast) && !onlyAwaitsDisks)
    return refuse({ reason: forecast.verdict, message: forecast.message }, { forecast, preview: subjects });
  if (queued) return { ...queued, fields: { forecast, preview: subjects } };

  const [only, second] = subjects;
  const what = only && !second ? `osd.${only.id} (uuid ${only.uuid})` : osdNames(ids);
  const message = onlyAwaitsDisks ? `${what} needs no drain.` : `Moving the data off ${what}. ${forecast.message}`;
  const entry = enter('Draining', message, { osds: subjects, forecast, preview: undefined });
  const plain = !booking.removal && spec.pace === undefined;
  const out = subjects.filter(({ before }) => plain && before.in && !before.destroyed);
  return { kind: 'admit', booking, entry, out: idsOf(out) };
}
