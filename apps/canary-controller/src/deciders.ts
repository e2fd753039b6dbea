import { noCluster } from '@spirula/bus';
import { decider } from '@spirula/controller';
import { decideCanary } from './decide.ts';

export const deciders = {
  canary: decider({
    name: 'canary',
    decide: decideCanary,
    about: ({ canary }) => ({ request: canary, cluster: noCluster }),
    brief: ({ canary, stable, trial, backlog }) => ({ canary, stable, trial, backlog }),
  }),
};
