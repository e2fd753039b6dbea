import { isPaused, operationFinalizer, replaceRefusal, type Subject } from '@spirula/api';
import { enter, type Facts, stalled, type Step, wait } from './facts.ts';

const refuse = (reason: string, message: string): Step => ({ kind: 'enter', phase: 'Refused', reason, message });

export const paused = (id: number): Step =>
  wait(
    'Paused',
    `Automation is paused for osd.${id}.`,
    'Run "spirula resume", with the OSD if it was paused alone.',
    60_000,
  );

export const unreachable = (cause: string): Step =>
  stalled('CephUnreachable', cause, 'Nothing is done until Ceph answers. It is asked again every few seconds.', 3000);

/** Checks a new request and takes hold of its OSD. Nothing in Ceph has changed until this enters Draining. */
export function admit({ operation, cluster, workload, node, ceph }: Facts): Step {
  const { metadata, spec } = operation;
  const [id = 0, ...others] = new Set(spec.target.osds);
  if (!cluster) return refuse('UnknownCluster', `There is no OsdCluster ${spec.cluster} in ${metadata.namespace}.`);
  if (others.length > 0) return refuse('TooManyOsds', 'Replace takes one OSD. Create an OsdOperation for each.');
  if ('unreachable' in ceph) return unreachable(ceph.unreachable);

  const { osd } = ceph;
  if (!osd) return refuse('UnknownOsd', `Ceph has no osd.${id}. "spirula disks" lists the OSDs.`);
  if (!workload || (workload.record.uuid !== osd.uuid && !osd.destroyed && !workload.readyForSwap)) {
    return refuse(
      'NotOwned',
      `osd.${id} is not run by the OsdCluster ${spec.cluster}. Replace it with the tool that runs it.`,
    );
  }
  const { record, holder } = workload;
  const refusal = replaceRefusal(spec.target, record, node?.status.osds ?? []);
  if (refusal) return refuse(refusal.reason, refusal.message);
  if (holder?.running && holder.name !== metadata.name) {
    return refuse('AlreadyHeld', `The operation ${holder.name} already holds osd.${id}. Let it finish, or cancel it.`);
  }
  if (!node?.status.osds?.some(({ uuid }) => uuid === record.uuid) || !record.disk) {
    return wait('NodeUnknown', `No OsdNode lists osd.${id} yet.`, 'The provisioner adds it.');
  }
  if (isPaused(cluster, id)) return paused(id);
  if (!metadata.finalizers.includes(operationFinalizer)) return { kind: 'addFinalizer' };
  if (holder?.name !== metadata.name) return { kind: 'hold' };

  const subject: Subject = {
    id,
    uuid: record.uuid,
    node: node.spec.node,
    disk: record.disk,
    encrypted: record.encrypted,
    before: { up: osd.up, in: osd.in, replicas: workload.replicas },
  };
  return enter('Draining', `Moving the data off osd.${id} (uuid ${record.uuid}).`, { osds: [subject] });
}
