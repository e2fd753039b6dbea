import { cp } from 'node:fs/promises';
import { agentPaths } from '@spirula/api';
import { noteClaimDevices } from './claims.ts';

/** Runs in Spirula's image, and leaves what the next container, of the cluster's own Ceph image, needs. */
export async function main(): Promise<void> {
  await cp(`${agentPaths.home}/node`, `${agentPaths.copy}/node`);
  await cp(`${agentPaths.home}/agent`, `${agentPaths.copy}/agent`, { recursive: true });
  await noteClaimDevices();
}
