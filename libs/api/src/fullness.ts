import { z } from 'zod';

// A ConfigMap records how full each OSD is, in whole percent, for a user who can reach Kubernetes but not Ceph. The
// figures are not in the OsdCluster's status, because that status must not grow with the cluster. An OSD that the
// ConfigMap does not list is almost empty.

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
