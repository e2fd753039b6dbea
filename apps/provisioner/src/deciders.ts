import { decider } from '@spirula/controller';
import { decideCluster } from './cluster/decide.ts';
import { decideNode } from './node/decide.ts';
import { decideMember } from './sets/decide.ts';
import { decideGrowth } from './sets/growth/decide.ts';
import { decideRotation } from './sets/key-rotation/decide.ts';
import { decideUpdate } from './update/decide.ts';

export const deciders = {
  cluster: decider({
    name: 'cluster',
    decide: decideCluster,
    brief: ({ scope, hosts: _, ...facts }) => ({ cluster: scope.cluster, ...facts }),
  }),
  node: decider({
    name: 'node',
    decide: decideNode,
    about: ({ node: { spec } }) => ({ cluster: spec.cluster, node: spec.node }),
    brief: ({ scope, node, map, osds, job }) => ({
      cluster: scope.cluster,
      node,
      epoch: map.epoch,
      osds: osds.map(({ record, ceph, heldBy }) => ({ id: record.id, uuid: record.uuid, up: ceph?.up, heldBy })),
      job,
    }),
  }),
  member: decider({
    name: 'member',
    decide: decideMember,
    about: ({ scope, osd }) => ({ cluster: scope.cluster.metadata.name, osds: osd && [osd.record.id] }),
    brief: ({ scope, map, claims, attempt, job }) => ({
      cluster: scope.cluster,
      epoch: map.epoch,
      claims,
      attempt,
      job,
    }),
    slot: ({ setName, index }) => `${setName}/${index}`,
  }),
  update: decider({
    name: 'update',
    decide: decideUpdate,
    brief: ({ wantedImage, provenImage, blocker, wave, osds }) => ({
      wantedImage,
      provenImage,
      blocker,
      wave,
      outdated: osds.filter(({ changes }) => changes.length > 0).map(({ id, changes }) => ({ id, changes })),
    }),
  }),
  growth: decider({ name: 'growth', decide: decideGrowth, slot: ({ osd }) => osd.uuid }),
  rotation: decider({ name: 'rotation', decide: decideRotation, slot: ({ osd }) => String(osd) }),
};
