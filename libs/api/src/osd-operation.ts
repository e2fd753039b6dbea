import { z } from 'zod';
import { commonStatus } from './conditions.ts';
import { apiVersion, ClusterName, type Kind, Metadata, OsdId, Time } from './kind.ts';
import { DiskRef } from './osd.ts';

const fixed = {
  'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'cannot be changed: create another OsdOperation' }],
};

export const OsdOperationSpec = z.object({
  cluster: ClusterName.meta({ ...fixed, description: 'The OsdCluster, in this namespace.' }),
  action: z
    .enum(['Replace'])
    .meta({ ...fixed, description: "Replace swaps an OSD's disk and keeps its id and CRUSH place." }),
  target: z
    .object({
      osds: z.array(OsdId).min(1).max(256).describe('OSD ids. Replace takes one.'),
      uuids: z
        .array(z.string().max(36))
        .max(256)
        .optional()
        .describe(
          'If set, each OSD must have one of these uuids, so that applying the operation twice cannot take the new disk.',
        ),
    })
    .meta({ ...fixed, description: 'What to act on.' }),
  cancel: z.boolean().optional().describe('Restores what was there before. Refused once the phase is Destroying.'),
});
export type OsdOperationSpec = z.infer<typeof OsdOperationSpec>;

const reversible = ['Pending', 'Draining', 'Stopping', 'Closing', 'Verifying'] as const;
const irreversible = ['Destroying', 'ReadyForSwap', 'Provisioning'] as const;
const final = ['Completed', 'Cancelled', 'Refused', 'Failed'] as const;
export const Phase = z.enum([...reversible, ...irreversible, 'Cancelling', ...final]);
export type Phase = z.infer<typeof Phase>;

export const isFinal = (phase: Phase | undefined): boolean => final.some((other) => other === phase);
export const isIrreversible = (phase: Phase | undefined): boolean => irreversible.some((other) => other === phase);

export const Subject = z.object({
  id: OsdId,
  uuid: z.string(),
  node: z.string(),
  disk: DiskRef,
  encrypted: z.boolean(),
  before: z.object({ up: z.boolean(), in: z.boolean(), replicas: z.int() }).describe('What a cancel restores.'),
  outEpoch: z.int().optional().describe('An OSD map epoch in which it was out. Older PG statistics prove nothing.'),
  newUuid: z.string().optional(),
  newDisk: DiskRef.optional(),
});
export type Subject = z.infer<typeof Subject>;

export const OsdOperationStatus = z.object({
  ...commonStatus,
  phase: Phase.optional().describe('Where the operation is.'),
  osds: z.array(Subject).optional().describe('The OSDs, as they were when the operation took hold of them.'),
  steps: z
    .array(z.object({ phase: Phase, at: Time, message: z.string() }))
    .optional()
    .describe('Each phase entered, with its time and its grounds.'),
  published: z.int().optional().describe('How many of the steps the bus has acknowledged.'),
  progress: z
    .object({ pgsLeft: z.int() })
    .optional()
    .describe('While draining: PGs that are unclean or still on the OSD.'),
  cryptClose: z
    .object({
      state: z.enum(['Running', 'Closed', 'Withdrawn']),
      failures: z.int().optional(),
      message: z.string().optional(),
      failedAt: Time.optional(),
    })
    .optional()
    .describe('Written by crypt-close.'),
  cancelRefused: z.string().optional().describe('Why a cancel was not honoured.'),
});
export type OsdOperationStatus = z.infer<typeof OsdOperationStatus>;

const schema = z.object({ metadata: Metadata, spec: OsdOperationSpec, status: OsdOperationStatus.default({}) });
export type OsdOperation = z.infer<typeof schema>;
export const OsdOperation: Kind<OsdOperation> = { apiVersion, kind: 'OsdOperation', plural: 'osdoperations', schema };

/** Deleting a running operation cancels it. */
export function wantsCancel({ metadata, spec }: OsdOperation): boolean {
  return spec.cancel === true || metadata.deletionTimestamp !== undefined;
}
