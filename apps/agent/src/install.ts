import { cp } from 'node:fs/promises';
import { agentPaths } from '@spirula/api';
import { noteClaimDevices } from './claims.ts';

/**
 * Runs in Spirula's image, and copies what the agent needs in the next container, which runs the cluster's Ceph image.
 */
export async function main(): Promise<void> {
  await cp(`${agentPaths.home}/node`, `${agentPaths.copy}/node`);
  await cp(`${agentPaths.home}/agent`, `${agentPaths.copy}/agent`, { recursive: true });
  await noteClaimDevices();
}
