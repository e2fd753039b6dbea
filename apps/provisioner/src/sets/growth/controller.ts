import { annotations } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import { reservationsFor } from '@spirula/disruptions';
import { BareDeployment } from '@spirula/kube';
import { removeTrials } from '@spirula/preflight';
import type { Provisioner } from '../../context.ts';
import { deciders } from '../../deciders.ts';
import { claimSizes } from '../decide.ts';
import type { MemberObservation } from '../observe.ts';
import { type GrowthStep, growing } from './decide.ts';
import { answer, type GrowthObservation, type GrowthSubject, load, observe, purposeOf } from './observe.ts';

/** Takes the next step towards using a claim that has grown, and notes in the member's state what it waits for. */
export const reconcileGrowth = reconciler<
  { context: Provisioner; subject: GrowthSubject; observation: GrowthObservation; step: GrowthStep },
  MemberObservation
>({
  load,
  observe,
  decide: deciders.growth,
  answer,
  // Every step ends the pass, because the next one needs the member's facts read again.
  async act({ kube }, { subject: { scope, view, facts, state, osd, deployment }, disruptions }, step) {
    switch (step.kind) {
      case 'done':
        return 'done';
      case 'raiseWeight':
        await view.ceph.setCrushWeight(osd.id, step.weight);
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
