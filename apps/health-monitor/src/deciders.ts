import { decider } from '@spirula/controller';
import { drainSteps } from './budget/decide.ts';
import { decideProposals } from './health/replacements.ts';

export const deciders = {
  drains: decider({
    name: 'drains',
    decide: drainSteps,
    brief: ({ map, osds: _, ...facts }) => ({ ...facts, epoch: map.epoch }),
  }),
  replacements: decider({
    name: 'replacements',
    decide: decideProposals,
    brief: (casualties, proposed, { autoReplace }) => ({ casualties, proposed, autoReplace }),
  }),
};
