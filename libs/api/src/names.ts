import { createHash } from 'node:crypto';
import { group } from './kind.ts';

// None of these labels is one by which Rook recognizes its own objects, so Rook neither counts nor touches Spirula's
// objects.
export const labels = {
  managedBy: 'app.kubernetes.io/managed-by',
  app: 'app',
  cluster: `${group}/cluster`,
  node: `${group}/node`,
  osd: `${group}/osd`,
  deviceSet: `${group}/device-set`,
  setIndex: `${group}/set-index`,
  claimRole: `${group}/claim-role`,
  /** On an OsdOperation that has ended, these labels hold its action and its last phase. */
  action: `${group}/action`,
  ended: `${group}/ended`,
  /** On a proposed removal, this label names the NodeEvacuation that proposed it. */
  evacuation: `${group}/evacuation`,
  /**
   * On a Job that checks a node before an OSD restarts there, this label names the update, operation or PVC expansion
   * that the check is for.
   */
  checkFor: `${group}/check-for`,
  /** On the pods of Spirula's own services, this label names the service. */
  service: `${group}/service`,
  track: `${group}/track`,
} as const;

export const manager = 'spirula';

/** The values of the label `app`. */
export const apps = {
  osd: 'spirula-osd',
  prepare: 'spirula-osd-prepare',
  cryptClose: 'spirula-crypt-close',
  wipe: 'spirula-osd-wipe',
  maintenance: 'spirula-osd-maintenance',
  agent: 'spirula-agent',
  relay: 'spirula-relay',
  imageCheck: 'spirula-image-check',
  agentJob: 'spirula-errand',
  keyRotation: 'spirula-key-rotation',
} as const;

export const annotations = {
  /** On an OSD's Deployment or data PVC, this annotation holds the OsdRecord, as JSON. */
  osd: `${group}/osd`,
  /**
   * The name of the OsdNode that an object belongs to. This is an annotation because a label cannot hold a long name.
   */
  osdNode: `${group}/osd-node`,
  /**
   * On an OSD's Deployment, this annotation names the OsdOperation that holds the OSD. Nothing else touches a held OSD.
   */
  heldBy: `${group}/held-by`,
  /**
   * On an OSD's Deployment, this annotation says that the OSD is destroyed, and that the provisioner may prepare a new
   * disk under its id.
   */
  readyForSwap: `${group}/ready-for-swap`,
  /**
   * On an OSD's Deployment, this annotation holds the OSD's `Disposition`. The annotation stays for as long as the
   * OSD's id is kept.
   */
  fate: `${group}/fate`,
  /**
   * On a PVC that a removal kept, this annotation holds the uuid of the OSD that was on the PVC. Spirula no longer uses
   * such a PVC.
   */
  removed: `${group}/removed`,
  /** On a data PVC, this annotation holds the running or last attempt to prepare its OSD, as JSON. */
  prepare: `${group}/prepare`,
  /** On a data PVC, this annotation holds the time at which the PVC's LUKS key was last rotated. */
  keyRotatedAt: `${group}/key-rotated-at`,
  /** On an OSD's pod, this annotation holds the sizes that the OSD's PVCs had when the pod was started. */
  claimSizes: `${group}/claim-sizes`,
  /**
   * On an OSD's Deployment and pod, this annotation holds hashes of the settings that the pod was made from. An update
   * restarts the pod only if those settings have changed.
   */
  settings: `${group}/settings`,
  /**
   * On the PodDisruptionBudget, this annotation holds a digest of the disruption reservations for which the budget was
   * last written.
   */
  guards: `${group}/guards`,
  /**
   * On an operator's Deployment, this annotation records which WorkloadPlacement scaled the Deployment to 0, and the
   * earlier number of replicas. The annotation is set in the same write that scales the Deployment.
   */
  stopped: `${group}/stopped`,
  /**
   * On an OsdOperation, this annotation holds the last time at which a worker acted for the operation so late that
   * another worker may already have taken over.
   */
  lateAct: `${group}/late-act`,
  /** On a dry-run WorkloadPlacement, this annotation names the WorkloadPlacement whose new spec the dry run checks. */
  previewOf: `${group}/preview-of`,
  /**
   * On a request such as an OsdOperation, this annotation names the Kubernetes user who made or approved the request.
   * An admission policy ensures that the name is true.
   */
  requester: `${group}/requester`,
  /** The last generation of the spec that a person made, a space, and that person's user name. */
  changedBy: `${group}/changed-by`,
  /**
   * A digest of the manifest that Spirula last wrote. Spirula compares digests, because the stored object also has the
   * defaults that the API server adds.
   */
  digest: `${group}/digest`,
} as const;

