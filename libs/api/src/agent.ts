import { z } from 'zod';
import { annotations } from './names.ts';
import { OsdId, type Resource } from './kind.ts';
import { claimRoles, DiskRef, jsonAnnotation, OsdSettings } from './osd.ts';

/** Where the agent finds things in its pods. The services that build those pods and the agent both rely on it. */
export const agentPaths = {
  /** In Spirula's image. */
  home: '/opt/spirula',
  /** The copy that `install` makes for a container of the Ceph image. */
  copy: '/spirula',
  connection: '/etc/spirula/connection',
  override: '/etc/spirula/override',
  bootstrapKey: '/etc/spirula/bootstrap',
  luksKey: '/etc/spirula/luks',
  luksRotation: '/etc/spirula/luks-rotation',
  cephxKeys: '/etc/spirula/cephx',
  vault: '/etc/spirula/vault',
  claims: '/claims',
  /** The node's root, for following the paths of its PersistentVolumes. ceph-volume would take /rootfs as its own. */
  nodeRoot: '/node',
  /** The node's own, so that Jobs that write to disks run one at a time. */
  diskLock: '/run/lock/spirula-prepare',
  /** The node's, where OSDs have their admin sockets. */
  sockets: '/run/ceph',
  /** Not under /dev, as is usual, because that is the node's own. */
  lastWords: '/termination-log',
} as const;

/** The exit code of a check that found the image sound, but could not read a key from Vault. */
export const keyUnavailableCode = 3;

/** That of Ceph's own exporter. */
export const metricsPort = 9926;

export function agentCommand(folder: string, verb: string, ...args: string[]): string[] {
  return [`${folder}/node`, `${folder}/agent/main.mjs`, verb, ...args];
}

/** The work of a prepare Job on claims. */
export const ClaimTask = z.object({
  uuid: z.string(),
  undo: z.array(z.string()),
  roles: z.array(z.enum(claimRoles)),
  keptId: OsdId.optional(),
  vaultKey: z.string().optional(),
  ...OsdSettings.pick({ encrypted: true, deviceClass: true }).shape,
});
export type ClaimTask = z.infer<typeof ClaimTask>;

/** How a prepare ended. A Job on claims leaves it as its termination message. */
export const PrepareOutcome = z.object({
  state: z.enum(['Prepared', 'Refused', 'Failed']),
  message: z.string().optional(),
  log: z.string().optional(),
  undone: z.boolean().optional(),
  passing: z.boolean().optional(),
});
export type PrepareOutcome = z.infer<typeof PrepareOutcome>;

/**
 * Whether the message of a failed prepare or wipe tells of a device that could not be read or written, in the words of
 * the C library, Node or LVM. Nothing else is a reason to blame a disk. librados has the same errno for a refused login.
 */
export function isIoError(message: string): boolean {
  return /Input\/output error|(?<!RADOS )I\/O error|\bEIO\b|Error (?:reading|writing) device/.test(message);
}

/** The running or last prepare of an OSD on claims. It is kept on the data claim, and written before its Job exists. */
export const Attempt = z.object({
  ...ClaimTask.shape,
  job: z.string(),
  /** Of the OsdCluster. */
  generation: z.number(),
  count: z.number(),
  /** Its Job has been seen, so a Job that is now missing was deleted and must not be made again. */
  started: z.boolean().optional(),
  outcome: z.object({ ...PrepareOutcome.shape, at: z.string(), node: z.string().optional() }).optional(),
});
export type Attempt = z.infer<typeof Attempt>;

export function attemptOf(claim: Resource): Attempt | undefined {
  return jsonAnnotation(claim, annotations.prepare, Attempt);
}

/** What a wipe Job erases of its OSD. With nothing to erase, it only drops the OSD's mappings and directory. */
export const WipeTask = z.object({
  disks: z.array(DiskRef),
  claims: z.array(z.enum(claimRoles)),
  /** The key to delete from Vault. */
  vaultKey: z.string().optional(),
});
export type WipeTask = z.infer<typeof WipeTask>;
