import { annotations, isPaused, type OsdRecord, osdSelector } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import { reconciler } from '@spirula/controller';
import {
  activeReservations,
  type DisruptionReservation,
  observeEvictions,
  readDisruptions,
  reservationsFor,
} from '@spirula/disruptions';
import { blockerOfStop, unguarded } from '@spirula/disruptions/stopping';
import { BareDeployment, type ConfigMapStore } from '@spirula/kube';
import type { CephView } from '@spirula/osd-workloads';
import { preflight, removeTrials } from '@spirula/preflight';
import { parseQuantity } from '@spirula/storage-spec';
import type { Provisioner } from '../../context.ts';
import { deciders } from '../../deciders.ts';
import { storedTemplate } from '../../update/successor.ts';
import { claimSizes, type MemberFacts } from '../decide.ts';
import type { MemberObservation } from '../observe.ts';
import { type GrowthFacts, type GrowthStep, growing } from './decide.ts';

interface Subject extends MemberObservation {
  osd: CephOsd;
  record: OsdRecord;
  deployment: BareDeployment;
}

interface Observation {
  subject: Subject;
  facts: GrowthFacts;
  disruptions: ConfigMapStore<DisruptionReservation>;
}

const purposeOf = ({ id }: CephOsd): string => `growth-${id}`;

/** Takes the next step towards using a claim that has grown, and notes in the member's state what it waits for. */
export const reconcileGrowth = reconciler<
  { context: Provisioner; subject: Subject; observation: Observation; step: GrowthStep },
  MemberObservation
>({
  async load(_, member) {
    const { ceph: osd, deployment, record, heldBy } = member.facts.osd ?? {};
    if (heldBy !== undefined || !osd || !deployment || osd.uuid !== record?.uuid) return undefined;
    return isPaused(member.scope.cluster, osd.id) ? undefined : { ...member, osd, record, deployment };
  },
  async observe({ kube }, subject) {
    const { scope, view, osd, deployment } = subject;
    const now = claimSizes(subject.facts);
    const atStart = deployment.spec.template.metadata.annotations[annotations.claimSizes] ?? now;
    const sizes = { now: now.split(',').map(Number), atStart: atStart.split(',').map(Number) };
    const disruptions = await readDisruptions(kube, scope.namespace, scope.name);
    const all = [...disruptions.entries.values()];
    const own = all.find(({ uuid }) => uuid === osd.uuid);
    return { subject, disruptions, facts: { osd, sizes, own, active: activeReservations(all, view.map) } };
  },
  decide: deciders.growth,
  async answer({ kube }, { subject: { scope, view, osd, record, deployment }, disruptions }, question) {
    if (question.for === 'start') {
      const successor = {
        record,
        template: await storedTemplate(kube, deployment),
        replaces: osdSelector(scope.name, osd.id),
      };
      const { waits } = await preflight(kube, scope, purposeOf(osd), [successor]);
      return { start: { blocker: waits.get(osd.id)?.reconcileStatus } };
    }
    const { ceph, map } = view;
    const reservations = [...disruptions.entries.values()];
    const evictions = await observeEvictions(kube, scope.namespace, scope.name);
    const { stopAnyway } = scope.settings.policy;
    const blocker =
      unguarded(reservations, evictions, map) ??
      (await blockerOfStop([osd.id], { ceph, map, reservations, leaving: evictions.leaving, stopAnyway }));
    return { stop: { blocker } };
  },
  // Every step ends the pass, because the next one needs the member's facts read again.
  async act({ kube }, { subject: { scope, view, facts, state, osd, deployment }, disruptions }, step) {
    switch (step.kind) {
      case 'done':
        if (!step.reserved && scope.settings.storage.allowOsdCrushWeightUpdate && osd.up)
          await raiseWeight(view, osd.id, facts);
        return 'done';
      case 'wait':
        state.growing = step.reconcileStatus;
        return 'done';
      case 'reserve':
        await disruptions.write(reservationsFor([osd], 'ClaimGrowth'));
        break;
      case 'release':
        await disruptions.write({ [osd.uuid]: null });
        break;
      case 'restart':
        await kube.patch(BareDeployment, deployment, {
          spec: { template: { metadata: { annotations: { [annotations.claimSizes]: claimSizes(facts) } } } },
        });
        await removeTrials(kube, scope.namespace, scope.name, purposeOf(osd));
    }
    state.growing = growing(osd.id);
    return 'done';
  },
});

/**
 * Updates the CRUSH weight to the claim's size as Rook does: only upwards, and only by more than 1%. A weight of zero
 * means that someone is draining the OSD, and is left alone.
 */
async function raiseWeight({ ceph }: Pick<CephView, 'ceph'>, id: number, { claims }: MemberFacts): Promise<void> {
  const size = (parseQuantity(claims.data?.status.capacity.storage ?? '') ?? 0) / 2 ** 40;
  const weight = await ceph.crushWeight(id);
  if (weight && size > weight * 1.01) await ceph.setCrushWeight(id, size);
}