/**
 * The annotation with which a user asks Rook for a replacement, and the two with which Rook answers. Rook does not read
 * these annotations on Spirula's Deployments.
 */
export const rookAnnotations = {
  replace: 'osd.rook.io/replace',
  inProgress: 'osd.rook.io/replace-in-progress',
  readyForSwap: 'osd.rook.io/replace-ready-for-swap',
} as const;

/** The ConfigMap in which Rook lists the monitors. */
export const rookEndpoints = 'rook-ceph-mon-endpoints';

export const operationFinalizer = `${group}/restore-osd`;
export const placementFinalizer = `${group}/restore-placement`;
export const fenceFinalizer = `${group}/lift-fence`;
export const nooutFinalizer = `${group}/clear-noout`;
export const agentAccount = 'spirula-agent';

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/**
 * Returns `text` if it is a valid Kubernetes name of at most `max` characters. Otherwise returns a valid name that is
 * unique to `text`.
 */
export function fitName(text: string, max: number): string {
  if (text.length <= max && text.split('.').every((part) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(part))) return text;
  const digest = digestOf(text);
  const readable = text
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, '-')
    .slice(0, max - digest.length - 1)
    .replaceAll(/^-|-$/g, '');
  return readable === '' ? digest : `${readable}-${digest}`;
}

export const labelValue = (text: string): string => fitName(text, 63);

// A cluster's name has no dot, so no two pairs of cluster and node give the same name.
export const osdNodeName = (cluster: string, node: string): string => fitName(`${cluster}.${node}`, 253);
export const deploymentName = (cluster: string, osd: number): string => `spirula-${cluster}-osd-${osd}`;
export const budgetName = (cluster: string): string => `spirula-${cluster}-osd`;
export const agentSetName = (cluster: string): string => `spirula-${cluster}-agent`;

/**
 * Names the Secret that holds a dm-crypt key. `owner` is the name of a data PVC or, for a disk that a removal kept, the
 * uuid of the disk's OSD.
 */
export const luksKeyName = (owner: string): string => fitName(`spirula-luks.${owner}`, 253);
/**
 * Names the Secret through which the key of a data PVC is rotated. The Secret holds the old key only while a rotation
 * is under way.
 */
export const luksRotationName = (dataClaim: string): string => fitName(`spirula-luks-rotation.${dataClaim}`, 253);
export const luksRotationFields = { old: 'old-key', new: 'new-key' } as const;
/**
 * Names the Secret that holds an OSD's cephx keys, in the fields `osd` and `lockbox`. An OSD without this Secret starts
 * with the keys on its disk.
 */
export const cephxKeysName = (uuid: string): string => fitName(`spirula-cephx.${uuid}`, 253);
/** The name in Ceph of the key with which ceph-volume fetches an OSD's LUKS key from the monitors. */
export const lockboxEntity = (uuid: string): string => `client.osd-lockbox.${uuid}`;
/** Names the Secret that holds a service's own Ceph keys. */
export const cephKeysName = (service: string): string => `spirula-ceph-${service}`;
export const luksKeyField = 'dmcrypt-key';

/** A Job's name includes a uuid, so that creating the Job twice is harmless and two attempts never share a name. */
export function jobName(
  purpose:
    | 'prepare'
    | 'close'
    | 'wipe'
    | 'check'
    | 'survey'
    | 'locate'
    | 'rotate'
    | 'shell'
    | 'reconfigure'
    | 'inspect',
  about: string,
  uuid: string,
): string {
  return `spirula-${purpose}-${fitName(about.replaceAll('.', '-'), 32)}-${uuid.slice(0, 8)}`;
}

/**
 * Names the Job that closes an OSD's dm-crypt mappings. The crypt-close service creates the Job, and the cancellation
 * of an operation waits until the Job is gone.
 */
export const closeJobName = (osd: number, operationUid: string): string => jobName('close', `osd-${osd}`, operationUid);
export const wipeJobName = (osd: number, operationUid: string): string => jobName('wipe', `osd-${osd}`, operationUid);

export function osdSelector(cluster: string, osd: number): Record<string, string> {
  return { [labels.app]: apps.osd, [labels.cluster]: cluster, [labels.osd]: String(osd) };
}

export function ownLabels(cluster: string, app?: string): Record<string, string> {
  return {
    [labels.managedBy]: manager,
    [labels.cluster]: cluster,
    ...(app === undefined ? {} : { [labels.app]: app }),
  };
}
