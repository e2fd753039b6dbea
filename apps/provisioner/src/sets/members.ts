import {
  type ClaimRole,
  claimRoles,
  type Claims,
  fitName,
  isRemoved,
  labels,
  labelValue,
  type OsdRecord,
  recordOf,
} from '@spirula/api';
import type { Claim, Manifest } from '@spirula/kube';
import { claimLabels, type Scope } from '@spirula/osd-workloads';
import type { DeviceSet } from '@spirula/storage-spec';
import type { Member } from './decide.ts';

const claimName = (cluster: string, set: string, role: ClaimRole, index: number): string =>
  fitName(`${cluster}.${set}.${role}.${index}`, 253);

/** A bound on index searches that is higher than any real set's indexes. */
const maxIndex = 100_000;

/**
 * Returns every device set member that exists, and as many new members as each set's count asks for. If there are too
 * many, those with the highest indexes are the surplus. `kept` has the records of OSDs that are being replaced, whose
 * claims may be gone for a moment.
 */
export function membersOf(
  { name: cluster, settings }: Pick<Scope, 'name' | 'settings'>,
  existing: Claim[],
  kept: OsdRecord[] = [],
): Member[] {
  const { deviceSets } = settings.storage;
  const found = existing
    .filter(({ metadata }) => metadata.labels[labels.claimRole] === 'data' && !isRemoved({ metadata }))
    .map((claim): Member => {
      const own = claim.metadata.labels;
      const label = own[labels.deviceSet] ?? '';
      const sameMember = ({ metadata }: Claim): boolean =>
        [labels.deviceSet, labels.setIndex].every((key) => metadata.labels[key] === own[key]);
      const names = Object.fromEntries(
        existing.filter(sameMember).map(({ metadata }) => [metadata.labels[labels.claimRole], metadata.name]),
      ) as Claims;
      const setName = deviceSets.find(({ name }) => labelValue(name) === label)?.name;
      return { setName: setName ?? recordOf(claim)?.deviceSet ?? label, index: Number(own[labels.setIndex]), names };
    });
  const members = new Map(found.map((member) => [member.names.data, member]));
  const spent = new Set(existing.filter(isRemoved).map(({ metadata }) => metadata.name));

  for (const set of deviceSets) {
    const own = found.filter(({ setName }) => setName === set.name);
    const keptHere = kept.filter(({ deviceSet }) => deviceSet === set.name);
    // Claims that were adopted keep the names that Rook gave them.
    const given = new Map<number | undefined, Claims | undefined>([
      ...own.map(({ index, names }) => [index, names] as const),
      ...keptHere.map(({ setIndex, claims }) => [setIndex, claims] as const),
    ]);
    const dataClaim = (index: number): string =>
      set.existingClaim ?? given.get(index)?.data ?? claimName(cluster, set.name, 'data', index);
    const indexes = new Set(own.map(({ index }) => index));
    for (const { claims } of keptHere) {
      let index = 0;
      while (index < maxIndex && dataClaim(index) !== claims?.data) index++;
      if (index < maxIndex) indexes.add(index);
    }
    for (let index = 0; indexes.size < set.count && index < maxIndex; index++) {
      if (!spent.has(dataClaim(index))) indexes.add(index);
    }
    const isKept = (index: number): boolean => kept.some(({ claims }) => claims?.data === dataClaim(index));
    for (const [rank, index] of [...indexes].toSorted((a, b) => a - b).entries()) {
      if (rank >= set.count && !isKept(index)) continue;
      const named = claimRoles
        .filter((role) => set.templates[role])
        .map((role) => [role, given.get(index)?.[role] ?? claimName(cluster, set.name, role, index)]);
      const names = { ...Object.fromEntries(named), data: dataClaim(index) } as Claims;
      members.set(names.data, { set, setName: set.name, index, names });
    }
  }
  return [...members.values()].map((member) => ({
    ...member,
    listed: found.some(({ names }) => names.data === member.names.data),
    keptId: kept.find(({ claims }) => claims?.data === member.names.data)?.id,
  }));
}

/**
 * Returns a member's PVC. It has no owner reference, because only a person, or an operation that a person asked for,
 * may delete a claim.
 */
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
