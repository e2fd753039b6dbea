import { z } from 'zod';
import { commonStatus } from './conditions.ts';
import { Forecast } from './forecast.ts';
import { apiVersion, ClusterName, type Kind, Metadata, OsdId, Time } from './kind.ts';
import { labels } from './names.ts';
import { Claims, DiskRef, Disposition, OsdRecord } from './osd.ts';

const unchangeable = 'cannot be changed: create another OsdOperation';
const fixed = { 'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: unchangeable }] };

export const Target = z.object({
  osds: z.array(OsdId).min(1).max(256).optional().describe('OSD ids. Replace and Rebuild need every OSD of a disk.'),
  node: z.string().min(1).max(253).optional().describe('Every OSD on this node, or on the one device named.'),
  device: z
    .string()
    .min(1)
    .max(1024)
    .optional()
    .describe("With node: a disk's name, link or serial. Every OSD with its data or database there is meant."),
  deviceSet: z
    .string()
    .min(1)
    .max(253)
    .optional()
    .describe('The OSDs of this set. For Remove, only those beyond its count.'),
  uuids: z
    .array(z.string().max(36))
    .max(256)
    .optional()
    .describe(
      'If set, each OSD must have one of these uuids, so that applying the operation twice cannot take the new disk.',
    ),
});
export type Target = z.infer<typeof Target>;

const targetRules = [
  ...fixed['x-kubernetes-validations'],
  {
    rule: '[has(self.osds), has(self.node), has(self.deviceSet)].exists_one(one, one)',
    message: 'set one of osds, node and deviceSet',
  },
  { rule: '!has(self.device) || has(self.node)', message: 'device needs node' },
];

const flagOf = (object: string, flag: string): string => `(has(${object}.${flag}) && ${object}.${flag})`;
const specRules = [
  { rule: `${flagOf('self', 'proposed')} == ${flagOf('oldSelf', 'proposed')}`, message: `proposed ${unchangeable}` },
  {
    rule: `${flagOf('self', 'keepData')} || !${flagOf('oldSelf', 'keepData')}`,
    message: 'keepData cannot be taken back',
  },
  { rule: `!${flagOf('self', 'keepData')} || self.action.endsWith('Remove')`, message: 'keepData is only for Remove' },
  {
    rule: `!(self.action in ['Adopt', 'Release']) || !(has(self.target.osds) || has(self.target.device) || ${flagOf('self', 'proposed')})`,
    message: 'Adopt and Release take a whole node or device set, and are never proposed',
  },
];

export const OsdOperationSpec = z
  .object({
    cluster: ClusterName.meta({ ...fixed, description: 'The OsdCluster, in this namespace.' }),
    // A forecast is an action and not a flag, because a Spirula release that did not know the flag would carry out the
    // operation.
    action: z
      .enum([
        'Replace',
        'Rebuild',
        'Remove',
        'Adopt',
        'Release',
        'ForecastReplace',
        'ForecastRebuild',
        'ForecastRemove',
        'ForecastAdopt',
        'ForecastRelease',
      ])
      .meta({
        ...fixed,
        description:
          'Replace swaps disks and keeps the ids. Rebuild makes OSDs again on their own disks, as the spec now asks. Remove takes OSDs out for good. Adopt takes them from Rook, and Release hands them back. The forecasts change nothing.',
      }),
    target: Target.meta({ 'x-kubernetes-validations': targetRules, description: 'What to act on.' }),
    cancel: z.boolean().optional().describe('Restores what was there before. Refused once the phase is Destroying.'),
    acceptDegraded: z
      .boolean()
      .optional()
      .describe('Goes ahead without a full drain, once every PG is active and has min_size complete copies elsewhere.'),
    pace: z.int().min(1).max(100_000).optional().describe('The most PGs that may be moving at once.'),
    paused: z.boolean().optional().describe('Holds the operation where it is, and its backfill with it.'),
    keepData: z.boolean().optional().describe('Remove leaves disks and claims as they are, and saves dm-crypt keys.'),
    proposed: z
      .boolean()
      .optional()
      .describe('Set by Spirula on the removal of a node that left the spec, or the replacement of a failed disk.'),
    approved: z.boolean().optional().describe('Lets a proposed operation begin.'),
  })
  .meta({ 'x-kubernetes-validations': specRules });
export type OsdOperationSpec = z.infer<typeof OsdOperationSpec>;

export const isForecast = ({ action }: OsdOperationSpec): boolean => action.startsWith('Forecast');
export const isRemoval = ({ action }: Pick<OsdOperationSpec, 'action'>): boolean => action.endsWith('Remove');
export const isRebuild = ({ action }: Pick<OsdOperationSpec, 'action'>): boolean => action.endsWith('Rebuild');

export const isAdoption = ({ action }: Pick<OsdOperationSpec, 'action'>): boolean => action.endsWith('Adopt');
/**
 * Returns whether the action is an adoption, a release or a forecast of either. The Rook migrator runs those operations,
 * and the remover runs all others.
 */
export const isHandover = (spec: Pick<OsdOperationSpec, 'action'>): boolean =>
  isAdoption(spec) || spec.action.endsWith('Release');

const reversible = ['Pending', 'Draining', 'Stopping', 'Closing', 'Verifying'] as const;
const irreversible = ['Destroying', 'Wiping', 'Purging', 'ReadyForSwap', 'Provisioning'] as const;
const final = ['Completed', 'Cancelled', 'Refused', 'Failed'] as const;
export const Phase = z.enum([...reversible, ...irreversible, 'Moving', 'Cancelling', ...final]);
export type Phase = z.infer<typeof Phase>;

export const isFinal = (phase: Phase | undefined): boolean => final.some((other) => other === phase);
export const isIrreversible = (phase: Phase | undefined): boolean => irreversible.some((other) => other === phase);

export const TargetOsd = z.object({
  id: OsdId,
  uuid: z.string(),
  node: z.string().optional().describe('For a portable OSD, where it last ran.'),
  disk: DiskRef.optional(),
  metadataDisk: DiskRef.optional(),
  walDisk: DiskRef.optional(),
  vaultKey: OsdRecord.shape.vaultKey,
  claims: Claims.optional(),
  encrypted: z.boolean(),
  fate: Disposition.describe(
    'Whether the OSD is removed, is made again on its disks, or gets a new data disk or metadata device.',
  ),
  retire: z.array(DiskRef).optional().describe('The disks that are not to be taken again.'),
  crushHost: z.string().optional(),
  sizeBytes: z.int().optional(),
  before: z
    .object({
      up: z.boolean(),
      in: z.boolean(),
      replicas: z.int(),
      crushWeight: z.number().optional(),
      destroyed: z.boolean().optional(),
    })
    .describe('What a cancel restores.'),
  outEpoch: z.int().optional().describe('An OSD map epoch in which it was out. Older PG statistics prove nothing.'),
  keySecret: z.string().optional().describe('Under keepData: the Secret that holds its dm-crypt key.'),
  wipeBegun: z.boolean().optional().describe('A Job may have erased something, so keepData comes too late.'),
  wipe: z
    .object({
      state: z.enum(['Done', 'Failed']),
      message: z.string().optional().describe('What was left as it is, or why the Job failed.'),
      at: Time,
      count: z.int(),
    })
    .optional(),
  newUuid: z.string().optional(),
  newDisk: DiskRef.optional(),
});
export type TargetOsd = z.infer<typeof TargetOsd>;

/**
 * Returns whether the OSD has dm-crypt mappings to close. A portable OSD without a pod has no node on which to close
 * them.
 */
export const needsClose = ({ encrypted, node }: TargetOsd): boolean => encrypted && node !== undefined;

export const Progress = z.object({
  pgsLeft: z.int(),
  bytesLeft: z.int().optional(),
  bytesTotal: z.int().optional(),
  movedAt: Time.optional().describe('When either last fell.'),
  finishAt: Time.optional().describe('An estimate, from the rate so far.'),
});
export type Progress = z.infer<typeof Progress>;

export const OsdOperationStatus = z.object({
  ...commonStatus,
  phase: Phase.optional().describe('Where the operation is.'),
  forecast: Forecast.optional().describe('What was expected before it began.'),
  osds: z.array(TargetOsd).optional().describe('The OSDs, as they were when the operation took hold of them.'),
  preview: z.array(TargetOsd).optional().describe('For a forecast or a proposal: the OSDs that it would take.'),
  moves: z
    .array(z.object({ ...OsdRecord.shape, image: z.string() }))
    .optional()
    .describe('For Adopt and Release: the OSDs, each with the image that it keeps.'),
  steps: z
    .array(z.object({ phase: Phase, at: Time, message: z.string() }))
    .optional()
    .describe('Each phase entered, with its time and its grounds.'),
  published: z.int().optional().describe('How many of the steps the bus has acknowledged.'),
  progress: Progress.optional().describe('While draining: the PGs and bytes that have yet to move.'),
  pinned: z
    .array(z.string())
    .optional()
    .describe('Under pace: the PGs that it moves with a pg-upmap entry of its own.'),
  pinning: z
    .array(z.string())
    .optional()
    .describe('Those of the pinned PGs whose entries Ceph has not yet confirmed. They are sent again.'),
  holdsBackfill: z.boolean().optional().describe("It has set Ceph's norebalance flag for a pause, and will unset it."),
  holdsBalancer: z
    .boolean()
    .optional()
    .describe("It has switched Ceph's balancer off for a pace, and will switch it on."),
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

/** Selects every running operation, and those that have ended so recently that they have no label for it yet. */
export const notEnded = { [labels.ended]: null };

/** Returns whether the operation is to be cancelled. Deleting a running operation also cancels it. */
export function wantsCancel({ metadata, spec }: OsdOperation): boolean {
  return spec.cancel === true || metadata.deletionTimestamp !== undefined;
}

/** Returns the ids of the OSDs that an operation is about, as far as those ids are known. */
export function osdIdsOf({ spec, status }: OsdOperation): number[] {
  return (status.osds ?? status.preview ?? status.moves)?.map(({ id }) => id) ?? spec.target.osds ?? [];
}
