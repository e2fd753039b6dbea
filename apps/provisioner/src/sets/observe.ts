import { randomUUID } from 'node:crypto';
import {
  annotations,
  attemptOf,
  claimRoles,
  deploymentName,
  dispositionOf,
  isRemoved,
  luksKeyName,
  type OsdRecord,
  osdSelector,
  type ReconcileStatus,
  reconciling,
  recordOf,
} from '@spirula/api';
import { hostOf } from '@spirula/disks';
import { BareDeployment, Claim, deploymentTrouble, Node, observeJob, Pod, Secret } from '@spirula/kube';
import { type CephView, type Scope, viewCeph } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import type { OsdFacts } from '../running.ts';
import type { Member, MemberFacts } from './decide.ts';

/** What a member's controllers have found, from which the status of its device set is made. */
export interface MemberState {
  osd?: OsdFacts;
  reconcileStatus?: ReconcileStatus;
  growing?: ReconcileStatus;
  rotating?: ReconcileStatus;
  /** The time until the OSD's LUKS key is next rotated. */
  dueInMs?: number;
}

export interface MemberSubject {
  scope: Scope;
  member: Member;
  state: MemberState;
}

export interface MemberObservation extends MemberSubject {
  facts: MemberFacts;
  view: CephView;
}

export async function observe(
  context: Provisioner,
  subject: MemberSubject,
): Promise<MemberObservation | ReconcileStatus> {
  const { scope, member } = subject;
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
    ...subject,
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
