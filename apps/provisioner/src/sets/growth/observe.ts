import { annotations, isPaused, type OsdRecord, osdSelector } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import {
  activeReservations,
  type DisruptionReservation,
  observeEvictions,
  readDisruptions,
} from '@spirula/disruptions';
import { blockerOfStop, unguarded } from '@spirula/disruptions/stopping';
import type { BareDeployment, ConfigMapStore } from '@spirula/kube';
import { preflight } from '@spirula/preflight';
import type { Provisioner } from '../../context.ts';
import { storedTemplate } from '../../update/successor.ts';
import { claimSizes } from '../decide.ts';
import type { MemberObservation } from '../observe.ts';
import type { GrowthFacts, GrowthQuestion } from './decide.ts';

export interface GrowthSubject extends MemberObservation {
  osd: CephOsd;
  record: OsdRecord;
  deployment: BareDeployment;
}

export interface GrowthObservation {
  subject: GrowthSubject;
  facts: GrowthFacts;
  disruptions: ConfigMapStore<DisruptionReservation>;
}

/** Returns the label value that marks the preflight Jobs of an OSD's growth. */
export const purposeOf = ({ id }: CephOsd): string => `growth-${id}`;

export async function load(_: Provisioner, member: MemberObservation): Promise<GrowthSubject | undefined> {
  const { ceph: osd, deployment, record, heldBy } = member.facts.osd ?? {};
  if (heldBy !== undefined || !osd || !deployment || osd.uuid !== record?.uuid) return undefined;
  return isPaused(member.scope.cluster, osd.id) ? undefined : { ...member, osd, record, deployment };
}

export async function observe({ kube }: Provisioner, subject: GrowthSubject): Promise<GrowthObservation> {
  const { scope, view, osd, deployment } = subject;
  const now = claimSizes(subject.facts);
  const atStart = deployment.spec.template.metadata.annotations[annotations.claimSizes] ?? now;
  const sizes = { now: now.split(',').map(Number), atStart: atStart.split(',').map(Number) };
  const disruptions = await readDisruptions(kube, scope.namespace, scope.name);
  const all = [...disruptions.entries.values()];
  const own = all.find(({ uuid }) => uuid === osd.uuid);
  const updatesWeight = scope.settings.storage.allowOsdCrushWeightUpdate;
  return { subject, disruptions, facts: { osd, sizes, own, active: activeReservations(all, view.map), updatesWeight } };
}

export async function answer(
  { kube }: Provisioner,
  { subject: { scope, view, osd, record, deployment }, disruptions }: GrowthObservation,
  question: GrowthQuestion,
): Promise<Partial<GrowthFacts>> {
  const { ceph, map } = view;
  if (question.for === 'weight') return { crushWeight: (await ceph.crushWeight(osd.id)) ?? 0 };
  if (question.for === 'start') {
    const template = await storedTemplate(kube, deployment);
    const successor = { record, template, replaces: osdSelector(scope.name, osd.id) };
    const { waits } = await preflight(kube, scope, purposeOf(osd), [successor]);
    return { start: { blocker: waits.get(osd.id)?.reconcileStatus } };
  }
  const reservations = [...disruptions.entries.values()];
  const evictions = await observeEvictions(kube, scope.namespace, scope.name);
  const { stopAnyway } = scope.settings.policy;
  const blocker =
    unguarded(reservations, evictions, map) ??
    (await blockerOfStop([osd.id], { ceph, map, reservations, leaving: evictions.leaving, stopAnyway }));
  return { stop: { blocker } };
}
