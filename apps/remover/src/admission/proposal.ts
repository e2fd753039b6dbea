import { goesAhead, isRemoval, labels, osdNames, type TargetOsd } from '@spirula/api';
import { neverClean } from '@spirula/ceph';
import { stall, wait } from '@spirula/controller';
import type { ResolvedTarget, Facts } from '../facts.ts';
import { askForForecast, type Step } from '../steps.ts';

const leastFreePercent = 5;

/**
 * Returns the step that keeps a proposed operation from beginning. Returns undefined if the proposal may begin, or if
 * the operation is not a proposal.
 */
export function awaitApproval(facts: Facts, { ids, dropped }: ResolvedTarget, preview: TargetOsd[]): Step | undefined {
  const { operation, cluster, settings, forecastResult, ceph } = facts;
  const { metadata, spec, status } = operation;
  if (!spec.proposed) return undefined;
  const { node } = spec.target;
  const forecast = forecastResult?.forecast ?? status.forecast;
  if (!forecast) return askForForecast(facts, ids);
  const fields = { forecast, preview };

  if (!isRemoval(spec)) {
    // Where the policy allows an automatic replacement, the health monitor sets `approved`, since only the health
    // monitor knows whether other OSDs have failed meanwhile.
    const next = `Run "spirula approve ${metadata.name}" to begin. It is withdrawn if the disk recovers.`;
    const message = `The disk of ${osdNames(ids)} has failed or is about to. ${forecast.message}`;
    return spec.approved ? undefined : { ...stall('AwaitingApproval', message, next, 300_000), fields };
  }

  // `policy.autoRemove` applies only to a node that a person has dropped from the spec. A node that died and was
  // evacuated may yet come back with its disks.
  const evacuated = labels.evacuation in metadata.labels;
  if (evacuated && !spec.approved) {
    const next = `Run "spirula approve ${metadata.name}" if it is gone for good. This is withdrawn if it comes back.`;
    return { ...stall('AwaitingApproval', `${node} was evacuated. ${forecast.message}`, next, 300_000), fields };
  }

  // A name in the spec that matches no Node may be this very node, misspelt, so the removal is then not automatic.
  const [stranger] = dropped?.strangers ?? [];
  const automatic = settings.policy.autoRemove === 'On' && stranger === undefined;
  if (!spec.approved && !automatic) {
    const doubt = stranger === undefined ? '' : ` No Node has the name in ${stranger}.`;
    const next = `Run "spirula approve ${metadata.name}" to remove and wipe its OSDs, or put it back in the spec.`;
    const message = `${node} was dropped from the spec.${doubt} ${forecast.message}`;
    return { ...stall('AwaitingApproval', message, next, 300_000), fields };
  }

  const byHand = `To remove it regardless, cancel this and run "spirula remove --node ${node}".`;
  const held = `${node} is removed once every PG is clean`;
  const stuck = 'map' in ceph ? neverClean(ceph.pgs?.pg_stats ?? [], held) : undefined;
  const unclean = { ...wait('NotClean', `${held}.`, byHand, 30_000), ...(stuck && { reconcileStatus: stuck }), fields };
  if (cluster?.status.ceph?.pgsClean !== true) return unclean;
  if (!forecastResult) return askForForecast(facts, ids);
  if (!forecastResult.clean) return unclean;
  if (!goesAhead(forecast)) {
    const step = stall(forecast.verdict, forecast.message, 'It begins by itself once that has changed.', 60_000);
    return spec.approved ? undefined : { ...step, fields };
  }
  if (forecast.freePercent >= leastFreePercent) return undefined;
  const message = `Without ${node}, only ${forecast.freePercent}% would stay free, and the least is ${leastFreePercent}%.`;
  return { ...stall('TooLittleFree', message, `Add disks. ${byHand}`, 60_000), fields };
}
