import { randomBytes } from 'node:crypto';
import {
  annotations,
  digestOf,
  isPaused,
  jobName,
  luksKeyField,
  luksKeyName,
  luksRotationFields,
  luksRotationName,
  OsdCluster,
  osdSelector,
  ownLabels,
  reconciling,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import { Claim, Job, type JobRun, observeJob, Pod, removable, Secret } from '@spirula/kube';
import { announce, requireUnchanged } from '@spirula/service';
import { nextRotation } from '@spirula/storage-spec';
import { keyRotationJob } from '../manifests/key-rotation.ts';
import type { Provisioner, Scope } from '../scope.ts';
import { putLuksKey } from '../shared-objects.ts';
import type { MemberFacts } from './decide.ts';

// The LUKS key of an OSD's claims is rotated by a Job, while the OSD runs. For a key in Vault the Job does the whole
// rotation. For a key in a Secret, the provisioner first stores the old and the new key together, and replaces the
// claim's Secret after the Job. Whichever process dies in between, a stored key opens every claim.

export interface RotationFacts {
  osd: number;
  /** Whether the schedule has come round since the last rotation, and no operation holds the OSD. */
  due: boolean;
  inVault: boolean;
  /**
   * How far the rotation of the Secrets has got. `Stored` means that the rotation Secret holds both keys, and
   * `Replaced` that the claim's Secret has the new key. The state is `Deleted` after the claim's Secret has been
   * deleted and before it is created again.
   */
  secrets: 'Idle' | 'Stored' | 'Deleted' | 'Replaced' | 'Missing';
  job: JobRun;
  /** Whether the OSD is up, so that a Job on its node can reach its claims. */
  isUp: boolean;
}

export type RotationStep =
  | { kind: 'storeKeys' | 'createJob' | 'replaceSecret' | 'restoreSecret' | 'finish' | 'done' }
  | { kind: 'wait'; reconcileStatus: ReconcileStatus };

export function decideRotation({ osd, due, inVault, secrets, job, isUp }: RotationFacts): RotationStep {
  const what = `The LUKS key of osd.${osd}`;
  if (secrets === 'Replaced') return { kind: 'finish' };
  if (job.state === 'Ended' && job.succeeded && (inVault || secrets === 'Stored' || secrets === 'Deleted'))
    return { kind: inVault ? 'finish' : 'replaceSecret' };
  // No pod can start without the claim's Secret, and there is no longer any proof that the Job succeeded. So the Secret
  // is restored with the old key, and the Job runs again.
  if (secrets === 'Deleted') return { kind: 'restoreSecret' };
  const trouble =
    job.state === 'Ended' ? job.message || 'it gave no reason' : job.state === 'Active' ? job.trouble : undefined;
  if (trouble !== undefined) {
    const next = 'Fix that. It is tried again each minute, and the OSD keeps a key that works.';
    return {
      kind: 'wait',
      reconcileStatus: stalled('KeyRotationFailed', `${what} is not rotated: ${trouble.trim()}`, next),
    };
  }
  if (job.state === 'Active')
    return {
      kind: 'wait',
      reconcileStatus: reconciling('RotatingKey', `${what} is being rotated.`, 'It takes seconds.'),
    };
  if (!isUp || !(due || secrets === 'Stored')) return { kind: 'done' };
  if (secrets === 'Missing')
    return {
      kind: 'wait',
      reconcileStatus: stalled('KeyRotationFailed', `${what} is gone from its Secret.`, 'Restore it.'),
    };
  return { kind: inVault || secrets === 'Stored' ? 'createJob' : 'storeKeys' };
}

/** Takes the next step of a rotation. Returns what the rotation waits for, or else the time until the next rotation. */
export async function rotateLuksKey(
  context: Provisioner,
  scope: Scope,
  { osd, claims: { data: claim }, now }: MemberFacts,
): Promise<{ reconcileStatus?: ReconcileStatus; dueInMs?: number }> {
  const { kube } = context;
  const { name, namespace, settings, cluster } = scope;
  // An OSD that has a disposition is being replaced or removed, and a Job's pod would block the deletion of its claims.
  if (!osd?.record.encrypted || !claim || osd.fate !== undefined || isPaused(cluster, osd.record.id)) return {};
  const { record } = osd;
  const { name: claimName, creationTimestamp, annotations: notes } = claim.metadata;
  const inVault = record.vaultKey !== undefined;
  const last = notes[annotations.keyRotatedAt] ?? creationTimestamp;
  const { keyRotation: schedule } = settings.security;
  const next = schedule === undefined ? undefined : nextRotation(schedule, new Date(last));
  const dueInMs = next && next.getTime() - now.getTime();
  const due = dueInMs !== undefined && dueInMs <= 0 && osd.heldBy === undefined;
  const rotation = inVault ? undefined : await kube.get(Secret, namespace, luksRotationName(claimName));
  const newKey =
    rotation?.data[luksRotationFields.old] === undefined ? undefined : rotation.data[luksRotationFields.new];
  if (!due && newKey === undefined) return { dueInMs: dueInMs !== undefined && dueInMs > 0 ? dueInMs : undefined };

  const key = inVault ? undefined : (await kube.get(Secret, namespace, luksKeyName(claimName)))?.data[luksKeyField];
  const underWay = key === undefined ? 'Deleted' : key === newKey ? 'Replaced' : 'Stored';
  const secrets = newKey !== undefined ? underWay : inVault || key ? 'Idle' : 'Missing';
  const job = jobName('rotate', `osd-${record.id}`, digestOf(`${record.uuid} ${newKey ?? last}`));
  const [run, pods] = await Promise.all([
    observeJob(kube, namespace, job),
    kube.list(Pod, namespace, osdSelector(name, record.id)),
  ]);
  const node = pods[0]?.spec.nodeName;
  const isUp = osd.ceph?.uuid === record.uuid && osd.ceph.up && node !== undefined;
  const step = decideRotation({ osd: record.id, due, inVault, secrets, job: run, isUp });
  switch (step.kind) {
    case 'done':
      return {};
    case 'wait':
      return { reconcileStatus: step.reconcileStatus };
    case 'storeKeys': {
      const stringData = {
        [luksRotationFields.old]: key,
        [luksRotationFields.new]: randomBytes(128).toString('base64'),
      };
      const metadata = { name: luksRotationName(claimName), namespace, labels: ownLabels(name) };
      await (rotation ? kube.patch(Secret, rotation, { stringData }) : kube.create(Secret, { metadata, stringData }));
      break;
    }
    case 'createJob':
      await kube.ensure(Job, keyRotationJob(scope, job, record, node ?? '', newKey && digestOf(newKey)));
      break;
    case 'replaceSecret':
    case 'restoreSecret': {
      // This check fails if another worker has gone on to a later rotation.
      if (rotation) await requireUnchanged(kube, Secret, rotation);
      const field = step.kind === 'replaceSecret' ? luksRotationFields.new : luksRotationFields.old;
      await putLuksKey(kube, scope, claimName, rotation?.data[field] ?? '');
      break;
    }
    case 'finish': {
      const ended = removable(run);
      if (ended) await kube.remove(Job, ended, 'Background');
      await kube.patch(Claim, claim, { metadata: { annotations: { [annotations.keyRotatedAt]: now.toISOString() } } });
      if (rotation) await kube.patch(Secret, rotation, { data: { [luksRotationFields.old]: null } });
      const event = { reason: 'KeyRotated', message: `Rotated the LUKS key of osd.${record.id}.`, osd: record.id };
      await announce(context, {
        on: [OsdCluster, cluster],
        subject: 'osd',
        cluster: name,
        uuid: record.uuid,
        ...event,
      });
    }
  }
  return {
    reconcileStatus: reconciling(
      'RotatingKey',
      `The LUKS key of osd.${record.id} is being rotated.`,
      'It takes seconds.',
    ),
  };
}
