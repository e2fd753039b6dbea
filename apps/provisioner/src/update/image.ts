import { apps, digestOf, jobName, ownLabels, stalled, type Standing, type UpdateStatus } from '@spirula/api';
import { parseVersion } from '@spirula/ceph';
import { pinsOldCipher } from '@spirula/disks';
import { Job, type Kube, observeJob } from '@spirula/kube';
import { errandStanding } from '../errands.ts';
import { imageCheckJob } from '../manifests/errands.ts';
import type { CephView, Provisioner, Scope } from '../scope.ts';
import { judgeUpgrade } from './upgrade.ts';

export interface ImageVerdict {
  checked: UpdateStatus['checked'];
  /** Why no OSD may be given the wanted image yet. */
  objection?: Standing;
}

/** A tag says nothing for sure, so a Job asks the image itself which Ceph it holds. `changing` means that some OSD has another. */
export async function judgeImage(
  { kube, boots }: Provisioner,
  scope: Scope,
  { ceph, map }: CephView,
  { ids, changing }: { ids: number[]; changing: boolean },
): Promise<ImageVerdict> {
  const { wantedImage: image, rook, settings } = scope;
  const { checked } = scope.cluster.status.update ?? {};
  const unknown = changing && image !== undefined && checked?.image !== image;
  const name = unknown ? jobName('check', scope.name, digestOf(image)) : undefined;
  await removeChecks(kube, scope, name);
  if (!changing || image === undefined) return { checked };

  if (name !== undefined) {
    const run = await observeJob(kube, scope.namespace, name);
    if (run.state === 'Absent') await kube.ensure(Job, imageCheckJob(scope, name, image));
    const standing = errandStanding(name, run, 'ImageCheck', `reading the Ceph version of ${image}`);
    const version = run.state === 'Ended' && run.succeeded ? (parseVersion(run.message)?.join('.') ?? '') : undefined;
    return { checked: version === undefined ? checked : { image, version }, objection: standing };
  }
  const target = parseVersion(checked?.version ?? '');
  if (!target)
    return { checked, objection: stalled('ImageCheckFailed', `${image} names no Ceph version.`, 'Use a Ceph image.') };
  const own = new Set(ids);
  const booted = await boots.of(
    ceph,
    map.osds.filter(({ id, fresh }) => own.has(id) && !fresh),
  );
  const objection = judgeUpgrade({
    image,
    target,
    osds: booted.flatMap(({ version }) => (version ? [version] : [])),
    ...(await ceph.controlVersions()),
    requiredRelease: map.requiredRelease,
    allowUnsupported: settings.policy.allowUnsupported,
    cipherUnpinned: rook !== undefined && !pinsOldCipher(rook.spec),
  });
  return { checked, objection };
}

async function removeChecks(kube: Kube, { name, namespace }: Scope, but: string | undefined): Promise<void> {
  for (const job of await kube.list(Job, namespace, ownLabels(name, apps.imageCheck))) {
    if (job.metadata.name !== but) await kube.remove(Job, job, 'Background');
  }
}
