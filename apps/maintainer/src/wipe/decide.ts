import {
  DiskContents,
  type DiskRef,
  type DiskTask,
  isFinal,
  isForecast,
  isPaused,
  type OsdCluster,
  osdNames,
  type OsdNode,
  type OsdOperation,
  targetRefusal,
  wantsCancel,
} from '@spirula/api';
import { enter, refuse, stall, wait } from '@spirula/controller';
import {
  ambiguityOf,
  describePresentDisk,
  findDisk,
  Inventory,
  judgeVolumes,
  type NodeVolumes,
  osdsOn,
  refOf,
  retiredAs,
} from '@spirula/disks';
import { type JobRun, removable } from '@spirula/kube';
import { type StatusStep, unknownCluster } from '../operation.ts';

// A first Job reads what the disk holds. If Ceph has none of the OSDs that it finds, and a person has agreed to the
// rest, a second Job erases the disk, provided that it still holds just that.

export interface WipeFacts {
  operation: OsdOperation;
  cluster?: OsdCluster;
  node?: OsdNode;
  volumes?: NodeVolumes;
  /** The Job of the present phase. */
  job: JobRun;
  /** The epoch of the OSD map, and the ids of those OSDs in it whose uuids were read on the disk. */
  epoch?: number;
  inCeph?: number[];
}

export type WipeStep = StatusStep | { kind: 'createJob'; task: DiskTask };

/** Returns the next step of a Wipe operation. The function is pure. */
export function decideWipe(facts: WipeFacts): WipeStep {
  const { operation, cluster, node, volumes, job } = facts;
  const { spec, status } = operation;
  const { node: name = '', device = '' } = spec.target;
  // The Jobs are owned by the operation, and go with it or a minute after they have ended.
  if (isFinal(status.phase)) return { kind: 'done' };
  if (status.phase === 'Wiping' && job.state !== 'Absent') return followErase(facts);
  if (wantsCancel(operation)) return enter('Cancelled', 'Cancelled before anything was erased.');
  if (!cluster) return refuse(unknownCluster(operation));
  const misfit = targetRefusal(spec);
  if (misfit) return refuse(misfit);
  if (!node || !volumes)
    return refuse({ reason: 'UnknownDisk', message: `${name} is not a storage node. "spirula disks" lists those.` });

  const ambiguity = status.disk ? undefined : ambiguityOf(node.status, name, device);
  if (ambiguity) return refuse(ambiguity);
  const inventory = new Inventory(node.status.inventory ?? []);
  const found = findDisk(node.status, status.disk?.id ?? device);
  const disk = found[0] && inventory.withId(found[0].id);
  if (!disk)
    return refuse({
      reason: 'UnknownDisk',
      message: `${name} has no disk ${device}. "spirula disks ${name}" lists them.`,
    });
  const what = `${describePresentDisk(node.status, disk)} on ${name}`;
  const inUse = (why: string): WipeStep =>
    refuse({ reason: 'DiskInUse', message: `${what} is not wiped: ${why.replace(/\.?$/, '.')}` });

  const related: DiskRef[] = [...found, ...inventory.parentsOf(disk)];
  const own = osdsOn(node.status, related).filter(({ state }) => state !== 'Destroyed' && state !== 'Orphaned');
  const live = [...new Set([...own.map(({ id }) => id), ...(facts.inCeph ?? [])])];
  // Guard: no disk of an OSD that Ceph has is wiped.
  if (live.length > 0) return inUse(`Ceph still has ${osdNames(live)}. Run "spirula remove" for that.`);
  const { owned, unresolved } = judgeVolumes(volumes, inventory);
  const volume = related.map(({ id }) => owned.get(id)).find(Boolean);
  if (volume !== undefined) return inUse(volume);

  const task = { disk: refOf(disk), localVolumes: unresolved };
  if (!status.disk) return { kind: 'admit', entry: enter('Verifying', `Reading ${what}.`, { disk: task.disk }) };
  if (!status.contents) {
    if (job.state !== 'Ended')
      return job.state === 'Absent' ? { kind: 'createJob', task } : awaitJob(job, `read ${what}`);
    if (!job.succeeded) return inUse(job.message || 'the Job that reads it gave no reason');
    return { kind: 'record', fields: { contents: DiskContents.parse(JSON.parse(job.message)) } };
  }

  const { holds, onlyCeph } = status.contents;
  if (isForecast(spec)) return enter('Completed', `${what} holds ${holds}.`);
  const isRetired = node.status.retired?.some((retired) => retiredAs(retired, inventory).includes(disk));
  if (spec.holds === undefined ? !(isRetired && onlyCeph) : spec.holds !== holds)
    return refuse({
      reason: 'NotConfirmed',
      message: `${what} holds ${holds}. To erase that, put these words in spec.holds.`,
    });
  if (isPaused(cluster) || spec.paused)
    return wait('Paused', 'Automation, or this operation, is paused.', 'Run "spirula resume".', 60_000);
  return status.phase === 'Wiping'
    ? { kind: 'createJob', task: { ...task, erase: holds } }
    : enter('Wiping', `Erasing ${holds} from ${what}. This cannot be cancelled.`);
}

function awaitJob(job: JobRun, purpose: string): WipeStep {
  return job.state === 'Active' && job.trouble !== undefined
    ? stall(
        'JobNotStarting',
        `The Job that is to ${purpose} does not run: ${job.trouble}`,
        'Fix that, or delete this operation.',
        2000,
      )
    : wait('JobRunning', `Waiting for a Job to ${purpose}.`, 'It takes seconds if the node is up.', 1000);
}

function followErase({ operation, job }: WipeFacts): WipeStep {
  const { node, device } = operation.spec.target;
  if (job.state === 'Ended')
    return job.succeeded
      ? enter('Completed', `Wiped ${node}:${device}.`)
      : enter('Failed', `${node}:${device} was not wiped: ${job.message}`);
  if (operation.metadata.deletionTimestamp && removable(job) && job.state === 'Active' && job.trouble !== undefined)
    return enter('Cancelled', 'Deleted before its Job had started.');
  return awaitJob(job, `erase ${node}:${device}`);
}
