import { isIrreversible, isRemoval, needsClose, osdNames, osdsAre, plural } from '@spirula/api';
import { enter, stall, wait } from '@spirula/controller';
import { withProgress } from '@spirula/movement';
import { rebuildRefusal } from '../admission/rebuild.ts';
import { type Held, idsOf, type Member } from '../facts.ts';
import { amend, type Step } from '../steps.ts';
import { startDrain } from './drain.ts';
import { concerned } from './held-pgs.ts';
import { reserve } from './reservations.ts';
import { finishRemoval } from './purge.ts';
import { type Gate, gateOf } from './safety.ts';
import { clearAway, erasesSomething } from './wipe.ts';

/**
 * Drains and stops the OSDs, closes their dm-crypt mappings, destroys and wipes them, and then offers the ids for new
 * disks or purges them. Every check is made again before every step, so anything that a person or a crash undoes sends
 * the operation back to the phase that deals with it.
 */
export function teardown(held: Held): Step {
  const { operation, members } = held;
  const removal = isRemoval(operation.spec);
  const live = members.filter(({ state }) => state === 'Live');
  // An OSD that something else destroyed may have held the last copy of a PG, so its disk is not wiped unchecked.
  const mayLoseData =
    live.length > 0 || (!isIrreversible(operation.status.phase) && (removal || members.some(erasesSomething)));
  const draining = startDrain(held);
  if (draining) return draining;
  const gate: Gate = mayLoseData ? gateOf(held) : { forced: false };

  return (
    stop(held, gate, live) ??
    // Guard: dm-crypt mappings are closed.
    close(held) ??
    // Guard: the wipe comes after the destroy.
    destroy(held, gate, live) ??
    clearAway(held) ??
    (removal ? finishRemoval(held) : { kind: 'offerForSwap', ids: idsOf(members) })
  );
}

function stop(held: Held, gate: Gate, live: Member[]): Step | undefined {
  const { operation, members } = held;
  const { phase } = operation.status;
  const names = osdNames(idsOf(members));
  const scaledUp = members.filter(({ workload }) => workload && workload.replicas > 0);
  const withPods = members.filter(({ workload }) => workload && workload.pods > 0);
  const moved = withPods.find(({ targetOsd, workload }) => workload?.podNode && workload.podNode !== targetOsd.node);
  if (moved) return { kind: 'record', fields: amend(operation, [moved.id], { node: moved.workload?.podNode }) };
  if (phase !== 'Draining' && scaledUp.length + withPods.length === 0) return undefined;

  if (gate.wait && phase === 'Draining')
    return withProgress({ ...held, map: held.ceph.map, pgs: held.ceph.pgs && concerned(held) }, gate.wait);
  if (gate.wait && scaledUp.length > 0)
    return enter('Draining', `${osdsAre(idsOf(scaledUp))} still running, and not safe to stop.`);
  // A drain can take days, in which the spec or the node may have changed.
  const obstacle = phase === 'Draining' && live.length > 0 ? rebuildRefusal(held) : undefined;
  if (obstacle)
    return stall(obstacle.reason, obstacle.message, 'Nothing is destroyed. Correct that, or cancel this operation.');
  if (phase !== 'Stopping') {
    const grounds = gate.forced
      ? `Every PG that could need ${names} is active and has min_size complete copies elsewhere, and acceptDegraded is set`
      : live.length > 0
        ? `Every PG that could need ${names} has all its copies elsewhere, and Ceph agrees`
        : `${osdsAre(idsOf(members))} already destroyed`;
    return enter('Stopping', `${grounds}. Stopping ${members.length > 1 ? 'them' : 'it'}.`, { cryptClose: undefined });
  }
  if (scaledUp.length > 0)
    return (gate.forced ? reserve(held) : undefined) ?? { kind: 'scale', ids: idsOf(scaledUp), replicas: 0 };

  const node = withPods[0]?.targetOsd.node ?? 'its node';
  const pods = withPods.reduce((sum, { workload }) => sum + (workload?.pods ?? 0), 0);
  const ifGone = isRemoval(operation.spec) ? ` If it is gone for good, run "kubectl delete node ${node}".` : '';
  const next = withPods[0]?.nodeGone
    ? 'Kubernetes clears the pods of a deleted Node within a minute or two.'
    : `If ${node} is down, bring it back: a pod is gone only when its node says so.${ifGone}`;
  return wait('PodRunning', `Waiting for ${plural(pods, 'pod')} of ${osdNames(idsOf(withPods))} to go.`, next);
}

function close({ operation, members }: Held): Step | undefined {
  const { phase, cryptClose } = operation.status;
  const reachable = ({ nodeGone, workload }: Member): boolean => !nodeGone && workload !== undefined;
  const open = members.filter((member) => needsClose(member.targetOsd) && reachable(member));
  if (open.length === 0 || cryptClose?.state === 'Closed') return undefined;
  const node = open[0]?.targetOsd.node;
  if (phase !== 'Closing')
    return enter('Closing', `No pod of ${osdNames(idsOf(open))} is left. Closing the dm-crypt mappings.`);
  if (cryptClose?.message === undefined)
    return wait('MappingsOpen', `Waiting for the crypt-close Job on ${node}.`, 'It takes seconds.');
  const inVault =
    open.some(({ targetOsd }) => targetOsd.vaultKey !== undefined) && cryptClose.message.includes('Vault');
  const next = `${inVault ? 'Unseal Vault or let the OSD reach it' : `Free the mapping on ${node}`}, or cancel. Nothing is destroyed meanwhile, and the Job is tried again.`;
  return stall('CloseFailed', `The crypt-close Job has not succeeded: ${cryptClose.message}`, next);
}

function destroy({ operation, members, ceph }: Held, gate: Gate, live: Member[]): Step | undefined {
  const { spec, status } = operation;
  const theyAre = osdsAre(idsOf(live.length > 0 ? live : members));
  const up = live.filter(({ osd }) => osd?.up);
  // While Ceph still shows a stopped OSD as up, the PG states do not show what the cluster is like without that OSD.
  if (up.length > 0) return { kind: 'mark', ids: idsOf(up), state: 'down' };
  if (gate.wait) {
    const begun = status.phase === 'Destroying' && live.length < members.length;
    return status.phase === 'Verifying' || begun
      ? gate.wait
      : enter('Verifying', `${theyAre} stopped, and checked again before the destroy.`);
  }
  const [next] = live;
  if (!next) return undefined;
  const unsaved = live.find(
    ({ targetOsd }) => spec.keepData && targetOsd.encrypted && targetOsd.disk && !targetOsd.keySecret,
  );
  // Guard: a kept disk keeps its key.
  if (unsaved) return { kind: 'saveKey', id: unsaved.id };
  // Guard: Destroying is recorded first.
  if (status.phase === 'Destroying') return { kind: 'destroy', id: next.id, force: gate.forced };
  const state = gate.forced ? 'and every PG still has min_size complete copies' : 'and still safe';
  const how = gate.forced ? ' by force' : '';
  return enter(
    'Destroying',
    `${theyAre} stopped ${state} in epoch ${ceph.map.epoch}. Destroying${how}; this cannot be cancelled.`,
  );
}
