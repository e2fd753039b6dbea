import { randomBytes, randomUUID } from 'node:crypto';
import {
  annotations,
  attemptOf,
  claimRoles,
  ClaimTask,
  deploymentName,
  dispositionOf,
  isRemoved,
  luksKeyField,
  luksKeyName,
  type OsdRecord,
  osdSelector,
  ownLabels,
  reconciling,
  recordOf,
  type ReconcileStatus,
} from '@spirula/api';
import { hostOf } from '@spirula/disks';
import { Claim, BareDeployment, deploymentTrouble, Job, Node, observeJob, Pod, Secret } from '@spirula/kube';
import { actOnOsd, stepsPerPass } from '../deploy.ts';
import { claimPrepareJob } from '../manifests/prepare.ts';
import type { OsdFacts } from '../running.ts';
import { type CephView, type Provisioner, type Scope, viewCeph } from '../scope.ts';
import { putBootstrapKey, putConnection } from '../shared-objects.ts';
import { deciders } from '../deciders.ts';
import { claimSizes, type Member, type MemberFacts, type MemberStep } from './decide.ts';
import { grow } from './growth.ts';
import { rotateLuksKey } from './key-rotation.ts';
import { claimLabels, claimManifest } from './members.ts';

export interface MemberState {
  osd?: OsdFacts;
  reconcileStatus?: ReconcileStatus;
  /** The time until the OSD's LUKS key is next rotated. */
  dueInMs?: number;
}

/** Takes one member of a device set as far as it can go now. */
export async function reconcileMember(context: Provisioner, scope: Scope, member: Member): Promise<MemberState> {
  for (let count = 0; count < stepsPerPass; count++) {
    const seen = await observe(context, scope, member);
    if ('state' in seen) return { reconcileStatus: seen };
    const { facts, view } = seen;
    const step = deciders.member(facts);
    if (step.kind === 'settle') {
      const growing = await grow(context, scope, view, facts);
      const { reconcileStatus: rotating, dueInMs } = await rotateLuksKey(context, scope, facts);
      return {
        osd: facts.osd ?? facts.kept,
        reconcileStatus:
          step.reconcileStatus?.state === 'Stalled'
            ? step.reconcileStatus
            : (growing ?? rotating ?? step.reconcileStatus),
        dueInMs,
      };
    }
    await act(context, scope, view, facts, step);
  }
  throw new Error(`The claim ${member.names.data} does not settle. Something may be undoing Spirula's changes`);
}

async function observe(
  context: Provisioner,
  scope: Scope,
  member: Member,
): Promise<{ facts: MemberFacts; view: CephView } | ReconcileStatus> {
  const { kube } = context;
  const { name, namespace } = scope;
  const data = await kube.get(Claim, namespace, member.names.data);
  if (data && isRemoved(data)) return reconciling('Removed', `${data.metadata.name} was removed.`, 'It is left alone.');
  const [record, attempt] = [data && recordOf(data), data && attemptOf(data)];
  const id = record?.id ?? member.keptId;
  // An OSD keeps the claims that it was made with, whatever the templates say now.
  const names = record?.claims ?? member.names;
  const claims: MemberFacts['claims'] = { data };
  for (const role of claimRoles.slice(1)) {
    if (names[role]) claims[role] = await kube.get(Claim, namespace, names[role]);
  }
  const ranOn = record ? undefined : (member.lost?.boot.hostname ?? attempt?.outcome?.node);
  const { vault, unusableKms } = scope.settings.security;
  const [keySecret, job, node, deployment, pods] = await Promise.all([
    !record && (vault ?? unusableKms) ? kube.get(Secret, namespace, luksKeyName(names.data)) : undefined,
    attempt ? observeJob(kube, namespace, attempt.job) : ({ state: 'Absent' } as const),
    ranOn === undefined ? undefined : kube.get(Node, '', ranOn),
    id === undefined ? undefined : kube.get(BareDeployment, namespace, deploymentName(name, id)),
    record ? kube.list(Pod, namespace, osdSelector(name, record.id)) : [],
  ]);
  const view = await viewCeph(context, scope, record ? [record] : []);
  if ('state' in view) return view;
  const factsOf = (one: OsdRecord | undefined): OsdFacts | undefined =>
    one && {
      record: one,
      deployment,
      ceph: view.map.osds.find((osd) => osd.id === id),
      heldBy: deployment?.metadata.annotations[annotations.heldBy],
      fate: deployment && dispositionOf(deployment),
      podTrouble: deploymentTrouble(deployment, pods),
    };
  const osd = factsOf(record);
  const kept = record ? undefined : factsOf(deployment && recordOf(deployment));
  const host = node && hostOf(node);
  return {
    facts: {
      ...member,
      names,
      now: new Date(),
      scope,
      map: view.map,
      claims,
      attempt,
      job,
      host,
      osd,
      kept,
      hasKeySecret: keySecret !== undefined,
      newUuid: randomUUID,
    },
    view,
  };
}

async function act(
  context: Provisioner,
  scope: Scope,
  view: CephView,
  facts: MemberFacts,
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
