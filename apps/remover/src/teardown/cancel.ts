import { isRemoval, osdNames, type OsdOperation, osdsAre } from '@spirula/api';
import { enter, record, wait } from '@spirula/controller';
import { dropPgUpmaps, isParkedWeight, parkedWeight, upmapsPerStep } from '@spirula/movement';
import { type CephFacts, type Held, idsOf } from '../facts.ts';
import { type Step } from '../steps.ts';

/** After this long, an OSD that has not come back up stays marked out, so that it can be replaced after all. */
const returnMs = 300_000;

/** Returns the next step of a cancel, which puts the OSDs back as the operation found them. */
export function restore({ operation, members, reservations, ceph, now }: Held): Step {
  const { cryptClose, waiting } = operation.status;
  const theyAre = osdsAre(idsOf(members));
  // A crypt-close Job that ran while its OSD was starting could close the dm-crypt mapping under that OSD.
  if (members.some(({ closing }) => closing) || cryptClose?.state === 'Running')
    return wait('CloseRunning', 'Waiting for the crypt-close Job and its pod to go.', `Then ${theyAre} started again.`);
  const saved = members.find(({ targetOsd }) => targetOsd.keySecret !== undefined);
  if (saved) return { kind: 'dropKey', id: saved.id };
  const stopped = members.find(
    ({ workload, targetOsd }) => workload && workload.replicas !== targetOsd.before.replicas,
  );
  // An undrained OSD keeps its reservation until Ceph sees it down. If it were started before that, nothing would show
  // that it is away, and a node drain could begin.
  const isUnseen = stopped?.osd?.up === true && reservations.some(({ uuid }) => uuid === stopped.targetOsd.uuid);
  if (isUnseen && stopped?.workload?.replicas === 0)
    return stopped.workload.pods > 0
      ? wait('PodRunning', `Waiting for the pod of osd.${stopped.id} to go.`, 'Then it is started again.')
      : { kind: 'mark', ids: [stopped.id], state: 'down' };
  if (stopped) return { kind: 'scale', ids: [stopped.id], replicas: stopped.targetOsd.before.replicas };

  const remaining = members.filter(({ state }) => state !== 'Gone');
  const missing = remaining.filter(({ targetOsd: { before }, osd }) => before.up && before.replicas > 0 && !osd?.up);
  const overdue = waiting?.reason === 'OsdRestarting' && now - Date.parse(waiting.since) > returnMs;
  if (missing.length > 0 && !overdue) {
    const trouble = missing.map(({ workload }) => workload?.podTrouble).find(Boolean);
    const message = `Waiting for ${osdNames(idsOf(missing))} to come up again${trouble === undefined ? '' : `: ${trouble}`}.`;
    return wait('OsdRestarting', message, 'After five minutes it is left out.');
  }

  // The OSDs are marked in before their CRUSH weight is restored, which reverses the order of the drain. Only the
  // change of weight then moves data.
  const out = remaining.filter((member) => member.targetOsd.before.in && !member.osd?.in && !missing.includes(member));
  if (out.length > 0) return { kind: 'mark', ids: idsOf(out), state: 'in' };
  const reweights = remaining.flatMap(({ id, osd, targetOsd: { before } }) => {
    const isChanged =
      before.reweight === undefined
        ? isParkedWeight(osd?.reweight)
        : osd?.reweight === undefined || (isParkedWeight(osd.reweight) && !isParkedWeight(before.reweight));
    return osd?.in && isChanged ? { id, weight: before.in ? Math.max(before.reweight ?? 1, parkedWeight) : 0 } : [];
  });
  if (reweights.length > 0) return { kind: 'reweight', weights: reweights };
  const isLowered = (id: number, was: number): boolean =>
    ceph.crush?.weightOf(id) === 0 || (isParkedWeight(ceph.crush?.weightOf(id)) && !isParkedWeight(was));
  const weights = remaining.flatMap(({ id, targetOsd: { before } }) =>
    isRemoval(operation.spec) && before.crushWeight && isLowered(id, before.crushWeight)
      ? { id, weight: Math.max(before.crushWeight, parkedWeight) }
      : [],
  );
  if (weights.length > 0) return { kind: 'weigh', weights };

  const outcome =
    missing.length > 0
      ? `${osdNames(idsOf(missing))} did not come back up, and will stay out`
      : `${theyAre} as ${members.length > 1 ? 'they were' : 'it was'} before`;
  const successors = idsOf(operation.status.copy?.successors ?? []);
  const spare = successors.length > 0 ? ` ${osdsAre(successors)} kept, as any new OSD is.` : '';
  return (
    dropRedirects(operation, ceph) ??
    dropPgUpmaps(operation, ceph.map) ??
    enter('Cancelled', `${outcome}. Nothing was destroyed.${spare}`, { steering: undefined })
  );
}

/** Removes the pg-upmap-items entries of a copy, so that CRUSH places those PGs again. */
function dropRedirects({ status: { redirected } }: OsdOperation, { map }: CephFacts): Step | undefined {
  const pgids = redirected?.filter((pgid) => map.redirects.has(pgid)).slice(0, upmapsPerStep) ?? [];
  if (pgids.length > 0) return { kind: 'dropRedirects', pgids };
  return redirected && record({ redirected: undefined, pinning: undefined });
}
