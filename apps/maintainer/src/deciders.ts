import { aboutOperation, decider } from '@spirula/controller';
import { decideFill } from './fill/decide.ts';
import { decideRequest } from './requests/decide.ts';
import { decideStop } from './stop/decide.ts';
import { decideWipe } from './wipe/decide.ts';

export const deciders = {
  requests: decider({
    name: 'requests',
    decide: decideRequest,
    about: ({ cluster }) => ({ cluster: cluster.metadata.name }),
    brief: ({ cluster, epoch, grown }) => ({ cluster, epoch, grown }),
  }),
  fill: decider({
    name: 'fill',
    decide: decideFill,
    about: ({ operation }) => aboutOperation(operation),
    brief: ({ operation, ceph, preparing }) => ({ operation, epoch: ceph?.map.epoch, preparing }),
  }),
  stop: decider({
    name: 'stop',
    decide: decideStop,
    about: ({ operation }) => aboutOperation(operation),
    brief: ({ operation, osd, workload, job, stop }) => ({
      operation,
      osd,
      pods: workload?.pods,
      job: job.state,
      stop,
    }),
  }),
  wipe: decider({
    name: 'wipe',
    decide: decideWipe,
    about: ({ operation }) => aboutOperation(operation),
    brief: ({ operation, epoch, job }) => ({ operation, epoch, job: job.state, contents: operation.status.contents }),
  }),
};
