import {
  formatBytes,
  identifyDisk,
  isForecast,
  isPaused,
  type Reconfiguration,
  targetRefusal,
  uuidRefusal,
} from '@spirula/api';
import { enter, refuse, wait, waitFor } from '@spirula/controller';
import { canExpand, growthOf, reconfigurationOf, rookClaims } from '@spirula/disks';
import { limitOf, pausedOperation } from '@spirula/movement';
import { unknownCluster } from '../operation.ts';
import type { StopFacts, StopStep, Workload } from './facts.ts';

/** Whether a change needs the OSD stopped. A class is changed while the OSD runs. */
export const touchesDisks = ({ database, grow }: Reconfiguration): boolean => Boolean(database ?? grow);

/** Checks a new operation. Nothing is changed until it has been admitted. */
export function admit(facts: StopFacts): StopStep {
  const { operation, cluster, settings, workload, osd } = facts;
  const { metadata, spec } = operation;
  const [id] = spec.target.osds ?? [];
  if (!cluster) return refuse(unknownCluster(operation));
  const misfit = targetRefusal(spec);
  if (misfit) return refuse(misfit);
  if (!workload || !osd || osd.destroyed)
    return refuse({
      reason: 'NotOwned',
      message: `The OsdCluster ${spec.cluster} runs no osd.${id}. "spirula disks" lists those that it does.`,
    });
  const { record, heldBy, podNode } = workload;
  const mismatch = uuidRefusal(spec.target, record);
  if (mismatch) return refuse(mismatch);
  if (rookClaims(settings, record))
    return refuse({
      reason: 'ClaimedByRook',
      message: `Rook could start osd.${id} too. "spirula doctor" prints the fix.`,
    });
  if (heldBy !== undefined && heldBy !== metadata.name)
    return spec.growOnly
      ? wait('WaitingForTurn', `The operation ${heldBy} holds osd.${id}.`, 'This one begins after it.')
      : refuse({
          reason: 'AlreadyHeld',
          message: `The operation ${heldBy} already holds osd.${id}. Let it finish, or cancel it.`,
        });

  const change = spec.action.endsWith('Reconfigure') ? changeOf(facts, workload) : undefined;
  if (change && 'kind' in change) return change;
  const kept = [{ id: osd.id, uuid: osd.uuid, node: record.node ?? podNode, upFrom: osd.up ? osd.upFrom : undefined }];
  const said = change ? describeChange(facts, osd.id, change) : `Stopping osd.${id} once every PG can do without it.`;
  if (isForecast(spec)) return enter('Completed', said, { change });
  if (isPaused(cluster, id))
    return wait('Paused', `Automation is paused for osd.${id}.`, 'Run "spirula resume".', 60_000);
  if (spec.paused) return waitFor(pausedOperation(metadata.name), 60_000);
  if (change && movesData(facts, osd.id, change)) {
    const held = limitOf(operation, settings, facts.now)?.held;
    if (held) return waitFor(held, 20_000);
    if (cluster.status.ceph?.pgsClean !== true)
      return wait('NotClean', 'The class is changed once every PG is clean.', 'Nothing has been changed yet.');
  }
  return {
    kind: 'admit',
    entry: enter(!change || touchesDisks(change) ? 'Stopping' : 'Starting', said, { kept, change }),
  };
}

function changeOf(
  { operation, cluster, settings, layout }: StopFacts,
  { record }: Workload,
): Reconfiguration | StopStep {
  const { node, host, volumes, crush, deviceBytes } = layout ?? {};
  const refusal = (message: string): StopStep => refuse({ reason: 'NotReconfigurable', message });
  if (!node || !host || !volumes) return refusal(`osd.${record.id} is not on the disk of a Node that exists.`);
  if (settings.errors.length > 0)
    return refuse({ reason: 'InvalidSpec', message: 'The OsdCluster has an error. Correct it.' });
  const current = { ...record, deviceClass: crush?.classOf(record.id) ?? record.deviceClass };
  const mending = operation.spec.growOnly ? {} : reconfigurationOf(settings, host, node.status, current, volumes);
  if ('obstacle' in mending) return refusal(mending.obstacle);
  const change = {
    ...mending,
    grow: canExpand(cluster?.status.ceph?.versions) ? growthOf(node.status, record, deviceBytes) : undefined,
  };
  if (touchesDisks(change) || change.deviceClass !== undefined) return change;
  return refuse({
    reason: 'NothingToDo',
    message: `The database, class and size of osd.${record.id} are as the spec and its disk allow.`,
  });
}

function movesData({ layout, map }: StopFacts, id: number, { deviceClass }: Reconfiguration): boolean {
  return (
    deviceClass !== undefined &&
    (layout?.crush.selectsClass(map?.pools ?? [], deviceClass, layout.crush.classOf(id)) ?? false)
  );
}

function describeChange(facts: StopFacts, id: number, change: Reconfiguration): string {
  const { database, grow, deviceClass } = change;
  const size = database?.bytes === undefined ? '' : ` of ${formatBytes(database.bytes)}`;
  const parts = [
    database &&
      (database.disk
        ? `gets a database${size} on ${identifyDisk(database.disk)}`
        : 'takes its database onto its data disk'),
    grow && `grows with its disk, which now has ${formatBytes(grow.diskBytes)}`,
    deviceClass !== undefined && `gets the class ${deviceClass}`,
  ];
  const cost = [
    touchesDisks(change) && 'It is stopped for that, under noout.',
    movesData(facts, id, change)
      ? "A pool's rule selects by class, so its PGs move, all at once."
      : 'No PG moves for that.',
  ];
  return [`osd.${id} ${parts.filter(Boolean).join(', and ')}.`, ...cost].filter(Boolean).join(' ');
}
