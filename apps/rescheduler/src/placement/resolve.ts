import { type Field, type Kind, NodeAffinity, type Owner, type OwnerField, someOf } from '@spirula/api';
import { dig } from '@spirula/storage-spec';
import { type AnyObject, type Workload, workloadType } from '../kinds.ts';
import { entriesOf, isSameField } from './fields.ts';
import { csiOwner, csvType, subscriptionType } from './owners.ts';
import { isSame } from './steering.ts';
import { selects } from './workloads.ts';

// This file finds the topmost field that places a workload. It does no I/O.

export type Type = Omit<Kind, 'schema'> & { clusterScoped?: boolean };
export const typeKey = ({ apiVersion, plural }: Type): string => `${apiVersion}/${plural}`;

export interface Lineage {
  owners: Owner[];
  /** All the workloads of the namespace. */
  workloads: Workload[];
  /** The possible owners, by `typeKey`. A kind that the API server does not serve has no objects. */
  objects: Map<string, AnyObject[]>;
  /** The fields that the API server drops, as it does when an older operator's CRD lacks them. */
  unknown: Field[];
}

export interface Route {
  field: Field;
  /** The node affinity that setting the field would otherwise override. */
  inherited?: NodeAffinity;
  operator?: string;
  note?: string;
}

export type Resolution = Route | { problem: string };

const template = { path: 'spec.template.spec', style: 'Pod' } as const;

function fieldOf(
  { apiVersion, kind, plural }: Type,
  { metadata }: Pick<AnyObject, 'metadata'>,
  at: Pick<Field, 'path' | 'style' | 'entry'>,
): Field {
  return { apiVersion, kind, plural, namespace: metadata.namespace, name: metadata.name, uid: metadata.uid, ...at };
}

function rowsFor(owners: Owner[], workload: Workload): Owner[] {
  const driver = workload.metadata.ownerReferences.find(({ kind }) => kind === 'Driver');
  const ofDriver = driver ? [{ workloads: {}, field: csiOwner(driver.name, workload.kind === 'DaemonSet') }] : [];
  return [...owners.filter((row) => selects(row.workloads, workload)), ...ofDriver];
}

function csvNameOf({ kind, metadata }: Workload): string | undefined {
  if (kind !== 'Deployment') return undefined;
  const labelled = metadata.labels['olm.owner.kind'] === csvType.kind ? metadata.labels['olm.owner'] : undefined;
  return metadata.ownerReferences.find((owner) => owner.kind === csvType.kind)?.name ?? labelled;
}

/** The kinds that must be read to place these workloads. */
export function typesFor(owners: Owner[], workloads: Workload[]): Type[] {
  const types = workloads.flatMap((workload) => [
    ...rowsFor(owners, workload).flatMap(({ field }) => field ?? []),
    ...(csvNameOf(workload) === undefined ? [] : [subscriptionType, csvType]),
  ]);
  return [...new Map(types.map((type) => [typeKey(type), type])).values()];
}

function operatorOf({ operators = [] }: Owner, workloads: Workload[]): string | undefined {
  return operators.find((name) =>
    workloads.some(({ kind, metadata }) => kind === 'Deployment' && metadata.name === name),
  );
}

function throughResource(lineage: Lineage, workload: Workload, row: Owner, type: OwnerField): Resolution | undefined {
  const references = workload.metadata.ownerReferences;
  const all = (lineage.objects.get(typeKey(type)) ?? []).filter(
    ({ metadata }) => (type.name ?? metadata.name) === metadata.name,
  );
  const referenced = all.find(({ metadata }) => references.some(({ uid }) => uid === metadata.uid));
  // A workload's name alone, such as multus, does not tie it to a cluster-scoped resource.
  if (
    type.clusterScoped &&
    type.name === undefined &&
    !referenced &&
    row.operators &&
    !operatorOf(row, lineage.workloads)
  )
    return undefined;
  if (!referenced && all.length > 1) {
    const names = someOf(all.map(({ metadata }) => metadata.name));
    return { problem: `Any of the ${type.kind} resources ${names} may own it. Name one in spec.owners.` };
  }
  const owner = referenced ?? all[0];
  const field = owner && fieldOf(type, owner, { path: type.path, style: type.style ?? 'Pod' });
  if (!field || lineage.unknown.some((other) => isSameField(field, other))) return undefined;
  return { field, inherited: type.inherits ? workload.spec.template.spec.affinity.nodeAffinity : undefined };
}

