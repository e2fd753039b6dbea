import { z } from 'zod';

// How full each OSD is, in whole percent, for a user who can reach Kubernetes but not Ceph. It is a ConfigMap, because
// an OsdCluster's status must not grow with the cluster. An OSD that is not in it is all but empty.

export const fullnessName = (cluster: string): string => `spirula-${cluster}-fullness`;

const Percents = z.array(z.tuple([z.number(), z.number()]));

export function fullnessIn(data: Record<string, string> = {}): Map<number, number> {
  try {
    return new Map(Percents.parse(JSON.parse(data.percent ?? '[]')));
  } catch {
    return new Map();
  }
}

export const fullnessData = (percents: Map<number, number>): Record<string, string> => ({
  percent: JSON.stringify([...percents]),
});
