import { z } from 'zod';
import { journalStatus } from './journal.ts';
import { apiVersion, type Kind, Metadata, StringMap, Time } from './kind.ts';
import { NodeAffinity, NodeTerm, Steering, Toleration } from './scheduling.ts';

const name = z.string().min(1).max(253);
const someLabels = StringMap.meta({ minProperties: 1 });
const rules = (...pairs: [string, string][]): Record<string, unknown> => ({
  'x-kubernetes-validations': pairs.map(([rule, message]) => ({ rule, message })),
});

export const WorkloadKind = z.enum(['Deployment', 'StatefulSet', 'DaemonSet']);
export type WorkloadKind = z.infer<typeof WorkloadKind>;

export const WorkloadSelector = z
  .object({
    kind: WorkloadKind.optional().describe('By default, any of the three.'),
    names: z.array(name).min(1).max(64).optional().describe('Any of these names, each matched whole.'),
    labels: someLabels.optional().describe('All of these labels, on the workload itself.'),
    optional: z.boolean().optional().describe('It is skipped with a note if it is absent or cannot move.'),
  })
  .meta(rules(['has(self.names) || has(self.labels)', 'set names or labels']));
export type WorkloadSelector = z.infer<typeof WorkloadSelector>;

export const Destination = z
  .object({
    role: z.enum(['control-plane', 'worker']).optional(),
    roleLabel: z.string().min(1).max(317).optional().describe('The label that marks the role, if not the usual one.'),
    labels: someLabels.optional().describe('Labels that a node must have.'),
    tolerations: z.array(Toleration).max(32).optional().describe('Added to those of the workloads.'),
  })
  .meta(
    rules(
      ['has(self.role) || has(self.labels)', 'set role or labels'],
      ['has(self.role) || !has(self.roleLabel)', 'roleLabel needs role'],
    ),
  );
export type Destination = z.infer<typeof Destination>;

const Style = z.enum(['Pod', 'Rook']);
const resourceType = {
  apiVersion: name,
  kind: name,
  plural: z
    .string()
    .max(63)
    .regex(/^[a-z][-a-z0-9]*$/),
};

export const OwnerField = z.object({
  ...resourceType,
  apiVersion: name.regex(/^[a-z0-9][-a-z0-9.]*\/[a-z0-9]+$/).describe('As group/version.'),
  clusterScoped: z.boolean().optional(),
  name: name.optional().describe("By default the one in the workload's owner references, or the only one."),
  path: name.regex(/^spec(\.[-\w]+)*$/).describe('Where it keeps placement, such as spec.infra.'),
  style: Style.optional().describe('Pod (the default) has affinity and tolerations there, Rook has nodeAffinity.'),
  inherits: z.boolean().optional().describe('Setting it replaces a node affinity from elsewhere, which is copied in.'),
});
export type OwnerField = z.infer<typeof OwnerField>;

export const Owner = z
  .object({
    workloads: WorkloadSelector,
    field: OwnerField.optional().describe('The resource through which they are placed.'),
    operators: z.array(name).min(1).max(8).optional().describe('The Deployment to stop while they are patched.'),
  })
  .meta(rules(['has(self.field) || has(self.operators)', 'set field or operators']));
export type Owner = z.infer<typeof Owner>;

export const defaultDeadlineSeconds = 600;

export const WorkloadPlacementSpec = z.object({
  rules: z
    .array(
      z.object({
        workloads: z.array(WorkloadSelector).min(1).max(64).describe('In this namespace, by names or labels.'),
        to: Destination.describe('The nodes, by role or labels.'),
      }),
    )
    .min(1)
    .max(32)
    .describe('These workloads, on those nodes.'),
  owners: z.array(Owner).max(64).optional().describe('Rows that come before those of the built-in table of owners.'),
  deadlineSeconds: z
    .int()
    .min(1)
    .max(86_400)
    .optional()
    .describe(`A move that takes longer is rolled back. The default is ${defaultDeadlineSeconds}.`),
  attempt: z.int().optional().describe('Change it to try again after a rollback or a revert.'),
  dryRun: z.boolean().optional().describe('Checks, and fills status.preview. Nothing is changed.'),
});
export type WorkloadPlacementSpec = z.infer<typeof WorkloadPlacementSpec>;

/** The field of one object that holds a node affinity and tolerations. */
export const Field = z.object({
  ...resourceType,
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  entry: z.string().optional().describe('In a ClusterServiceVersion: the Deployment at which the path begins.'),
  path: z.string(),
  style: Style,
});
export type Field = z.infer<typeof Field>;

export const Change = z.object({
  field: Field,
  before: Steering.describe('What it held before this placement, and holds again after it.'),
  from: Steering.describe('What it held before this attempt, and holds again after a rollback.'),
  after: Steering,
  added: z.array(Toleration).optional().describe('The tolerations that are there only for the move.'),
  inherited: NodeAffinity.optional(),
  depth: z.int().describe('How much of the path existed before.'),
  operator: z.string().optional().describe('The Deployment that is stopped for it.'),
  gitOps: z.string().optional().describe('The tool that owns the object. Spirula then does not patch it.'),
  patch: z.string().describe('The change as a JSON patch.'),
  appliedAt: Time.optional(),
});
export type Change = z.infer<typeof Change>;

export const Moved = z.object({
  kind: WorkloadKind.optional(),
  name: z.string(),
  result: z.enum(['Pending', 'Moved', 'Absent', 'Skipped', 'Refused', 'InGit', 'Reverted', 'RolledBack']),
  message: z.string().optional(),
  owner: z.string().optional().describe('The field that places it, as in status.changes.'),
  note: z.string().optional(),
  nodes: z.array(NodeTerm).optional().describe('Where it is to run.'),
});
export type Moved = z.infer<typeof Moved>;

export const WorkloadPlacementStatus = z.object({
  ...journalStatus,
  phase: z
    .enum(['Checking', 'Previewed', 'Moving', 'Placed', 'RollingBack', 'RolledBack', 'Restoring'])
    .optional()
    .describe('Where it is.'),
  phaseSince: Time.optional(),
  planned: z.string().optional().describe('A digest of the rules and owners that the phase is about.'),
  workloads: z.array(Moved).optional().describe('Each workload, with its owner and its result.'),
  changes: z.array(Change).optional().describe('Each field that is changed, with its earlier value.'),
  preview: z.array(Change).optional().describe('Under dryRun: the changes that would be made.'),
  failure: z
    .object({ reason: z.string(), message: z.string() })
    .optional()
    .describe('Why the last attempt was rolled back.'),
});
export type WorkloadPlacementStatus = z.infer<typeof WorkloadPlacementStatus>;

const schema = z.object({
  metadata: Metadata,
  spec: WorkloadPlacementSpec,
  status: WorkloadPlacementStatus.default({}),
});
export type WorkloadPlacement = z.infer<typeof schema>;
export const WorkloadPlacement: Kind<WorkloadPlacement> = {
  apiVersion,
  kind: 'WorkloadPlacement',
  plural: 'workloadplacements',
  schema,
};

export function describeField({ kind, name: object, entry, path }: Field): string {
  return `${kind}/${object} ${entry === undefined ? path : `entry ${entry}`}`;
}
