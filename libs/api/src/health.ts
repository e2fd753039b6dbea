import { z } from 'zod';
import { OsdId, Time } from './kind.ts';

/**
 * Maps each kind of trouble that an OSD can have to the OsdCluster condition that is True while any OSD has that
 * trouble.
 */
export const troubleConditions = {
  Down: 'OsdsDown',
  Flapping: 'OsdsFlapping',
  CrashLooping: 'OsdsCrashLooping',
  NearlyFull: 'OsdsNearlyFull',
  DiskMissing: 'DisksMissing',
  DiskFailing: 'DisksFailing',
  PodStuck: 'PodsStuck',
} as const;
export type TroubleKind = keyof typeof troubleConditions;

export const Trouble = z.object({
  osd: OsdId,
  kind: z.string().describe(`One of ${Object.keys(troubleConditions).join(', ')}.`),
  message: z.string(),
  next: z.string().describe('What Spirula will do, or what you can.'),
  since: Time,
});
export type Trouble = z.infer<typeof Trouble>;

export const Drain = z.object({
  node: z.string(),
  allowed: z.boolean().describe('Its OSDs may be stopped.'),
  message: z.string(),
  nooutUntil: Time.optional().describe('From then on, Ceph may mark them out.'),
});
export type Drain = z.infer<typeof Drain>;

export const BudgetStatus = z.object({
  observedGeneration: z.int(),
  open: z.boolean().describe('The drain of any one node could begin now.'),
  message: z.string(),
  drains: z.array(Drain).optional().describe('Nodes with OSDs that are cordoned or in maintenance; the first 50.'),
});
export type BudgetStatus = z.infer<typeof BudgetStatus>;
