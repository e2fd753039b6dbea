import { randomBytes } from 'node:crypto';
import { annotations, digestOf, luksRotationFields, luksRotationName, ownLabels } from '@spirula/api';
import { requireUnchanged } from '@spirula/controller';
import { Claim, Job, removable, Secret } from '@spirula/kube';
import { keyRotationJob, putLuksKey } from '@spirula/osd-workloads';
import type { Provisioner } from '../../context.ts';
import { recordEvent } from '../../events.ts';
import { rotating, type RotationStep } from './decide.ts';
import { presentKey, type RotationObservation } from './observe.ts';

/** Every step ends the pass, because the next one needs the member's claim read again. */
export async function act(
  context: Provisioner,
  { subject, facts, rotation, newKey, job }: RotationObservation,
  step: Exclude<RotationStep, { kind: 'ask' }>,
): Promise<'done'> {
  const { kube } = context;
  const { scope, state, claim } = subject;
  const { record } = subject.osd;
  switch (step.kind) {
    case 'done':
      state.dueInMs = Math.max(0, facts.dueInMs ?? 0) || undefined;
      return 'done';
    case 'wait':
      state.rotating = step.reconcileStatus;
      return 'done';
    case 'storeKeys': {
      const key = await presentKey(context, subject);
      if (key === undefined) break;
      const stringData = {
        [luksRotationFields.old]: key,
        [luksRotationFields.new]: randomBytes(128).toString('base64'),
      };
      const name = luksRotationName(claim.metadata.name);
      const metadata = { name, namespace: scope.namespace, labels: ownLabels(scope.name) };
      await (rotation ? kube.patch(Secret, rotation, { stringData }) : kube.create(Secret, { metadata, stringData }));
      break;
    }
    case 'createJob':
      await kube.ensure(
        Job,
        keyRotationJob(scope, job, record, facts.progress?.node ?? '', newKey && digestOf(newKey)),
      );
      break;
    case 'replaceSecret':
    case 'restoreSecret': {
      // This check fails if another worker has gone on to a later rotation.
      if (rotation) await requireUnchanged(kube, Secret, rotation);
      const field = step.kind === 'replaceSecret' ? luksRotationFields.new : luksRotationFields.old;
      await putLuksKey(kube, scope, claim.metadata.name, rotation?.data[field] ?? '');
      break;
    }
    case 'finish': {
      const ended = facts.progress && removable(facts.progress.job);
      if (ended) await kube.remove(Job, ended, 'Background');
      const rotatedAt = { [annotations.keyRotatedAt]: subject.facts.now.toISOString() };
      await kube.patch(Claim, claim, { metadata: { annotations: rotatedAt } });
      if (rotation) await kube.patch(Secret, rotation, { data: { [luksRotationFields.old]: null } });
      const event = { reason: 'KeyRotated', message: `Rotated the LUKS key of osd.${record.id}.` };
      await recordEvent(context, scope, { subject: 'osd', osd: record.id, uuid: record.uuid, ...event });
    }
  }
  state.rotating = rotating(record.id);
  return 'done';
}
