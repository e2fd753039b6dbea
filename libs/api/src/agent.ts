import { z } from 'zod';
import { annotations } from './names.ts';
import { OsdId, type Resource } from './kind.ts';
import { claimRoles, DiskRef, jsonAnnotation, OsdSettings } from './osd.ts';

/** The paths in the agent's pods. Both the agent and the services that build those pods rely on these paths. */
export const agentPaths = {
  /** The directory in which Spirula's image has the agent. */
  home: '/opt/spirula',
  /** The copy of the agent that `install` makes for a container that runs the Ceph image. */
  copy: '/spirula',
  connection: '/etc/spirula/connection',
  override: '/etc/spirula/override',
  bootstrapKey: '/etc/spirula/bootstrap',
  luksKey: '/etc/spirula/luks',
  luksRotation: '/etc/spirula/luks-rotation',
  cephxKeys: '/etc/spirula/cephx',
  vault: '/etc/spirula/vault',
  claims: '/claims',
  /**
   * The mount of the node's root filesystem, through which the agent follows the paths of the node's PersistentVolumes.
   * The mount is not at /rootfs, because ceph-volume would take that path as its own.
   */
  nodeRoot: '/node',
  /** A lock file on the node itself, so that the Jobs that write to the node's disks run one at a time. */
  diskLock: '/run/lock/spirula-prepare',
  /** The mount of the node's directory in which OSDs have their admin sockets. */
  sockets: '/run/ceph',
  /**
   * The container's termination message. The file is not under /dev as usual, because the pod mounts the node's /dev.
   */
  lastWords: '/termination-log',
} as const;

/** The exit code of a check that found the image sound, but could not read a key from Vault. */
export const keyUnavailableCode = 3;

/** The port on which the agent serves metrics. Ceph's own exporter uses the same port. */
export const metricsPort = 9926;

export function agentCommand(folder: string, verb: string, ...args: string[]): string[] {
  return [`${folder}/node`, `${folder}/agent/main.mjs`, verb, ...args];
}

/** The task of a Job that prepares an OSD on PVCs. */
export const ClaimTask = z.object({
  uuid: z.string(),
  undo: z.array(z.string()),
  roles: z.array(z.enum(claimRoles)),
  keptId: OsdId.optional(),
  vaultKey: z.string().optional(),
  ...OsdSettings.pick({ encrypted: true, deviceClass: true }).shape,
});
export type ClaimTask = z.infer<typeof ClaimTask>;

/** The outcome of preparing an OSD. A Job that prepares PVCs leaves the outcome as its termination message. */
export const PrepareOutcome = z.object({
  state: z.enum(['Prepared', 'Refused', 'Failed']),
  message: z.string().optional(),
  log: z.string().optional(),
  undone: z.boolean().optional(),
  passing: z.boolean().optional(),
});
export type PrepareOutcome = z.infer<typeof PrepareOutcome>;

/**
 * Returns whether the message of a failed prepare or wipe reports a device that could not be read or written, in the
 * words of the C library, Node or LVM. No other failure is a reason to blame a disk. "RADOS I/O error" does not count,
 * because librados uses the same errno for a refused login.
 */
export function isIoError(message: string): boolean {
  return /Input\/output error|(?<!RADOS )I\/O error|\bEIO\b|Error (?:reading|writing) device/.test(message);
}

/**
 * The running or last attempt to prepare an OSD on PVCs. The attempt is stored on the data PVC, and is written before
 * its Job exists.
 */
export const Attempt = z.object({
  ...ClaimTask.shape,
  job: z.string(),
  /** The generation of the OsdCluster for which the attempt was made. */
  generation: z.number(),
  count: z.number(),
  /**
   * True once the attempt's Job has been seen. A Job that is missing after that was deleted, and must not be created
   * again.
   */
  started: z.boolean().optional(),
  outcome: z.object({ ...PrepareOutcome.shape, at: z.string(), node: z.string().optional() }).optional(),
});
export type Attempt = z.infer<typeof Attempt>;

export function attemptOf(claim: Resource): Attempt | undefined {
  return jsonAnnotation(claim, annotations.prepare, Attempt);
}

/**
 * The disks, PVCs and key of an OSD that a wipe Job erases. If there is nothing to erase, the Job only removes the
 * OSD's mappings and directory.
 */
export const WipeTask = z.object({
  disks: z.array(DiskRef),
  claims: z.array(z.enum(claimRoles)),
  /** The key to delete from Vault. */
  vaultKey: z.string().optional(),
});
export type WipeTask = z.infer<typeof WipeTask>;
