import { annotations, type OsdCluster, type OsdRecord } from '@spirula/api';
import { cluster, metadata } from '@spirula/api/fixtures';
import type { CephOsd, OsdMap } from '@spirula/ceph';
import { cephOsd, osdMap } from '@spirula/ceph/fixtures';
import { Deployment, type Job } from '@spirula/kube';
import { readSettings } from '@spirula/storage-spec';
import type { Scope } from '../src/scope.ts';

export function scopeFor(spec: Partial<OsdCluster['spec']> = {}): Scope {
  const object = cluster({ storage: { useAllNodes: true, useAllDevices: true }, ...spec });
  return { cluster: object, name: 'main', namespace: 'ns', settings: readSettings(object.spec), agentImage: 'spirula' };
}

export { cephOsd };
export const mapOf = (...osds: CephOsd[]): OsdMap => osdMap({ osds });
export const job: Job = { metadata: metadata('job'), status: { conditions: [] } };

export function deploymentFor(osd: OsdRecord, replicas = 1, more: Record<string, string> = {}): Deployment {
  const own = metadata(`spirula-main-osd-${osd.id}`, {
    annotations: { [annotations.osd]: JSON.stringify(osd), ...more },
  });
  return Deployment.schema.parse({
    metadata: own,
    spec: { replicas, template: { metadata: {}, spec: { containers: [{}] } } },
    status: {},
  });
}
