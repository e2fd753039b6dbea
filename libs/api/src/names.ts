import { createHash } from 'node:crypto';
import { group } from './kind.ts';

// None of these is one of Rook's, so that Rook neither counts nor touches Spirula's objects.
export const labels = {
  managedBy: 'app.kubernetes.io/managed-by',
  app: 'app',
  cluster: `${group}/cluster`,
  node: `${group}/node`,
  osd: `${group}/osd`,
  deviceSet: `${group}/device-set`,
  setIndex: `${group}/set-index`,
  claimRole: `${group}/claim-role`,
  /** On a proposed removal: the NodeEvacuation that made it. */
  evacuation: `${group}/evacuation`,
  /** On a Job that tries a node before an OSD restarts there: the update, operation or growth that it is for. */
  checkFor: `${group}/check-for`,
  /** On the pods of Spirula's own services. */
  service: `${group}/service`,
  track: `${group}/track`,
} as const;

export const manager = 'spirula';

/** Values of the label `app`. */
export const apps = {
  osd: 'spirula-osd',
  prepare: 'spirula-osd-prepare',
  cryptClose: 'spirula-crypt-close',
  wipe: 'spirula-osd-wipe',
  agent: 'spirula-agent',
  relay: 'spirula-relay',
  imageCheck: 'spirula-image-check',
  agentJob: 'spirula-errand',
  keyRotation: 'spirula-key-rotation',
} as const;

export const annotations = {
  /** On a Deployment or data claim: the OsdRecord, as JSON. */
  osd: `${group}/osd`,
  /** The OsdNode that an object belongs to. A label could not hold a long name. */
  osdNode: `${group}/osd-node`,
  /** On a Deployment: the OsdOperation that holds it. Nothing else touches a held OSD. */
  heldBy: `${group}/held-by`,
  /** On a Deployment: its OSD is destroyed, and the provisioner may put a new disk under its id. */
  readyForSwap: `${group}/ready-for-swap`,
  /** On a Deployment, it holds the disposition of the OSD, and stays for as long as the id is kept. */
  fate: `${group}/fate`,
  /** On a claim that a removal kept: the uuid of the OSD that it held. Spirula no longer uses it. */
  removed: `${group}/removed`,
  /** On a data claim: the running or last prepare attempt, as JSON. */
  prepare: `${group}/prepare`,
  /** On a data claim: when its LUKS key was last rotated. */
  keyRotatedAt: `${group}/key-rotated-at`,
  /** On an OSD's pod: the sizes of its claims when it was started. */
  claimSizes: `${group}/claim-sizes`,
  /** On a Deployment and its pod: the settings that the pod was made from. Only a change in them restarts it. */
  settings: `${group}/settings`,
  /** On the disruption budget: a digest of the disruptions that it was last set for. */
  guards: `${group}/guards`,
  /** On an operator's Deployment, written as it is scaled to 0: which placement did that, and the earlier count. */
  stopped: `${group}/stopped`,
  /** On an OsdOperation: when a worker that had stalled last acted for it. */
  lateAct: `${group}/late-act`,
  /** On a dry run: the WorkloadPlacement whose new spec it tries. */
  previewOf: `${group}/preview-of`,
  /** On a request: the Kubernetes user who made or approved it. An admission policy keeps it true. */
  requester: `${group}/requester`,
  /** A digest of what Spirula last wrote, so that it need not compare through the server's defaults. */
  digest: `${group}/digest`,
} as const;

/** Rook's way to ask for a replacement, and its answers. Rook does not read them on Spirula's Deployments. */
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

/** The text itself if it is a valid name of at most `max` characters; otherwise a valid one that is unique to it. */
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

// A cluster's name has no dot, so no two pairs give one name.
export const osdNodeName = (cluster: string, node: string): string => fitName(`${cluster}.${node}`, 253);
export const deploymentName = (cluster: string, osd: number): string => `spirula-${cluster}-osd-${osd}`;
export const budgetName = (cluster: string): string => `spirula-${cluster}-osd`;
export const agentSetName = (cluster: string): string => `spirula-${cluster}-agent`;

/** The Secret with the dm-crypt key of a data claim, by its name, or of a disk that a removal kept, by its OSD's uuid. */
export const luksKeyName = (owner: string): string => fitName(`spirula-luks.${owner}`, 253);
/** The Secret through which the key of a data claim is rotated. It has the old key only while a rotation is under way. */
export const luksRotationName = (dataClaim: string): string => fitName(`spirula-luks-rotation.${dataClaim}`, 253);
export const luksRotationFields = { old: 'old-key', new: 'new-key' } as const;
/** The Secret with an OSD's cephx keys, as `osd` and `lockbox`. An OSD that has none starts with the keys on its disk. */
export const cephxKeysName = (uuid: string): string => fitName(`spirula-cephx.${uuid}`, 253);
/** The name in Ceph of the key with which ceph-volume fetches an OSD's LUKS key from the monitors. */
export const lockboxEntity = (uuid: string): string => `client.osd-lockbox.${uuid}`;
/** The Secret with a service's own Ceph keys. */
export const cephKeysName = (service: string): string => `spirula-ceph-${service}`;
export const luksKeyField = 'dmcrypt-key';

/** Jobs are named after a uuid, so that creating one twice is harmless and two attempts never share a name. */
export function jobName(
  purpose: 'prepare' | 'close' | 'wipe' | 'check' | 'survey' | 'locate' | 'rotate',
  about: string,
  uuid: string,
): string {
  return `spirula-${purpose}-${fitName(about.replaceAll('.', '-'), 32)}-${uuid.slice(0, 8)}`;
}

/** crypt-close makes this Job, and a cancel waits for it to go. */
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
