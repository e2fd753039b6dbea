import {
  apps,
  digestOf,
  jobName,
  labels,
  ownLabels,
  stalled,
  type ReconcileStatus,
  type UpdateStatus,
} from '@spirula/api';
import { judgeUpgrade, parseVersion } from '@spirula/ceph';
import type { BootCache } from '@spirula/ceph-access';
import { Job, jobRunOf, type Kube, podsOfJob } from '@spirula/kube';
import { agentJobStatus, type CephView, imageCheckJob, type Scope } from '@spirula/osd-workloads';
import { pinsOldCipher } from '@spirula/storage-spec';

export interface ImageVerdict {
  checked: UpdateStatus['checked'];
  /** The reason why no OSD may be given the wanted image yet, if there is one. */
  blocker?: ReconcileStatus;
}

/**
 * Decides whether the OSDs may move to the wanted image. A tag proves nothing, so a Job reads the Ceph version from the
 * image itself. `changing` means that some OSD has another image.
 */
export async function judgeImage(
  { kube, boots }: { kube: Kube; boots: BootCache },
  scope: Scope,
  { ceph, map }: CephView,
  { ids, changing }: { ids: number[]; changing: boolean },
): Promise<ImageVerdict> {
  const { wantedImage: image, rook, settings } = scope;
  const { checked } = scope.cluster.status.update ?? {};
  const unknown = changing && image !== undefined && checked?.image !== image;
  const reading = unknown ? await readVersion(kube, scope, image) : undefined;
  await removeChecks(kube, scope, reading?.jobs ?? []);
  if (!changing || image === undefined) return { checked };
  if (reading) {
    const { version, reconcileStatus } = reading;
    return { checked: version === undefined ? checked : { image, version }, blocker: reconcileStatus };
  }
  const target = parseVersion(checked?.version ?? '');
  if (!target)
    return { checked, blocker: stalled('ImageCheckFailed', `${image} names no Ceph version.`, 'Use a Ceph image.') };
  const own = new Set(ids);
  const booted = await boots.of(
    ceph,
    map.osds.filter(({ id, fresh }) => own.has(id) && !fresh),
  );
  const blocker = judgeUpgrade({
    image,
    target,
    osds: booted.flatMap(({ version }) => (version ? [version] : [])),
    ...(await ceph.controlVersions()),
    requiredRelease: map.requiredRelease,
    allowUnsupported: settings.policy.allowUnsupported,
    cipherUnpinned: rook !== undefined && !pinsOldCipher(rook.spec),
  });
  return { checked, blocker };
}

/** The image is tried on up to this many nodes, so that a node that cannot pull or run it does not block the update. */
const mostTries = 3;

interface Reading {
  jobs: string[];
  reconcileStatus?: ReconcileStatus;
  version?: string;
}

async function readVersion(kube: Kube, scope: Scope, image: string): Promise<Reading> {
  const reading: Reading = { jobs: [] };
  const failedOn: string[] = [];
  while (failedOn.length < mostTries) {
    const name = jobName('check', scope.name, digestOf([image, ...failedOn].join(' ')));
    const job = await kube.get(Job, scope.namespace, name);
    const pods = await podsOfJob(kube, scope.namespace, name);
    const run = jobRunOf(job, pods);
    if (run.state === 'Absent') await kube.ensure(Job, imageCheckJob(scope, name, image, failedOn));
    const reconcileStatus = agentJobStatus(name, run, 'ImageCheck', `reading the Ceph version of ${image}`);
    reading.jobs.push(name);
    reading.reconcileStatus ??= reconcileStatus;
    if (run.state === 'Ended' && run.succeeded) reading.version = parseVersion(run.message)?.join('.') ?? '';
    const node = pods[0]?.spec.nodeName;
    if (reconcileStatus.state !== 'Stalled' || node === undefined) break;
    failedOn.push(node);
  }
  return reading;
}

async function removeChecks(kube: Kube, { name, namespace }: Scope, but: string[]): Promise<void> {
  for (const job of await kube.list(Job, namespace, ownLabels(name, apps.imageCheck))) {
    if (!but.includes(job.metadata.name) && !(labels.checkFor in job.metadata.labels))
      await kube.remove(Job, job, 'Background');
  }
}
