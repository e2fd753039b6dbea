import { aboutOperation, decider } from '@spirula/controller';
import { decideAdmission } from './admission/decide.ts';
import { decideHandover } from './move/decide.ts';

export const deciders = {
  admission: decider({
    name: 'admission',
    decide: decideAdmission,
    about: ({ operation }) => aboutOperation(operation),
    brief: ({ operation, found, activity }) => ({
      operation,
      found,
      rookBusy: activity?.rookBusy,
      pgStates: activity?.pgStates,
    }),
  }),
  handover: decider({
    name: 'handover',
    decide: decideHandover,
    about: ({ operation }) => aboutOperation(operation),
    brief: ({ pgs: _, ...facts }) => facts,
  }),
};
