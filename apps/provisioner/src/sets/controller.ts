import { stalled } from '@spirula/api';
import { reconciler } from '@spirula/controller';
import { isConflict } from '@spirula/kube';
import type { Scope } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { deciders } from '../deciders.ts';
import { act } from './act.ts';
import type { Member, MemberStep } from './decide.ts';
import { reconcileGrowth } from './growth/controller.ts';
import { reconcileRotation } from './key-rotation/controller.ts';
import { type MemberObservation, type MemberState, type MemberSubject, observe } from './observe.ts';

const reconcile = reconciler<
  { context: Provisioner; subject: MemberSubject; observation: MemberObservation; step: MemberStep },
  MemberSubject
>({
  load: async (_, subject) => subject,
  observe,
  decide: deciders.member,
  async act(context, observation, step) {
    if (step.kind !== 'settle') return act(context, observation, step).then(() => undefined);
    const { facts, state } = observation;
    await reconcileGrowth(context, observation);
    await reconcileRotation(context, observation);
    const own = step.reconcileStatus;
    const reconcileStatus = own?.state === 'Stalled' ? own : (state.growing ?? state.rotating ?? own);
    Object.assign(state, { osd: facts.osd ?? facts.kept, reconcileStatus });
    return 'done';
  },
  report: async (_, { state }, reconcileStatus) => Object.assign(state, { reconcileStatus }),
});

/** Takes one member of a device set as far as it can go now. An error is returned in its state, and not thrown. */
export async function reconcileMember(context: Provisioner, scope: Scope, member: Member): Promise<MemberState> {
  // This status stands only if the runner gives up, after many steps of which none was the last.
  const message = `The claim ${member.names.data} does not settle.`;
  const state = { reconcileStatus: stalled('Retrying', message, "Find out what undoes Spirula's changes to it.") };
  await reconcile(context, { scope, member, state }).catch((error: unknown) => {
    if (isConflict(error)) throw error;
  });
  return state;
}
