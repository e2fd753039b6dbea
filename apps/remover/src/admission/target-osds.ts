import {
  type Device,
  type DiskRef,
  isForecast,
  isRebuild,
  isRemoval,
  osdNames,
  type OsdOperationSpec,
  type OsdRecord,
  plural,
  type Refusal,
  replaceRefusal,
  rookDeploymentName,
  type TargetOsd,
  uuidRefusal,
} from '@spirula/api';
import { endsWithDisk, rookClaims } from '@spirula/disks';
import { type ResolvedTarget, type CephFacts, type Facts, idsOf, type OsdFacts, type Workload } from '../facts.ts';
import { givesWay, idsWithoutDisk } from './supersede.ts';

/**
 * Returns the reason why the operation cannot act on this OSD, if there is one. An operation that only forecasts also
 * accepts OSDs that other tools run.
 */
export function osdRefusal(facts: Facts, ceph: CephFacts, seen: OsdFacts): Refusal | undefined {
  const { operation, admissions, settings, resolvedTarget } = facts;
  const { metadata, spec } = operation;
  const { id, workload, node } = seen;
  const osd = ceph.map.osds.find((one) => one.id === id);
  const removal = isRemoval(spec);
  if (!osd && !(removal && workload))
    return { reason: 'UnknownOsd', message: `Ceph has no osd.${id}. "spirula disks" lists the OSDs.` };
  const isOwn = workload && (removal || workload.record.uuid === osd?.uuid || osd?.destroyed || workload.readyForSwap);
  if (!workload || !isOwn) {
    const message = `osd.${id} is not run by the OsdCluster ${spec.cluster}. ${removal ? 'Remove' : 'Replace'} it with the tool that runs it.`;
    return isForecast(spec) ? undefined : { reason: 'NotOwned', message };
  }

  const { record, holder } = workload;
  if (!isForecast(spec) && (seen.runByRook || rookClaims(settings, record))) {
    const claim = seen.runByRook
      ? `has the Deployment ${rookDeploymentName(id)}`
      : `has ${record.deviceSet ?? record.node} in its storage`;
    const message = `Rook also ${claim}, so it could start osd.${id} or take its disk. "spirula doctor" prints the fix.`;
    return { reason: 'ClaimedByRook', message };
  }
  const holding = holder?.running
    ? holder
    : admissions.find(({ osds }) => osds.some(({ uuid }) => uuid === record.uuid));
  if (holding && holding.name !== metadata.name && !givesWay(facts, ceph, workload)) {
    const all = idsWithoutDisk(ceph, workload)
      .map((one) => `osd.${one}`)
      .join(' ');
    const fix =
      all !== ''
        ? `If no new disk will come, run "spirula remove ${all}".`
        : `Let it finish${workload.readyForSwap ? '' : ', or cancel it'}.`;
    return { reason: 'AlreadyHeld', message: `The operation ${holding.name} already holds osd.${id}. ${fix}` };
  }
  if (removal) return uuidRefusal(spec.target, record);
  const named = (disk?: DiskRef): boolean =>
    resolvedTarget !== undefined && 'ids' in resolvedTarget && (resolvedTarget.disks ?? []).includes(disk?.id ?? '');
  if (named(record.walDisk) && !named(record.disk) && !named(record.metadataDisk)) {
    const message = `That is the WAL device of osd.${id}, and Spirula makes no OSD with one. Run "spirula remove osd.${id}", and then "spirula disks reuse" for its data disk.`;
    return { reason: 'WalDevice', message };
  }
  if (record.claims && !settings.storage.deviceSets.some(({ name }) => name === record.deviceSet)) {
    const message = `The device set of osd.${id}, ${record.deviceSet}, is not in the spec, so no new claim would come. Put it back, or remove the OSD.`;
    return { reason: 'NotInSpec', message };
  }
  return replaceRefusal(spec.target, record, node?.status.osds ?? [], isRebuild(spec) ? 'rebuild' : 'replace');
}

/**
 * Refuses a removal that would take a device set below its count. Such a set gets new claims, so the removal would not
 * last.
 */
export function setRefusal({ operation, osds }: Facts, { spare }: ResolvedTarget): Refusal | undefined {
  if (!isRemoval(operation.spec)) return undefined;
  for (const [set, members] of Map.groupBy(osds, ({ workload }) => workload?.record.deviceSet)) {
    const may = set === undefined ? undefined : spare?.get(set);
    if (may === undefined || may >= members.length) continue;
    const message = `The device set ${set} has ${plural(may, 'OSD')} beyond its count, so it would make new ones for ${osdNames(idsOf(members))}. Lower its count first, or use "spirula replace".`;
    return { reason: 'SetWouldRefill', message };
  }
  return undefined;
}

export function targetOsdOf(
  { operation, osds }: Facts,
  ceph: CephFacts,
  resolvedTarget: ResolvedTarget,
  workload: Workload,
): TargetOsd {
  const { record, replicas, podNode } = workload;
  const { id, uuid, node = podNode, disk, metadataDisk, walDisk, claims, encrypted, vaultKey } = record;
  const found = ceph.map.osds.find((osd) => osd.id === id);
  const osd = found?.uuid === uuid || found?.destroyed || workload.readyForSwap ? found : undefined;
  return {
    id,
    uuid,
    node,
    disk,
    metadataDisk,
    walDisk,
    claims,
    encrypted,
    vaultKey,
    ...dispositionFor(
      operation.spec,
      resolvedTarget,
      workload,
      osds.find((seen) => seen.id === id)?.node?.status.inventory,
    ),
    crushHost: osd ? ceph.crush?.hostOf(id) : hostIn(record),
    sizeBytes: osd && ceph.sizes?.get(id),
    before: {
      up: osd?.up ?? false,
      in: osd?.in ?? false,
      replicas,
      crushWeight: osd && ceph.crush?.weightOf(id),
      reweight: osd?.reweight,
      destroyed: osd?.uuid !== uuid || undefined,
    },
  };
}

const hostIn = ({ location }: OsdRecord): string | undefined => /\bhost=(\S+)/.exec(location)?.[1];

function dispositionFor(
  spec: OsdOperationSpec,
  { disks = [] }: ResolvedTarget,
  workload: Workload,
  inventory: Device[] = [],
): Pick<TargetOsd, 'fate' | 'retire'> {
  const { disk, metadataDisk } = workload.record;
  const named = metadataDisk && disks.includes(metadataDisk.id) ? [metadataDisk] : [];
  if (isRemoval(spec)) return { fate: 'Remove', retire: disk && [disk, ...named] };
  // An earlier operation has already destroyed this OSD, so the disposition that it recorded is kept.
  if (workload.readyForSwap && workload.fate) return { fate: workload.fate };
  if (isRebuild(spec)) return { fate: 'Rebuild' };
  if (named.length === 0 || disks.includes(disk?.id ?? '')) return { fate: 'SwapData' };
  // The metadata device's present size is recorded, because only the size distinguishes the device from a successor
  // that has the same serial.
  const sizeOf = ({ id }: DiskRef): number | undefined => inventory.find((device) => device.id === id)?.sizeBytes;
  const retire = named.filter(({ id }) => endsWithDisk(id));
  return { fate: 'SwapMetadata', retire: retire.map((one) => ({ ...one, sizeBytes: sizeOf(one) || one.sizeBytes })) };
}
