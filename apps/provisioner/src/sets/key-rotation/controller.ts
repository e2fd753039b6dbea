import { reconciler } from '@spirula/controller';
import type { Provisioner } from '../../context.ts';
import { deciders } from '../../deciders.ts';
import type { MemberObservation } from '../observe.ts';
import { act } from './act.ts';
import type { RotationStep } from './decide.ts';
import { answer, load, observe, type RotationObservation, type RotationSubject } from './observe.ts';

/** Takes the next step in rotating a member's LUKS key, and notes in the member's state what it waits for. */
export const reconcileRotation = reconciler<
  { context: Provisioner; subject: RotationSubject; observation: RotationObservation; step: RotationStep },
  MemberObservation
>({ load, observe, decide: deciders.rotation, answer, act });
