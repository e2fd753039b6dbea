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
  type ReconcileStatus,
  reconciling,
} from '@spirula/api';
import { announce, requireUnchanged } from '@spirula/controller';
import { Claim, Job, observeJob, Pod, removable, Secret } from '@spirula/kube';
import { keyRotationJob, putLuksKey, type Scope } from '@spirula/osd-workloads';
import { nextRotation } from '@spirula/storage-spec';
import type { Provisioner } from '../../context.ts';
import { deciders } from '../../deciders.ts';
import type { MemberFacts } from '../decide.ts';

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
  const step = deciders.rotation({ osd: record.id, due, inVault, secrets, job: run, isUp });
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
