import { agentCommand, agentPaths, apps, labels, labelValue, type OsdRecord, ownLabels } from '@spirula/api';
import { type Manifest, variables } from '@spirula/kube';
import type { Scope } from '../scope.ts';
import { shortJob } from './agent-jobs.ts';
import { keysInVault, noKeys, rotationMount } from './keys.ts';
import { clusterOverride, diskPod } from './pod.ts';
import { onNodes } from './selectors.ts';

/**
 * Returns a Job that changes the LUKS key of an OSD's PVCs, on the node where the OSD has them attached. `digest` is
 * the digest of the new key, if that key is stored in a Secret.
 */
export function keyRotationJob(scope: Scope, name: string, osd: OsdRecord, node: string, digest?: string): Manifest {
  const { settings } = scope;
  const pod = diskPod(scope, {
    name: 'rotate-key',
    command: agentCommand(agentPaths.copy, 'rotate-key', ...(digest === undefined ? [] : [digest])),
    env: variables({ SPIRULA_OSD: JSON.stringify(osd) }),
    mounts: [],
    resources: settings.resources.prepareosd ?? {},
    placement: { ...onNodes([node]), tolerations: [{ operator: 'Exists' }] },
    override: clusterOverride,
    claims: osd.claims,
    // The Job does not mount the claim's own LUKS Secret, which is missing for a moment while it is replaced.
    keys:
      osd.vaultKey === undefined
        ? { ...noKeys, mounts: [rotationMount(osd.claims?.data ?? '')] }
        : keysInVault(settings.security.vault),
  });
  const own = { ...ownLabels(scope.name, apps.keyRotation), [labels.deviceSet]: labelValue(osd.deviceSet ?? '') };
  return shortJob(scope, name, { labels: own }, pod, { activeDeadlineSeconds: 600 });
}
