import { z } from 'zod';
import { commonStatus } from './conditions.ts';
import { Forecast } from './forecast.ts';
import { apiVersion, ClusterName, type Kind, Metadata, OsdId, Time } from './kind.ts';
import { DiskContents, Reconfiguration, Reconfigured } from './maintenance.ts';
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
        'CopyAndRemove',
        'Fill',
        'Restart',
        'Shell',
        'Reconfigure',
        'Wipe',
        'Adopt',
        'Release',
        'ForecastReplace',
        'ForecastRebuild',
        'ForecastRemove',
        'ForecastCopyAndRemove',
        'ForecastReconfigure',
        'ForecastWipe',
        'ForecastAdopt',
        'ForecastRelease',
      ])
      .meta({
        ...fixed,
        description:
          'Replace swaps disks and keeps the ids. Rebuild makes OSDs again on their own disks, as the spec now asks. Remove takes OSDs out for good, and CopyAndRemove first copies their data straight to new ones. Fill gives OSDs their share of the data. Restart, Shell and Reconfigure stop one OSD safely, and start it again. Wipe erases a disk that no OSD uses. Adopt takes OSDs from Rook, and Release hands them back. The forecasts change nothing.',
      }),
    target: Target.meta({ 'x-kubernetes-validations': targetRules, description: 'What to act on.' }),
    with: z
      .object({
        node: z.string().min(1).max(253).describe('The node of the new OSDs.'),
        device: z
          .string()
          .min(1)
          .max(1024)
          .optional()
          .describe("A disk's name, link or serial. Without it, every new OSD of the node is meant."),
      })
      .meta({ ...fixed, description: 'For CopyAndRemove: where the data goes.' })
      .optional(),
    cancel: z.boolean().optional().describe('Restores what was there before. Refused once the phase is Destroying.'),
    acceptDegraded: z
      .boolean()
      .optional()
      .describe('Goes ahead without a full drain, once every PG is active and has min_size complete copies elsewhere.'),
    pace: z
      .int()
      .min(1)
      .max(100_000)
      .optional()
      .describe('The most PGs that may be moving at once. It overrides policy.pace.'),
    anyTime: z.boolean().optional().describe('Lets the data move now, whatever policy.windows says.'),
    gather: z.boolean().optional().describe('For Fill: also takes in every other OSD that is waiting to be filled.'),
    weight: z
      .number()
      .min(0.0001)
      .max(10_000)
      .optional()
      .describe('For Fill: the CRUSH weight that each OSD ends with. The default is its size in TiB.'),
    growOnly: z
      .boolean()
      .optional()
      .describe('For Reconfigure: only uses the rest of an enlarged disk, whatever else differs from the spec.'),
    seconds: z.int().min(10).max(86_400).optional().describe('For Shell: when it ends by itself. The default is 3600.'),
    holds: z
      .string()
      .max(4096)
      .optional()
      .describe(
        'For Wipe: what may be erased, as status.contents of a ForecastWipe words it. A retired disk needs none.',
      ),
    paused: z.boolean().optional().describe('Holds the operation where it is, and its own backfill with it.'),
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
 * Returns whether the action is an adoption, a release or a forecast of either.
 */
export const isHandover = (spec: Pick<OsdOperationSpec, 'action'>): boolean =>
  isAdoption(spec) || spec.action.endsWith('Release');

export const isCopy = ({ action }: Pick<OsdOperationSpec, 'action'>): boolean => action.endsWith('CopyAndRemove');

/** Returns the service that runs operations with this action. */
export function serviceFor(spec: Pick<OsdOperationSpec, 'action'>): 'remover' | 'maintainer' | 'rook-migrator' {
  if (isHandover(spec)) return 'rook-migrator';
  return isRemoval(spec) || isRebuild(spec) || spec.action.endsWith('Replace') ? 'remover' : 'maintainer';
}

