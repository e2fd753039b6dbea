import {
  claimRoles,
  isIoError,
  isRemoval,
  type OsdOperation,
  osdNames,
  type TargetOsd,
  type WipeTask,
} from '@spirula/api';
import { enter, stall, wait } from '@spirula/controller';
import { describePresentDisk, isGone, presentDevice, retryAt } from '@spirula/disks';
import { removable } from '@spirula/kube';
import { type Held, idsOf, type Member } from '../facts.ts';
import { amend, foremost, type Step } from '../steps.ts';

/** Whether replacing this OSD also erases data: its own disk for a rebuild, a metadata device, a WAL device or claims. */
export const erasesSomething = ({ targetOsd }: Member): boolean =>
  targetOsd.fate === 'Rebuild' || Boolean(targetOsd.metadataDisk ?? targetOsd.walDisk ?? targetOsd.claims);

/**
 * Returns what the wipe Job has to do on the node of a destroyed OSD, or undefined if no Job is needed. A disk that is
 * about to be swapped is left as it is.
 */
export function wipeTaskOf(
  { spec }: OsdOperation,
  { targetOsd, workload, claims: found }: Member,
): WipeTask | undefined {
  const { disk, metadataDisk, claims, encrypted, vaultKey } = targetOsd;
  const walDisk = targetOsd.walDisk?.id === metadataDisk?.id ? undefined : targetOsd.walDisk;
  const on = (...disks: TargetOsd['disk'][]): WipeTask => ({
    disks: disks.filter((one) => one !== undefined),
    claims: [],
  });
  switch (targetOsd.fate) {
    case 'Remove':
      // If the OSD was being replaced, its claims are gone, and the claims that now have their names must not be wiped.
      if (spec.keepData || (claims && found?.uuid !== targetOsd.uuid))
        return targetOsd.node === undefined ? undefined : on();
      return { ...on(disk, metadataDisk, walDisk), claims: claimRoles.filter((role) => claims?.[role]), vaultKey };
    case 'Keep':
      return undefined;
    case 'Rebuild':
      return on(disk, metadataDisk, walDisk);
    case 'SwapMetadata':
      return on(disk, walDisk);
    case 'SwapData':
      // The key is deleted from Vault while the claim still belongs to this OSD, since the new claim's key has the same
      // name.
      if (vaultKey !== undefined) return found?.uuid === targetOsd.uuid ? { ...on(), vaultKey } : undefined;
      // An encrypted OSD needs no Job just to drop its device-mapper mappings, because crypt-close has dropped them.
      return (metadataDisk ?? walDisk) || (workload?.record.mode === 'lvm' && !encrypted)
        ? on(metadataDisk, walDisk)
        : undefined;
  }
}

/**
 * Returns the next step in clearing away what must be gone after the destroy, before the ids are offered for new disks
 * or purged.
 */
export function clearAway(held: Held): Step | undefined {
  const { operation, members } = held;
  const steps = members.map((member) => followWipe(held, member) ?? dropOldClaims(operation, member));
  // A disk must be retired before it turns blank, or the provisioner would make a new OSD on it.
  // Guard: a disk is retired before it turns blank.
  const unretired = members.find(
    ({ targetOsd: { retire = [], wipe }, node }) =>
      !wipe && node && retire.some(({ id }) => !node.status.retired?.some((disk) => disk.id === id)),
  );
  const step: Step | undefined = unretired ? { kind: 'retire', id: unretired.id } : foremost(steps);
  if (!step || operation.status.phase === 'Wiping') return step;
  return enter('Wiping', `Clearing away what is left of ${osdNames(idsOf(members))}.`);
}

/** Returns the next step in wiping the disk of a rebuild that was away during the wipe, and has come back unchanged. */
export function wipeReturnedDisk(held: Held, member: Member): Step | undefined {
  const { id, targetOsd, node, wipeJob } = member;
  const { fate, disk, wipe } = targetOsd;
  if (fate !== 'Rebuild' || !disk || !node) return undefined;
  const isBack = !isGone(node.status, disk) && presentDevice(node.status, disk)?.signature !== undefined;
  // Guard: a disk that has missed the wipe of its rebuild is wiped when it is back.
  if (isBack && wipe?.state === 'Done' && wipe.message !== undefined)
    return { kind: 'record', fields: amend(held.operation, [id], { wipe: { ...wipe, state: 'Failed' } }) };
  return isBack || wipeJob.state !== 'Absent' ? followWipe(held, member) : undefined;
}

