import {
  claimRoles,
  type Claims,
  fitName,
  labels,
  labelValue,
  ownLabels,
  type ClaimRole,
  recordOf,
} from '@spirula/api';
import type { DeviceSet } from '@spirula/disks';
import type { Claim, Manifest } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import type { Member } from './decide.ts';

const claimName = (cluster: string, set: string, role: ClaimRole, index: number): string =>
  fitName(`${cluster}.${set}.${role}.${index}`, 253);

/** Every member that the spec asks for, and every one that exists although it no longer does. */
export function membersOf({ name: cluster, settings }: Pick<Scope, 'name' | 'settings'>, existing: Claim[]): Member[] {
  const members = new Map<string, Member>();
  for (const claim of existing.filter(({ metadata }) => metadata.labels[labels.claimRole] === 'data')) {
    const { name, labels: own } = claim.metadata;
    const label = own[labels.deviceSet] ?? '';
    const set = settings.storage.deviceSets.find((one) => labelValue(one.name) === label);
    const sameMember = ({ metadata }: Claim): boolean =>
      [labels.deviceSet, labels.setIndex].every((key) => metadata.labels[key] === own[key]);
    const names = Object.fromEntries(
      existing.filter(sameMember).map(({ metadata }) => [metadata.labels[labels.claimRole], metadata.name]),
    ) as Claims;
    members.set(name, {
      setName: set?.name ?? recordOf(claim)?.deviceSet ?? label,
      index: Number(own[labels.setIndex]),
      names,
    });
  }
  for (const set of settings.storage.deviceSets) {
    for (let index = 0; index < set.count; index++) {
      const named = claimRoles
        .filter((role) => set.templates[role])
        .map((role) => [role, claimName(cluster, set.name, role, index)]);
      const names = { data: set.existingClaim, ...Object.fromEntries(named) } as Claims;
      if (names.data) members.set(names.data, { set, setName: set.name, index, names });
    }
  }
  return [...members.values()];
}

export function claimLabels(cluster: string, { setName, index }: Member, role: ClaimRole): Record<string, string> {
  return {
    ...ownLabels(cluster),
    [labels.deviceSet]: labelValue(setName),
    [labels.setIndex]: String(index),
    [labels.claimRole]: role,
  };
}

/** It has no owner reference: nothing but a person deletes a claim. */
export function claimManifest({ name, namespace }: Scope, member: Member, set: DeviceSet, role: ClaimRole): Manifest {
  const template = set.templates[role];
  return {
    metadata: {
      name: member.names[role],
      namespace,
      labels: { ...template?.metadata.labels, ...claimLabels(name, member, role) },
      annotations: template?.metadata.annotations,
    },
    spec: { accessModes: ['ReadWriteOnce'], ...template?.spec },
  };
}
