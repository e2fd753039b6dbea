import { describePlace, luksKeyName, osdNames, type Subject } from '@spirula/api';
import { type Held, idsOf, type Member } from '../facts.ts';
import { enter, foremost, type Step } from '../steps.ts';
import { deleteClaims } from './wipe.ts';

/** The end of a removal. The purge comes after the wipe, so that no new OSD can take an id while it still means a disk. */
export function finishRemoval(held: Held): Step {
  const { operation, members, ceph } = held;
  const host = members.map(({ subject }) => subject.crushHost).find((name) => name && ceph.crush?.isSpent(name));
  const step: Step | undefined =
    foremost(members.map((member) => forget(held, member))) ??
    (host === undefined ? undefined : { kind: 'removeHost', host });
  const names = osdNames(idsOf(members));
  if (step)
    return operation.status.phase === 'Purging' ? step : enter('Purging', `Purging ${names} from Ceph and Kubernetes.`);

  const remarks = members.map(({ subject }) => (operation.spec.keepData ? keptRemark(subject) : wipeRemark(subject)));
  return enter('Completed', [`Removed ${names}.`, ...new Set(remarks)].join(' '));
}

function forget({ operation: { spec } }: Held, member: Member): Step | undefined {
  const { id, subject, state, workload, claims } = member;
  // It is destroyed, so force loses nothing here. Ceph would otherwise wait for PGs that may never be clean.
  if (state === 'Destroyed') return { kind: 'purge', id, force: spec.acceptDegraded === true };
  if (workload) return { kind: 'deleteDeployment', id };
  if (!spec.keepData) return deleteClaims(member);
  return claims?.uuid === subject.uuid ? { kind: 'keepClaims', id } : undefined;
}

export function wipeRemark({ id, wipe, wipeBegun, disk, node, claims }: Subject): string {
  if (wipe?.message !== undefined) return `NOT WIPED: osd.${id}, because ${wipe.message}.`;
  return wipeBegun ? `Wiped ${describePlace({ disk, node, claims })}.` : `osd.${id} had no claim left to wipe.`;
}

function keptRemark(subject: Subject): string {
  if (subject.wipeBegun) return `Left ${describePlace(subject)} as it is, after its wipe had begun.`;
  if (subject.vaultKey !== undefined) return `Kept ${describePlace(subject)}; its key is ${subject.vaultKey} in Vault.`;
  const { claims, encrypted, keySecret = claims && encrypted ? luksKeyName(claims.data) : undefined } = subject;
  return `Kept ${describePlace(subject)}${keySecret === undefined ? '' : `; its key is in the Secret ${keySecret}`}.`;
}
