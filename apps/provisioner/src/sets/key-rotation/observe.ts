import {
  annotations,
  digestOf,
  isPaused,
  jobName,
  luksKeyField,
  luksKeyName,
  luksRotationFields,
  luksRotationName,
  osdSelector,
} from '@spirula/api';
import { type Claim, observeJob, Pod, Secret } from '@spirula/kube';
import { nextRotation } from '@spirula/storage-spec';
import type { Provisioner } from '../../context.ts';
import type { OsdFacts } from '../../running.ts';
import type { MemberObservation } from '../observe.ts';
import type { RotationFacts } from './decide.ts';

export interface RotationSubject extends MemberObservation {
  osd: OsdFacts;
  claim: Claim;
}

/** The keys are here and not among the facts, because those go to the audit trail and to a shadow. */
export interface RotationObservation {
  subject: RotationSubject;
  facts: RotationFacts;
  /** The Secret that holds both keys during a rotation. */
  rotation?: Secret;
  newKey?: string;
  job: string;
}

export async function load(_: Provisioner, member: MemberObservation): Promise<RotationSubject | undefined> {
  const { osd, claims } = member.facts;
  return osd?.record.encrypted && claims.data ? { ...member, osd, claim: claims.data } : undefined;
}

export async function observe({ kube }: Provisioner, subject: RotationSubject): Promise<RotationObservation> {
  const { scope, osd, claim } = subject;
  const { id, uuid, vaultKey } = osd.record;
  const inVault = vaultKey !== undefined;
  const last = claim.metadata.annotations[annotations.keyRotatedAt] ?? claim.metadata.creationTimestamp;
  const { keyRotation: schedule } = scope.settings.security;
  const next = schedule === undefined ? undefined : nextRotation(schedule, new Date(last));
  const rotation = inVault ? undefined : await kube.get(Secret, scope.namespace, luksRotationName(claim.metadata.name));
  const newKey = rotation?.data[luksRotationFields.old] && rotation.data[luksRotationFields.new];
  const facts = {
    osd: id,
    dueInMs: next && next.getTime() - subject.facts.now.getTime(),
    isHeld: osd.heldBy !== undefined,
    isLeftAlone: osd.fate !== undefined || isPaused(scope.cluster, id),
    inVault,
    hasBegun: newKey !== undefined,
  };
  return {
    subject,
    facts,
    rotation,
    newKey,
    job: jobName('rotate', `osd-${id}`, digestOf(`${uuid} ${newKey ?? last}`)),
  };
}

export async function presentKey(
  { kube }: Provisioner,
  { scope, claim }: RotationSubject,
): Promise<string | undefined> {
  return (await kube.get(Secret, scope.namespace, luksKeyName(claim.metadata.name)))?.data[luksKeyField];
}

export async function answer(
  context: Provisioner,
  { subject, facts: { inVault }, newKey, job }: RotationObservation,
): Promise<Partial<RotationFacts>> {
  const { scope, osd } = subject;
  const key = inVault ? undefined : await presentKey(context, subject);
  const underWay = key === undefined ? 'Deleted' : key === newKey ? 'Replaced' : 'Stored';
  const secrets = newKey !== undefined ? underWay : inVault || key ? 'Idle' : 'Missing';
  const [run, pods] = await Promise.all([
    observeJob(context.kube, scope.namespace, job),
    context.kube.list(Pod, scope.namespace, osdSelector(scope.name, osd.record.id)),
  ]);
  const isUp = osd.ceph?.uuid === osd.record.uuid && osd.ceph.up;
  return { progress: { secrets, job: run, node: isUp ? pods[0]?.spec.nodeName : undefined } };
}
