import type { Part } from '../parts.ts';
import type { Stack } from '../stack.ts';
import { type KubeObject, rookObject } from './object.ts';
import { poolSpec } from './pools.ts';

type S3Part = Part<'Realm' | 'ZoneGroup' | 'Zone' | 'ObjectStore'>;

function specOf(part: S3Part): object {
  switch (part.kind) {
    case 'Realm':
      return { defaultRealm: part.isDefault, pull: part.pullFrom && { endpoint: part.pullFrom } };
    case 'ZoneGroup':
      return { realm: part.realm };
    case 'Zone': {
      const pools = { metadataPool: poolSpec(part.metadataPool), dataPool: poolSpec(part.dataPool) };
      return { zoneGroup: part.zoneGroup, ...pools, customEndpoints: part.endpoints, preservePoolsOnDelete: true };
    }
    case 'ObjectStore':
      return {
        zone: { name: part.zone },
        gateway: { ...part.gateway, port: part.port, instances: part.instances },
        preservePoolsOnDelete: true,
      };
  }
}

export function s3Object(stack: Stack, part: S3Part): KubeObject {
  return rookObject(
    `CephObject${part.kind.replace('Object', '')}`,
    stack.clusterOf(part).namespace,
    part.name,
    specOf(part),
  );
}