function followWipe({ now, operation }: Held, member: Member): Step | undefined {
  const { id, targetOsd, wipeJob: job, nodeGone, workload } = member;
  const { wipe } = targetOsd;
  const task = wipeTaskOf(operation, member);
  const clear: Step = removable(job)
    ? { kind: 'deleteWipeJob', id }
    : wait('Wiping', `The wipe Job of osd.${id} is ending.`, 'It takes seconds.');
  if (!task || wipe?.state === 'Done') return job.state === 'Absent' ? undefined : clear;

  const note = (state: 'Done' | 'Failed', message: string): Step => {
    const entry = {
      state,
      message: message || undefined,
      at: new Date(now).toISOString(),
      count: (wipe?.count ?? 0) + 1,
    };
    return { kind: 'record', fields: amend(operation, [id], { wipe: entry }) };
  };
  const erases = task.disks.length + task.claims.length > 0;
  // A portable OSD's volumes can be reached from another node.
  const unreachable = nodeGone && (!erases || workload?.record.node !== undefined);
  if (unreachable) return note('Done', erases ? `the Node ${targetOsd.node} is gone` : '');
  if (!workload) return note('Done', erases ? 'its Deployment was deleted' : '');

  if (erases && !targetOsd.wipeBegun) return { kind: 'record', fields: amend(operation, [id], { wipeBegun: true }) };

  const failed = (why = ''): Step =>
    stall(
      'WipeFailed',
      `The wipe Job of osd.${id} has not succeeded: ${why}`,
      afterFailedWipe(operation, member, task, why),
      5000,
    );
  if (job.state === 'Absent')
    return wipe && now < retryAt(wipe) ? failed(wipe.message) : { kind: 'createWipeJob', id, task };
  if (job.state === 'Active') {
    const trouble = job.trouble ?? wipe?.message;
    const where = targetOsd.node === undefined ? '' : ` on ${targetOsd.node}`;
    return trouble === undefined
      ? wait('Wiping', `Waiting for the wipe Job of osd.${id}${where}.`, 'It takes seconds if the node is up.')
      : failed(trouble);
  }
  if (job.succeeded) return note('Done', job.message);
  const counted = wipe && Date.parse(wipe.at) >= Date.parse(job.job.metadata.creationTimestamp);
  return counted ? clear : note('Failed', job.message || 'it gave no reason');
}

/**
 * Returns the advice after a failed wipe. A wipe may reach a metadata device that other OSDs use, so the advice never
 * names any disk to pull but the OSD's data disk.
 */
function afterFailedWipe(
  { spec }: OsdOperation,
  { targetOsd, node }: Member,
  { disks }: WipeTask,
  why: string,
): string {
  const keep = isRemoval(spec) ? ' To leave the data as it is, repeat the command with --keep-data.' : '';
  const status = node?.status ?? {};
  const [only] = disks.length === 1 && disks[0]?.id === targetOsd.disk?.id ? disks : [];
  const isShared = status.osds?.some(
    (osd) => osd.disk?.id === only?.id && osd.state !== 'Destroyed' && osd.id !== targetOsd.id,
  );
  const advice =
    only && !isShared
      ? ` If ${describePresentDisk(status, only)} is dying, pull it.`
      : ` The kernel's log on its node says which device has the I/O error.`;
  return `The Job is tried again.${isIoError(why) ? advice : ''}${keep}`;
}

/** Deletes a replaced OSD's claims, because the new OSD gets new claims under the old names. */
function dropOldClaims({ spec }: OsdOperation, member: Member): Step | undefined {
  return isRemoval(spec) ? undefined : deleteClaims(member);
}

export function deleteClaims({ id, targetOsd, claims }: Member): Step | undefined {
  if (claims?.uuid !== targetOsd.uuid) return undefined;
  if (!claims.leaving) return { kind: 'deleteClaims', id };
  const next =
    'Kubernetes keeps a claim for as long as any pod names it, even a finished one. "kubectl describe pvc" lists them.';
  return wait('ClaimsLeaving', `Waiting for the claim ${targetOsd.claims?.data} to go.`, next, 2000);
}
