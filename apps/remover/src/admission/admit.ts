import {
  goesAhead,
  isCopy,
  isForecast,
  isRebuild,
  isRemoval,
  osdNames,
  type TargetOsd,
  targetRefusal,
} from '@spirula/api';
import { tooLarge } from '@spirula/ceph';
import { enter, refuse, wait } from '@spirula/controller';
import { limitOf, noUpmap } from '@spirula/movement';
import { type ResolvedTarget, type CephFacts, type Facts, idsOf } from '../facts.ts';
import { pausedByCluster, pausedBySpec } from '../pause.ts';
import { askForForecast, type Step, unreachable } from '../steps.ts';
import { copyRefusal } from '../teardown/successors.ts';
import { type AdmittedOperation, stillDraining } from './admitted-operations.ts';
import { awaitApproval } from './proposal.ts';
import { rebuildRefusal, waitForQuiet } from './rebuild.ts';
import { awaitRelease, supersede } from './supersede.ts';
import { osdRefusal, setRefusal, targetOsdOf } from './target-osds.ts';
import { waitForTurn } from './turn.ts';

/** Checks a new operation. Nothing in Ceph, and no Deployment, is changed until the operation has been admitted. */
export function admit(facts: Facts): Step {
  const { operation, cluster, resolvedTarget, osds, ceph, forecastResult } = facts;
  const { metadata, spec } = operation;
  if (!cluster || !resolvedTarget)
    return refuse({
      reason: 'UnknownCluster',
      message: `There is no OsdCluster ${spec.cluster} in ${metadata.namespace}.`,
    });
  const misfit = targetRefusal(spec);
  if (misfit) return refuse(misfit);
  if ('unreachable' in ceph) return unreachable(ceph.unreachable);
  if ('reason' in resolvedTarget) return refuse(resolvedTarget);
  // A removal is the way back under the limit, and needs no new OSD.
  const oversize = isRemoval(spec) && !isCopy(spec) ? undefined : tooLarge(ceph.map);
  if (oversize) return refuse({ reason: oversize.reason, message: `${oversize.message} ${oversize.next}` });

  const unsettled = awaitProvisioner(facts, ceph, resolvedTarget) ?? awaitRelease(facts);
  if (unsettled) return unsettled;
  const refusal =
    osds.map((osd) => osdRefusal(facts, ceph, osd)).find(Boolean) ??
    setRefusal(facts, resolvedTarget) ??
    rebuildRefusal(facts) ??
    copyRefusal(facts, ceph) ??
    (spec.pace !== undefined && !ceph.map.allowsUpmap ? noUpmap : undefined);
  if (refusal) return refuse(refusal);

  const targetOsds = osds.flatMap(({ workload }) =>
    workload ? targetOsdOf(facts, ceph, resolvedTarget, workload) : [],
  );
  if (!isForecast(spec)) {
    const held =
      pausedByCluster(cluster, resolvedTarget.ids) ??
      pausedBySpec(operation) ??
      awaitApproval(facts, resolvedTarget, targetOsds);
    return held ?? begin(facts, ceph, targetOsds);
  }
  if (!forecastResult) return askForForecast(facts, resolvedTarget.ids);
  const { forecast } = forecastResult;
  const fields = { forecast, preview: targetOsds };
  return goesAhead(forecast)
    ? enter('Completed', forecast.message, fields)
    : refuse({ reason: forecast.verdict, message: forecast.message }, fields);
}

/**
 * Returns a wait if the provisioner is about to change what the operation depends on. An OSD is recorded both in its
 * Deployment and in its OsdNode, and the provisioner restores whichever record is missing. It also withdraws a proposal
 * whose node is no longer dropped from the spec.
 */
function awaitProvisioner(
  { operation, osds }: Facts,
  { map }: CephFacts,
  resolvedTarget: ResolvedTarget,
): Step | undefined {
  for (const { id, workload, node } of osds) {
    const listed = node?.status.osds?.find((osd) => osd.id === id);
    if (workload?.record.disk && listed?.uuid !== workload.record.uuid)
      return wait('NodeUnknown', `No OsdNode lists osd.${id} yet.`, 'The provisioner adds it.');
    if (!workload && listed && map.osds.some(({ uuid }) => uuid === listed.uuid) && !isForecast(operation.spec))
      return wait('DeploymentMissing', `The Deployment of osd.${id} is gone.`, 'The provisioner makes it again.');
  }
  return resolvedTarget.dropped?.still === false
    ? wait('NotDropped', 'The spec no longer clearly drops this node.', 'The proposal is about to be withdrawn.')
    : undefined;
}

function begin(facts: Facts, ceph: CephFacts, targetOsds: TargetOsd[]): Step {
  const { map, crush } = ceph;
  const { operation, settings, admissions, isAdmitted, forecastResult } = facts;
  const { metadata, spec, status } = operation;
  const ids = idsOf(targetOsds);
  const admission: AdmittedOperation = {
    name: metadata.name,
    removal: isRemoval(spec),
    rebuild: isRebuild(spec) || undefined,
    osds: targetOsds.map(({ id, uuid }) => ({ id, uuid })),
    domains: [...new Set(ids.flatMap((id) => crush?.failureDomainOf(id, map.pools) ?? []))],
  };
  // An OSD that is down does not wait for its turn: marking it out disrupts nothing more, and the drains of other
  // operations cannot finish until it is out.
  const exempt = isAdmitted || targetOsds.every(({ before }) => !before.up);
  const draining = stillDraining(admissions, map);
  const busy = admission.rebuild && !exempt ? waitForQuiet(facts, draining) : undefined;
  if (busy) return busy;
  const queued = exempt ? undefined : waitForTurn(admission, draining, settings.policy);
  if (queued && status.forecast) return queued;

  if (!forecastResult) return askForForecast(facts, ids);
  const { forecast, heldPgs } = forecastResult;
  const onlyAwaitsDisks = !admission.removal && targetOsds.every(({ before }) => before.destroyed);
  if (!goesAhead(forecast) && !onlyAwaitsDisks)
    return refuse({ reason: forecast.verdict, message: forecast.message }, { forecast, preview: targetOsds });
  if (queued) return { ...queued, fields: { forecast, preview: targetOsds } };

  const superseding = supersede(facts, ceph);
  if (superseding) return superseding;

  const [only, second] = targetOsds;
  const what = only && !second ? `osd.${only.id} (uuid ${only.uuid})` : osdNames(ids);
  const message = onlyAwaitsDisks
    ? `${what} needs no drain.`
    : `${isCopy(spec) ? 'Preparing to copy the data of' : 'Moving the data off'} ${what}. ${forecast.message}`;
  const entry = enter('Draining', message, { osds: targetOsds, forecast, heldPgs, preview: undefined });
  const plain = !admission.removal && !limitOf(operation, settings, facts.now);
  const out = targetOsds.filter(({ before }) => plain && before.in && !before.destroyed);
  return { kind: 'admit', admission, entry, out: idsOf(out) };
}