const reversible = ['Pending', 'Draining', 'Stopping', 'Closing', 'Verifying'] as const;
const irreversible = ['Destroying', 'Wiping', 'Purging', 'ReadyForSwap', 'Provisioning'] as const;
const final = ['Completed', 'Cancelled', 'Refused', 'Failed'] as const;
const ofMaintenance = ['Filling', 'Weighting', 'Working', 'Starting'] as const;
export const Phase = z.enum([...reversible, ...irreversible, ...ofMaintenance, 'Moving', 'Cancelling', ...final]);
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
      reweight: z.number().optional().describe('Its override weight, unless that was 0 or 1.'),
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
  fill: z.string().optional().describe('The Fill operation that gives its new disk another weight.'),
  newUuid: z.string().optional(),
  newDisk: DiskRef.optional(),
});
export type TargetOsd = z.infer<typeof TargetOsd>;

/**
 * Returns whether the OSD has dm-crypt mappings to close. A portable OSD without a pod has no node on which to close
 * them.
 */
export const needsClose = ({ encrypted, node }: TargetOsd): boolean => encrypted && node !== undefined;

/** An OSD that an operation works on, and that stays. */
export const KeptOsd = z.object({
  id: OsdId,
  uuid: z.string(),
  node: z.string().optional(),
  weight: z.number().optional().describe('The CRUSH weight that it is to get.'),
  weightBefore: z.number().optional().describe('For Fill: the CRUSH weight that it had.'),
  upFrom: z.int().optional().describe('The epoch of its last boot before the operation, if it was up.'),
});
export type KeptOsd = z.infer<typeof KeptOsd>;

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
  kept: z.array(KeptOsd).optional().describe('For Fill, Restart, Shell and Reconfigure: the OSDs.'),
  copy: z
    .object({
      disk: DiskRef.optional().describe('The disk that spec.with named when it was first seen.'),
      successors: z.array(KeptOsd).optional().describe('The new OSDs.'),
      outcome: z.enum(['Copied', 'Drained']).optional().describe('Drained means that an old disk died too early.'),
      fill: z.string().optional().describe('The Fill operation that uses the rest of larger disks.'),
    })
    .optional()
    .describe('For CopyAndRemove: how far the copy has come.'),
  change: Reconfiguration.optional().describe('For Reconfigure: what is to change.'),
  changed: Reconfigured.optional().describe('For Reconfigure: what its Job has done.'),
  pod: z.string().optional().describe('For Shell: the pod to run commands in, once it is ready.'),
  disk: DiskRef.optional().describe('For Wipe: the disk.'),
  contents: DiskContents.optional().describe('For Wipe: what was read on the disk.'),
  steps: z
    .array(z.object({ phase: Phase, at: Time, message: z.string() }))
    .optional()
    .describe('Each phase entered, with its time and its grounds.'),
  published: z.int().optional().describe('How many of the steps the bus has acknowledged.'),
  progress: Progress.optional().describe('While draining: the PGs and bytes that have yet to move.'),
  steering: z
    .enum(['Pinning', 'Pinned', 'Redirecting'])
    .optional()
    .describe('Set while pg-upmap entries decide which PGs move: under a pace, a window, a pause or a copy.'),
  steeredAt: Time.optional().describe('When it began to write those entries.'),
  heldPgs: z
    .array(z.string())
    .optional()
    .describe('The PGs that its OSDs may have held. Each must report that it has left them before they are stopped.'),
  pinned: z.array(z.string()).optional().describe('The PGs that it has given a pg-upmap entry.'),
  unpinned: z.array(z.string()).optional().describe('The last PGs whose entries it has removed.'),
  redirected: z
    .array(z.string())
    .optional()
    .describe('The PGs that it has given a pg-upmap-items entry, so that they stay where they are.'),
  choosesPgs: z
    .boolean()
    .optional()
    .describe('For Fill: it chooses the PGs of the new OSDs, because CRUSH would also move data between the old ones.'),
  pinning: z
    .array(z.string())
    .optional()
    .describe('Those of the pinned or redirected PGs whose entries Ceph has not yet confirmed. They are sent again.'),
  holdsBackfill: z
    .boolean()
    .optional()
    .describe("It has set Ceph's norebalance flag while it writes pg-upmap entries, and will unset it."),
  holdsBalancer: z
    .boolean()
    .optional()
    .describe("It has switched Ceph's balancer off until Ceph agrees to the destroy, and will switch it on again."),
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
  return (status.osds ?? status.preview ?? status.moves ?? status.kept)?.map(({ id }) => id) ?? spec.target.osds ?? [];
}
