import { isRebuild, type Refusal } from '@spirula/api';
import { wait, type WaitStep } from '@spirula/controller';
import { rebuildObstacle } from '@spirula/disks';
import type { Facts } from '../facts.ts';
import type { AdmittedOperation } from './admitted-operations.ts';

/** Refuses a rebuild unless the spec would make all of its OSDs again. */
export function rebuildRefusal({ operation, osds, settings, now }: Facts): Refusal | undefined {
  if (!isRebuild(operation.spec)) return undefined;
  if (settings.errors.length > 0)
    return { reason: 'InvalidSpec', message: 'The OsdCluster has an error, so no OSD would be made. Correct it.' };
  const refusal = (message: string): Refusal => ({ reason: 'NotRebuildable', message });
  const own = osds.filter(({ workload }) => workload);
  const onClaims = own.find(({ workload }) => workload?.record.claims);
  if (onClaims)
    return refusal(`osd.${onClaims.id} is on claims. "spirula replace osd.${onClaims.id}" makes it again on new ones.`);
  const [first] = own;
  if (!first) return undefined;
  const { node, host } = first;
  const disks = new Set(own.map(({ workload }) => `${workload?.record.node}/${workload?.record.disk?.id}`));
  if (disks.size > 1)
    return refusal(
      'One rebuild takes the OSDs of one disk. "spirula rebuild" with --node or --drifted takes several in turn.',
    );
  if (!node || !host) return refusal(`The Node of osd.${first.id} is gone.`);
  const records = own.flatMap(({ workload }) => workload?.record ?? []);
  const obstacle = rebuildObstacle(settings, host, node.status, records, now);
  return obstacle === undefined ? undefined : refusal(obstacle);
}

/**
 * A rebuild gives up healthy copies by choice. So it begins only when no other drain or rebuild is under way, and Ceph
 * has refilled the last one.
 */
export function waitForQuiet(facts: Facts, draining: AdmittedOperation[]): WaitStep | undefined {
  const { admissions, cluster, forecastResult } = facts;
  const [other] = [...draining, ...admissions.filter(({ rebuild }) => rebuild)];
  if (other)
    return wait(
      'WaitingForTurn',
      'A rebuild runs alone.',
      `It begins after ${other.name}. Nothing has been changed yet.`,
    );
  // The status saves a forecast while it is known that Ceph is busy, and the forecast's own reading is the proof.
  const isClean = cluster?.status.ceph?.pgsClean === true && forecastResult?.clean !== false;
  return isClean
    ? undefined
    : wait('NotClean', 'The rebuild begins once every PG is clean.', 'Nothing has been changed yet.');
}
