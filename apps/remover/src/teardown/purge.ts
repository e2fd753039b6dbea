import { describeBacking, luksKeyName, osdNames, type TargetOsd } from '@spirula/api';
import { enter } from '@spirula/controller';
import { type Held, idsOf, type Member } from '../facts.ts';
import { foremost, type Step } from '../steps.ts';
import { deleteClaims } from './wipe.ts';

/**
 * Returns the next of a removal's last steps. The purge comes after the wipe, so that no new OSD can take an id while
 * it still means a disk.
 */
export function finishRemoval(held: Held): Step {
  const { operation, members, ceph } = held;
  const host = members.map(({ targetOsd }) => targetOsd.crushHost).find((name) => name && ceph.crush?.isSpent(name));
  const step: Step | undefined =
    foremost(members.map((member) => forget(held, member))) ??
    (host === undefined ? undefined : { kind: 'removeHost', host });
  const names = osdNames(idsOf(members));
  if (step)
    return operation.status.phase === 'Purging' ? step : enter('Purging', `Purging ${names} from Ceph and Kubernetes.`);

  const remarks = members.map(({ targetOsd }) =>
    operation.spec.keepData ? keptRemark(targetOsd) : wipeRemark(targetOsd),
  );
  const { successors = [], outcome } = operation.status.copy ?? {};
  const instead = outcome === 'Copied' ? ` The data is now on ${osdNames(idsOf(successors))}.` : '';
  return enter('Completed', [`Removed ${names}.${instead}`, ...new Set(remarks)].join(' '));
}

function forget({ operation: { spec } }: Held, member: Member): Step | undefined {
  const { id, targetOsd, state, workload, claims } = member;
  // The OSD is already destroyed, so forcing the purge loses nothing. Ceph would otherwise wait for PGs that may never
  // be clean.
  if (state === 'Destroyed') return { kind: 'purge', id, force: spec.acceptDegraded === true };
  if (workload) return { kind: 'deleteDeployment', id };
  if (!spec.keepData) return deleteClaims(member);
  return claims?.uuid === targetOsd.uuid ? { kind: 'keepClaims', id } : undefined;
}

export function wipeRemark({ id, wipe, wipeBegun, disk, node, claims }: TargetOsd): string {
  if (wipe?.message !== undefined) return `NOT WIPED: osd.${id}, because ${wipe.message}.`;
  return wipeBegun ? `Wiped ${describeBacking({ disk, node, claims })}.` : `osd.${id} had no claim left to wipe.`;
}

function keptRemark(targetOsd: TargetOsd): string {
  if (targetOsd.wipeBegun) return `Left ${describeBacking(targetOsd)} as it is, after its wipe had begun.`;
  if (targetOsd.vaultKey !== undefined)
    return `Kept ${describeBacking(targetOsd)}; its key is ${targetOsd.vaultKey} in Vault.`;
  const { claims, encrypted, keySecret = claims && encrypted ? luksKeyName(claims.data) : undefined } = targetOsd;
  return `Kept ${describeBacking(targetOsd)}${keySecret === undefined ? '' : `; its key is in the Secret ${keySecret}`}.`;
}
