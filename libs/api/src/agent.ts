import { z } from 'zod';
import { claimRoles, OsdTraits } from './osd.ts';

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
  claims: '/claims',
  /** Not under /dev, as is usual, because that is the node's own. */
  lastWords: '/termination-log',
} as const;

export function agentCommand(folder: string, verb: string, ...args: string[]): string[] {
  return [`${folder}/node`, `${folder}/agent/main.mjs`, verb, ...args];
}

/** The work of a prepare Job on claims. */
export const ClaimTask = z.object({
  uuid: z.string(),
  undo: z.array(z.string()),
  roles: z.array(z.enum(claimRoles)),
  ...OsdTraits.pick({ encrypted: true, deviceClass: true }).shape,
});
export type ClaimTask = z.infer<typeof ClaimTask>;

/** How a prepare ended. A Job on claims leaves it as its termination message. */
export const PrepareOutcome = z.object({
  state: z.enum(['Prepared', 'Refused', 'Failed']),
  message: z.string().optional(),
  log: z.string().optional(),
  undone: z.boolean().optional(),
});
export type PrepareOutcome = z.infer<typeof PrepareOutcome>;
