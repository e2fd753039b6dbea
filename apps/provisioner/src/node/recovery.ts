import {
  digestOf,
  type FoundOsd,
  isPaused,
  type NodeOsd,
  OsdNode,
  type OsdNodeStatus,
  osdNames,
  OsdRecord,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import { historyOf, type Host, disksOf, hostnameOf, endsWithDisk, planNode, refOf, rookClaims } from '@spirula/disks';
import type { Scope } from '@spirula/osd-workloads';
import type { Lost } from '../lost-osds.ts';
import type { NodeFacts, NodeStep } from './facts.ts';

/** Returns the status fields that restore lost OSDs to the OsdNode, or undefined if no disk holds any of them. */
export function recovered(
  { settings }: Pick<Scope, 'settings'>,
  { status }: OsdNode,
  host: Host,
  lost: Lost[],
  found: FoundOsd[],
): Required<Pick<OsdNodeStatus, 'osds' | 'retired'>> | undefined {
  const back = lost.flatMap((osd): NodeOsd[] => {
    const disks = found.find(({ uuid, unsupported }) => uuid === osd.uuid && unsupported === undefined);
    if (!disks) return [];
    const record = OsdRecord.parse({ ...osd, ...disks, node: host.name, hostname: hostnameOf(host) });
    return [{ ...record, state: 'Down', in: true }];
  });
  if (back.length === 0) return undefined;
  const osds = [...(status.osds ?? []), ...back];
  // The list of retired disks was lost too, and a removed disk is blank, so the blank disks are retired.
  const { disks } = planNode(settings, host, status.inventory ?? [], historyOf({ ...status, osds }, 0));
  const blank = disks.filter(({ create, device }) => create && endsWithDisk(device.id));
  return {
    osds,
    retired: [...(status.retired ?? []), ...blank.map(({ device }) => ({ ...refOf(device), forgotten: true }))],
  };
}

/**
 * Returns the next step that finds a node's OSDs again after Kubernetes has lost its state, or the status to wait with.
 * It returns undefined if no OSD is lost.
 */
export function decideRecovery({
  scope,
  node,
  host,
  map,
  osds,
  lost,
  surveys,
}: NodeFacts): NodeStep | ReconcileStatus | undefined {
  if (!host || isPaused(scope.cluster) || scope.settings.errors.length > 0) return undefined;
  const hostname = hostnameOf(host);
  const known = new Set(osds.flatMap(({ record }) => [record.uuid, ...disksOf(record).map(({ id }) => id)]));
  const { prepare } = node.status;
  // The disks that a prepare is writing were accounted for before the prepare began.
  for (const { disk } of prepare && prepare.finishedAt === undefined ? prepare.items : []) known.add(disk.id);
  const unexplained = node.status.inventory?.some(
    ({ id, signature }) => !known.has(id) && (signature === 'ceph_bluestore' || signature === 'LVM2_member'),
  );
  if (!unexplained || rookClaims(scope.settings, { node: host.name, hostname })) return undefined;
  // Pods from before the loss may run on for a moment, so OSDs that are up count too, but only while the node has no
  // known OSD. A node that has one is past that moment.
  const strangers = map.osds.filter(({ uuid, up }) => !known.has(uuid) && (!up || osds.length === 0));
  if (strangers.length === 0) return undefined;
  if (!lost) return { kind: 'ask', for: 'lost', among: strangers };
  if (lost.length === 0) return undefined;

  const disks = node.status.inventory?.filter(({ type }) => type === 'disk').map(({ id }) => id);
  const token = digestOf(JSON.stringify([lost.map(({ uuid }) => uuid), disks]));
  const found = surveys?.[token];
  if (!found) return { kind: 'ask', for: 'survey', token };
  if (!Array.isArray(found)) return found;
  const fields = recovered(scope, node, host, lost, found);
  if (!fields) {
    const message = `${osdNames(lost.map(({ id }) => id))} last ran on ${host.name}, but is on none of its disks.`;
    return stalled('OsdLost', message, 'Put the disk back. If it is gone for good, run "ceph osd purge".');
  }
  return { kind: 'recover', fields, ids: fields.osds.slice(node.status.osds?.length ?? 0).map(({ id }) => id) };
}
