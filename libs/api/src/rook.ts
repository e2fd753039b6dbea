import { type ClaimRole, claimRoles, type Claims } from './osd.ts';

// The names by which Rook finds its OSDs.

export const rookApps = {
  osd: 'rook-ceph-osd',
  prepare: 'rook-ceph-osd-prepare',
  keyRotation: 'rook-ceph-osd-key-rotation',
  crashCollector: 'rook-ceph-crashcollector',
  exporter: 'rook-ceph-exporter',
} as const;

export const rookLabels = {
  osd: 'ceph-osd-id',
  /** Rook does not rewrite a Deployment that has this. */
  fence: 'ceph.rook.io/do-not-reconcile',
  claim: 'ceph.rook.io/pvc',
  deviceSet: 'ceph.rook.io/DeviceSet',
  setIndex: 'ceph.rook.io/setIndex',
  claimId: 'ceph.rook.io/DeviceSetPVCId',
} as const;

/** On the pod of an OSD: the generation of its cephx key, as JSON. */
export const rookCephxStatus = 'cephx-status';

/** The service account of Rook's OSDs. Users give it pull secrets, a role in Vault and the right to be privileged. */
export const rookOsdAccount = 'rook-ceph-osd';

/** The ConfigMap whose entries become variables of OSDs and prepare Jobs. */
export const rookEnvOverride = 'rook-ceph-osd-env-override';

export const rookDeploymentName = (osd: number): string => `${rookApps.osd}-${osd}`;

const mappingRoles: Record<ClaimRole, string> = { data: 'block', metadata: 'db', wal: 'wal' };

/** The names under which Rook opens an OSD's encrypted claims, by the claim's role. */
export function rookMappings(claims: Claims | undefined): Partial<Record<ClaimRole, string>> {
  return Object.fromEntries(
    claimRoles.flatMap((role) => (claims?.[role] ? [[role, `${claims[role]}-${mappingRoles[role]}-dmcrypt`]] : [])),
  );
}

export const rookKeyName = (dataClaim: string): string => `rook-ceph-osd-encryption-key-${dataClaim}`;

/** The ConfigMap in which Rook notes the failure domain that it lets drain, and the key for that. */
export const rookDrains = { name: 'rook-ceph-pdbstatemap', key: 'draining-failure-domain' } as const;
