import { describeDisk, standingOf } from '@spirula/api';
import { enter, type Held, stalled, type Step, wait } from './facts.ts';

/** From the destroy until the id is back on a new disk. The provisioner does the work, and this follows it. */
export function followSwap(facts: Held): Step {
  const { operation, subject, workload, osd, node } = facts;
  const { phase } = operation.status;
  const { id } = subject;
  if (!workload.readyForSwap) return awaitReturn(facts);

  const { prepare, failures = [] } = node?.status ?? {};
  const failure = failures.findLast(({ osds }) => osds.some(({ keptId }) => keptId === id));
  if (!osd.destroyed && failures.some(({ osds }) => osds.some(({ uuid }) => uuid === osd.uuid))) return freeId(facts);

  const item = prepare?.items.find(
    ({ osds, state }) =>
      ['Pending', 'Writing', 'Prepared'].includes(state) &&
      osds.some(({ keptId, uuid }) => keptId === id && uuid !== subject.uuid),
  );
  if (item) {
    if (phase !== 'Provisioning')
      return enter('Provisioning', `Preparing ${describeDisk(item.disk)} on ${subject.node} as osd.${id}.`);
    return wait('Preparing', standingOf(node?.status ?? {})?.message ?? '', `Then osd.${id} is started.`);
  }
  // A failure is recorded only once its Job has ended, a moment after the item says so.
  if (prepare?.finishedAt === undefined && phase === 'Provisioning')
    return wait('Preparing', 'The prepare Job is ending.', 'Its outcome follows.');
  // Not final, because it also looks like this when the OsdNode was read just before a prepare was recorded.
  if (!osd.destroyed) {
    return stalled(
      'IdTaken',
      `Something else has taken the id of osd.${id}, with the uuid ${osd.uuid}.`,
      'Destroy that OSD, or delete this operation.',
      2000,
    );
  }

  const swap = `Swap ${describeDisk(subject.disk)} on ${subject.node} for a blank disk.`;
  if (phase !== 'ReadyForSwap') return enter('ReadyForSwap', `osd.${id} is destroyed, and its id is kept. ${swap}`);
  if (failure && node?.status.inventory?.some((device) => device.id === failure.disk.id)) {
    const message = `The new disk ${describeDisk(failure.disk)} could not be prepared: ${failure.message}`;
    return stalled('NewDiskFailed', message, `Plug in another disk. osd.${id} keeps its id.`);
  }
  const next = `The new disk is noticed by itself. If it is not, "spirula why ${subject.node}" gives the reason.`;
  return wait('WaitingForDisk', swap, next, 60_000);
}

/** A prepare took the id and then failed. What it made never ran, so destroying it loses nothing. */
function freeId({ operation, subject: { id }, osd, ceph }: Held): Step {
  if (!osd.fresh || osd.up)
    return enter('Failed', `osd.${id} was started by hand from a failed prepare, so it is left alone.`);
  if (osd.in) return { kind: 'mark', state: 'out' };
  if (!ceph.safety?.listed) {
    return wait(
      'NotSafeToDestroy',
      `A failed prepare holds the id of osd.${id}.`,
      'Ceph frees it once all PGs are clean.',
      1000,
    );
  }
  if (operation.status.phase === 'Destroying') return { kind: 'destroy' };
  return enter('Destroying', `Freeing the id of osd.${id} from the failed prepare ${osd.uuid}, which never ran.`);
}

function awaitReturn({ operation, subject, workload: { record, podTrouble }, osd }: Held): Step {
  const { id } = subject;
  if (osd.uuid !== record.uuid)
    return enter('Failed', `The new osd.${id} (uuid ${record.uuid}) was removed from Ceph by something else.`);
  const disk = record.disk ? describeDisk(record.disk) : 'its new disk';
  if (operation.status.phase !== 'Provisioning') return enter('Provisioning', `Starting osd.${id} on ${disk}.`);
  if (!osd.up && podTrouble !== undefined) {
    return stalled(
      'OsdNotStarting',
      `The new osd.${id} does not start: ${podTrouble}`,
      'Fix that, or delete this operation and replace it again.',
    );
  }
  if (!osd.up)
    return wait('OsdStarting', `Waiting for osd.${id} to come up on ${disk}.`, 'Then the operation is complete.');
  if (!osd.in) return { kind: 'mark', state: 'in' };
  return enter(
    'Completed',
    `osd.${id} is up and in on ${disk}, with the uuid ${record.uuid}. Ceph is moving its data back.`,
    {
      osds: [{ ...subject, newUuid: record.uuid, newDisk: record.disk }],
    },
  );
}
