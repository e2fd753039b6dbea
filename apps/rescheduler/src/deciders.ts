import { noCluster } from '@spirula/bus';
import { decider } from '@spirula/controller';
import { decide as decideEvacuation } from './evacuation/decide.ts';
import { decide as decidePlacement } from './placement/decide.ts';

export const deciders = {
  placement: decider({
    name: 'placement',
    decide: decidePlacement,
    about: ({ placement }) => ({ request: placement, cluster: noCluster }),
    foreign: true,
  }),
  evacuation: decider({
    name: 'evacuation',
    decide: decideEvacuation,
    about: ({ evacuation }) => ({ request: evacuation, cluster: evacuation.spec.cluster, node: evacuation.spec.node }),
    brief: ({ evacuation, node, lease, blocklist, tenants }) => ({
      evacuation,
      confirmed: evacuation.spec.confirmed,
      conditions: node?.status.conditions,
      renewed: lease?.spec.renewTime,
      blocklist,
      tenants,
    }),
    foreign: true,
  }),
};
