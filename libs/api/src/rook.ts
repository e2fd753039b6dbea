import { type ClaimRole, claimRoles, type Claims } from './osd.ts';

// This file has the names by which Rook finds its OSDs.

export const rookApps = {
  osd: 'rook-ceph-osd',
  prepare: 'rook-ceph-osd-prepare',
  keyRotation: 'rook-ceph-osd-key-rotation',
  crashCollector: 'rook-ceph-crashcollector',
  exporter: 'rook-ceph-exporter',
} as const;

export const rookLabels = {
  osd: 'ceph-osd-id',
  /** Rook does not rewrite a Deployment that has this label. */
  fence: 'ceph.rook.io/do-not-reconcile',
  claim: 'ceph.rook.io/pvc',
  deviceSet: 'ceph.rook.io/DeviceSet',
  setIndex: 'ceph.rook.io/setIndex',
  claimId: 'ceph.rook.io/DeviceSetPVCId',
} as const;

/** On an OSD's pod, this annotation holds the generation of the OSD's cephx key, as JSON. */
export const rookCephxStatus = 'cephx-status';

/**
 * The service account of Rook's OSDs. Users give this account pull secrets, a role in Vault and the right to run
 * privileged pods.
 */
export const rookOsdAccount = 'rook-ceph-osd';

/** The ConfigMap whose entries become environment variables of OSDs and prepare Jobs. */
export const rookEnvOverride = 'rook-ceph-osd-env-override';

export const rookDeploymentName = (osd: number): string => `${rookApps.osd}-${osd}`;

const mappingRoles: Record<ClaimRole, string> = { data: 'block', metadata: 'db', wal: 'wal' };

/**
 * Returns the names of the dm-crypt mappings under which Rook opens an OSD's encrypted PVCs, keyed by each PVC's role.
 */
export function rookMappings(claims: Claims | undefined): Partial<Record<ClaimRole, string>> {
  return Object.fromEntries(
    claimRoles.flatMap((role) => (claims?.[role] ? [[role, `${claims[role]}-${mappingRoles[role]}-dmcrypt`]] : [])),
  );
}

export const rookKeyName = (dataClaim: string): string => `rook-ceph-osd-encryption-key-${dataClaim}`;

/**
 * The ConfigMap in which Rook records the failure domain that it allows to drain, and the key that holds that domain.
 */
export const rookDrains = { name: 'rook-ceph-pdbstatemap', key: 'draining-failure-domain' } as const;