/**
 * Finds the field that places a Deployment which OLM owns. A change to the Subscription outlasts upgrades, but it moves
 * every Deployment of the ClusterServiceVersion (CSV) and replaces their node affinities.
 */
function throughOlm(
  lineage: Lineage,
  workload: Workload,
  csvName: string,
  goesAlong: (name: string) => boolean,
): Resolution {
  const { name } = workload.metadata;
  const csvs = lineage.objects.get(typeKey(csvType)) ?? [];
  const csv = csvs.find(({ metadata }) => metadata.name === csvName);
  const entries = csv ? entriesOf(csv) : [];
  if (!csv || !entries.some((entry) => entry.name === name))
    return {
      problem: `OLM owns it, but no ClusterServiceVersion ${csvName} has an entry ${name}. Let OLM finish first.`,
    };
  const rival = csvs.find(
    (other) =>
      other !== csv &&
      !('olm.copiedFrom' in other.metadata.labels) &&
      entriesOf(other).some((entry) => entry.name === name),
  );
  if (rival) return { problem: `Both ${csvName} and ${rival.metadata.name} install it. Let the upgrade finish first.` };

  const subscription = lineage.objects
    .get(typeKey(subscriptionType))
    ?.find((one) => dig(one, 'status', 'installedCSV') === csvName);
  const entry = fieldOf(csvType, csv, { ...template, entry: name });
  if (!subscription) return { field: entry, note: `It lasts until ${csvName} is replaced.` };
  const [own, ...others] = entries.map((one) => dig(one, 'spec', 'template', 'spec', 'affinity', 'nodeAffinity'));
  const overrides = dig(subscription, 'spec', 'config', 'affinity', 'nodeAffinity') !== undefined;
  const staying = entries.map((one) => one.name).filter((one) => !goesAlong(one));
  if (staying.length === 0 && (overrides || others.every((other) => isSame(other, own)))) {
    const field = fieldOf(subscriptionType, subscription, { path: 'spec.config', style: 'Pod' });
    return { field, inherited: NodeAffinity.optional().parse(own) };
  }
  const why =
    staying.length > 0 ? `would also move ${someOf(staying)}` : "would replace its Deployments' own node affinities";
  return overrides
    ? {
        problem: `The Subscription ${subscription.metadata.name} sets its node affinity, and ${why}. Select them all with olm.owner=${csvName}.`,
      }
    : { field: entry, note: `It lasts until ${csvName} is upgraded, because the Subscription ${why}.` };
}

/** Finds the field that places a workload. `goesAlong` says whether the named Deployment is sent to the same nodes. */
export function resolve(lineage: Lineage, workload: Workload, goesAlong: (name: string) => boolean): Resolution {
  const rows = rowsFor(lineage.owners, workload);
  for (const row of rows) {
    const found = row.field && throughResource(lineage, workload, row, row.field);
    if (found) return found;
  }
  const csv = csvNameOf(workload);
  if (csv !== undefined) return throughOlm(lineage, workload, csv, goesAlong);

  const field = fieldOf(workloadType(workload.kind), workload, template);
  const operator = rows.map((row) => operatorOf(row, lineage.workloads)).find(Boolean);
  if (operator !== undefined)
    return {
      field,
      operator,
      note: `No owner has a field for it, so ${operator} is stopped for the patch, and may undo it.`,
    };
  const [owner] = workload.metadata.ownerReferences;
  const release = workload.metadata.annotations['meta.helm.sh/release-name'];
  if (owner)
    return { field, note: `${owner.kind}/${owner.name} owns it, and may undo this. Add its field to spec.owners.` };
  return { field, note: release && `An upgrade of the Helm release ${release} may undo this.` };
}
