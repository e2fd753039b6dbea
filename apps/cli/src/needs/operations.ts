import { describeTarget, osdIdsOf, osdNames, type OsdOperation, reconcileStatusOf, serviceFor } from '@spirula/api';
import { nameDisk, presentDevice, swapAdvice, swappedDisk } from '@spirula/disks';
import type { Need, Situation } from './situation.ts';

/** A service that works answers a new operation within a second. */
const unseenAfterMs = 30_000;

/** Returns what a person has to do for one running operation. */
export function needsOfOperation(situation: Situation, operation: OsdOperation): Need[] {
  const { metadata, spec, status } = operation;
  const { name, namespace } = metadata;
  const { state, message = '', next = '' } = reconcileStatusOf(status) ?? {};
  const osds = osdIdsOf(operation);
  const about = { osds, operation: name, since: status.waiting?.since };
  const what = `${spec.action.toLowerCase()} ${describeTarget(spec.target)}`;

  if (status.observedGeneration === undefined && situation.now - Date.parse(metadata.creationTimestamp) > unseenAfterMs)
    return [
      {
        ...about,
        kind: 'Outage',
        title: `Nothing has taken up ${name}`,
        message: `The ${serviceFor(spec)} has not answered the request to ${what}.`,
        next: 'Check that it, the watcher and NATS are running.',
      },
    ];
  if (spec.proposed && !spec.approved && !status.osds) {
    const causes = (situation.cluster.status.troubles ?? []).filter(({ osd }) => osds.includes(osd));
    return [
      {
        ...about,
        kind: 'Approval',
        title: `Proposed: ${what}`,
        message: [...causes.slice(0, 4).map((trouble) => trouble.message), message].join(' '),
        next: `To approve it, run "spirula approve ${name} -n ${namespace} --cluster ${spec.cluster}".`,
      },
    ];
  }
  if (spec.paused)
    return [
      {
        ...about,
        kind: 'Paused',
        title: `${name} is paused`,
        message: `It is to ${what}.`,
        next: `Run "spirula resume ${name}".`,
      },
    ];
  if (state === 'Stalled') return [{ ...about, kind: 'Stalled', title: `${name} has stalled`, message, next }];
  if (status.waiting?.reason === 'WaitingForSuccessor' && /^(Plug|Add|That disk) /.test(next))
    return [{ ...about, kind: 'InsertDisk', title: `${name} waits for its new disk`, message, next }];
  return status.phase === 'ReadyForSwap' ? swapsOf(situation, operation) : [];
}

/** Returns one need for each old disk of a replacement. Only a disk that is certainly the old one is named for pulling. */
function swapsOf({ swapNodes }: Situation, { metadata, status: { osds = [], waiting } }: OsdOperation): Need[] {
  const destroyed = osds.map(({ uuid }) => uuid);
  const waitingForDisk = osds.filter((osd) => osd.fate !== 'Rebuild' && osd.newUuid === undefined);
  return [...Map.groupBy(waitingForDisk, (osd) => `${osd.node}/${swappedDisk(osd)?.id}`).values()].flatMap(
    (own): Need[] => {
      const [node, disk] = [own[0]?.node, own[0] && swappedDisk(own[0])];
      // A device set gets its new volume without a person.
      if (node === undefined || !disk) return [];
      const { status = {} } = swapNodes.find(({ spec }) => spec.node === node) ?? {};
      const { state, message: next } = swapAdvice(node, status, disk, destroyed);
      const ids = own.map(({ id }) => id);
      const about = { osds: ids, node, operation: metadata.name, since: waiting?.since, next };
      if (state === 'InUse') return [];
      if (state === 'Pull')
        return [
          {
            ...about,
            kind: 'PullDisk',
            title: `Pull ${nameDisk(status, presentDevice(status, disk) ?? disk)} from ${node}`,
            message: `It held ${osdNames(ids)}.`,
          },
        ];
      return [
        {
          ...about,
          kind: 'InsertDisk',
          title: `${node} needs a blank disk`,
          message: `The replacement of ${osdNames(ids)} waits for it.`,
        },
      ];
    },
  );
}

/** An operation that has failed is listed for a day, so that one which nobody was watching does not pass unnoticed. */
export function failuresAmong({ operations, now }: Situation): Need[] {
  return operations.flatMap((operation): Need[] => {
    const {
      metadata: { name, namespace },
      status,
    } = operation;
    const { at: since = '', message = '' } = status.steps?.at(-1) ?? {};
    if (status.phase !== 'Failed' || !(now - Date.parse(since) < 86_400_000)) return [];
    const next = `Ask for it again if it is still wanted. To take it off this list, run "kubectl delete osdoperation ${name} -n ${namespace}".`;
    return [
      { kind: 'Failed', title: `${name} has failed`, message, next, osds: osdIdsOf(operation), operation: name, since },
    ];
  });
}
