import { randomBytes } from 'node:crypto';
import { annotations, ClaimTask, luksKeyField, luksKeyName, ownLabels } from '@spirula/api';
import { Claim, Job, Secret } from '@spirula/kube';
import { claimLabels, claimPrepareJob, putBootstrapKey, putConnection } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { actOnOsd } from '../deploy.ts';
import { claimSizes, type MemberStep } from './decide.ts';
import { claimManifest } from './members.ts';
import type { MemberObservation } from './observe.ts';

export async function act(
  context: Provisioner,
  { scope, view, facts }: MemberObservation,
  step: Exclude<MemberStep, { kind: 'settle' }>,
): Promise<void> {
  const { kube } = context;
  const annotate = async (claim: Claim, key: string, value: object): Promise<void> => {
    await kube.patch(Claim, claim, {
      metadata: { labels: claimLabels(scope.name, facts, 'data'), annotations: { [key]: JSON.stringify(value) } },
    });
  };
  switch (step.kind) {
    case 'deploy':
    case 'scale':
      return actOnOsd(context, scope, view, step, claimSizes(facts));
    case 'createClaim':
      return kube.ensure(Claim, claimManifest(scope, facts, step.set, step.role));
    case 'expand':
      await kube.patch(Claim, step.claim, { spec: { resources: { requests: { storage: step.storage } } } });
      return;
    case 'note':
      return annotate(step.claim, annotations.prepare, step.attempt);
    case 'record':
      return annotate(step.claim, annotations.osd, step.record);
    case 'createJob': {
      const { attempt, set } = step;
      if (attempt.encrypted && attempt.vaultKey === undefined) {
        // An attempt never replaces an existing LUKS Secret. The Secret has no owner reference, because the data is
        // lost without it.
        const metadata = {
          name: luksKeyName(facts.names.data),
          namespace: scope.namespace,
          labels: ownLabels(scope.name),
        };
        await kube.ensure(Secret, {
          metadata,
          immutable: true,
          stringData: { [luksKeyField]: randomBytes(128).toString('base64') },
        });
      }
      await Promise.all([putConnection(kube, scope, view), putBootstrapKey(kube, scope, view)]);
      return kube.ensure(Job, claimPrepareJob(scope, attempt.job, set, facts.names, ClaimTask.parse(attempt)));
    }
    case 'deleteJob':
      return facts.job.job ? kube.remove(Job, facts.job.job, 'Background') : undefined;
    case 'purgeNew':
      return view.ceph.purgeNew(step.id);
  }
}
