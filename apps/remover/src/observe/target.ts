import {
  describeDisk,
  isForecast,
  isRemoval,
  isRemoved,
  labels,
  labelValue,
  OsdNode,
  osdNames,
  osdNodeName,
  type OsdOperation,
  ownLabels,
  recordOf,
  type Refusal,
} from '@spirula/api';
import type { Crush } from '@spirula/ceph';
import {
  ambiguityOf,
  disksOf,
  droppedNodes,
  findDisk,
  hostOf,
  osdsOn,
  unconfirmedDisks,
  unknownNodes,
} from '@spirula/disks';
import { Claim, type Kube, Node } from '@spirula/kube';
import type { Settings } from '@spirula/storage-spec';
import { type ResolvedTarget, idsOf } from '../facts.ts';

export interface TargetFacts {
  node?: OsdNode;
  /** The OsdCluster's data claims, without those that a removal has kept. */
  claims: Claim[];
  /** The OSDs under the CRUSH host that has the node's name. They are looked up only for a forecast. */
  inCrush: number[];
}

/** Finds the OSDs that an operation's target means. The function is pure. */
export function resolvedTargetOf(
  { spec }: OsdOperation,
  settings: Settings,
  { node, claims, inCrush }: TargetFacts,
): ResolvedTarget | Refusal {
  const { osds, node: name, device, deviceSet } = spec.target;
  const nothing = (message: string): Refusal => ({ reason: 'NothingToDo', message });
  const membersOf = (set: string): Claim[] =>
    claims
      .filter(({ metadata }) => metadata.labels[labels.deviceSet] === labelValue(set))
      .toSorted((a, b) => Number(a.metadata.labels[labels.setIndex]) - Number(b.metadata.labels[labels.setIndex]));
  const sets = settings.storage.deviceSets;
  const spare = new Map(sets.map((set) => [set.name, Math.max(0, membersOf(set.name).length - set.count)]));
  if (osds) return { ids: [...new Set(osds)], spare };

  if (deviceSet !== undefined) {
    if (!isRemoval(spec)) return nothing('A device set can only be the target of a removal. Name the OSD to replace.');
    if (settings.errors.length > 0 || sets.some(({ errors }) => errors.length > 0))
      return {
        reason: 'InvalidSpec',
        message: 'The OsdCluster has an error, so its counts cannot be trusted. Correct it.',
      };
    const members = membersOf(deviceSet);
    const count = sets.find((set) => set.name === deviceSet)?.count ?? 0;
    const ids = idsOf(members.slice(count).flatMap((claim) => recordOf(claim) ?? []));
    if (ids.length > 0) return { ids, spare };
    return nothing(
      members.length === 0
        ? `No OSD is in a device set ${deviceSet}. "spirula status" lists the sets.`
        : `The device set ${deviceSet} has no OSD beyond its count of ${count}. Lower that first.`,
    );
  }

  const own = node?.status.osds ?? [];
  if (device === undefined) {
    const onClaims = claims.flatMap((claim) => recordOf(claim) ?? []).filter((record) => record.node === name);
    const ids = idsOf([...own, ...onClaims]);
    if (ids.length + inCrush.length > 0) return { ids: ids.length > 0 ? ids : inCrush, spare };
    return nothing(`The OsdCluster ${spec.cluster} has no OSD on ${name}. "spirula disks" lists its nodes.`);
  }
  const status = node?.status ?? {};
  const found = findDisk(status, device);
  if (!found[0])
    return (
      ambiguityOf(status, name ?? '', device) ?? {
        reason: 'UnknownDisk',
        message: `${name} has no disk ${device}. "spirula disks ${name}" lists them.`,
      }
    );
  const disks = found.map(({ id }) => id);
  const unconfirmed = own.filter((osd) =>
    disksOf(osd).some((disk) => unconfirmedDisks(status, disk).some(({ id }) => disks.includes(id))),
  );
  if (unconfirmed.length > 0) {
    const message = `${describeDisk(found[0])} on ${name} may hold ${osdNames(idsOf(unconfirmed))}, but no label has confirmed that. Name the OSD instead.`;
    return { reason: 'AmbiguousDisk', message };
  }
  const ids = idsOf(osdsOn(status, found));
  return ids.length > 0
    ? { ids, disks }
    : nothing(`${describeDisk(found[0])} on ${name} holds no OSD of this OsdCluster.`);
}

export async function resolveTarget(
  kube: Kube,
  operation: OsdOperation,
  settings: Settings,
  crush: () => Promise<Crush>,
): Promise<ResolvedTarget | Refusal> {
  const { metadata, spec } = operation;
  const { node: name, osds } = spec.target;
  const dataClaims = { ...ownLabels(spec.cluster), [labels.claimRole]: 'data' };
  const [node, claims] = await Promise.all([
    name === undefined ? undefined : kube.get(OsdNode, metadata.namespace, osdNodeName(spec.cluster, name)),
    osds && !isRemoval(spec) ? [] : kube.list(Claim, metadata.namespace, dataClaims),
  ]);
  // A CRUSH host's name has dashes where the node's name has dots.
  const inCrush = isForecast(spec) && name !== undefined ? (await crush()).osdsOn(name.replaceAll('.', '-')) : [];
  const resolvedTarget = resolvedTargetOf(operation, settings, {
    node,
    claims: claims.filter((claim) => !isRemoved(claim)),
    inCrush,
  });
  if (!spec.proposed || !isRemoval(spec) || 'reason' in resolvedTarget) return resolvedTarget;
  if (labels.evacuation in metadata.labels) return { ids: idsOf(node?.status.osds ?? []) };

  const hosts = (await kube.list(Node, '')).map(hostOf);
  const still = node !== undefined && droppedNodes(settings, hosts, [node]).length > 0;
  const strangers = unknownNodes(settings, hosts).map(({ path }) => path);
  // The proposal covers only the OSDs on the node's own disks. OSDs of device sets were not dropped from the spec with
  // the node's entry.
  return { ids: idsOf(node?.status.osds ?? []), dropped: { still, strangers } };
}
