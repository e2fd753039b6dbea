import { accountOf, annotations, type Field, WorkloadKind, WorkloadPlacement } from '@spirula/api';
import { isForbidden, isNotFound, type Kube } from '@spirula/kube';
import { anyKind, type AnyObject, Node, Pod, Workload, workloadType } from '../kinds.ts';
import type { Facts } from './facts.ts';
import { builtInOwners } from './owners.ts';
import type { Survey } from './plan.ts';
import { type Type, typeKey, typesFor } from './resolve.ts';

export async function listWorkloads(
  kube: Kube,
  namespace: string,
): Promise<{ workloads: Workload[]; whole: AnyObject[] }> {
  const lists = await Promise.all(
    WorkloadKind.options.map(async (kind) =>
      (await kube.list(anyKind(workloadType(kind)), namespace)).map((object) => ({ ...object, kind })),
    ),
  );
  const whole = lists.flat();
  return { workloads: whole.map((object) => Workload.parse(object)), whole };
}

/** Returns the objects that hold these fields, along with the `known` objects, by uid. */
async function objectsOf(kube: Kube, fields: Field[], known: AnyObject[]): Promise<Map<string, AnyObject>> {
  const owners = new Map(
    fields.filter(({ apiVersion }) => apiVersion !== 'apps/v1').map((field) => [field.uid, field]),
  );
  const found = await Promise.all(
    [...owners.values()].map((field) => kube.get(anyKind(field), field.namespace, field.name)),
  );
  return new Map([...known, ...found.flatMap((object) => object ?? [])].map((object) => [object.metadata.uid, object]));
}

export async function observe(kube: Kube, placement: WorkloadPlacement): Promise<Facts> {
  const { metadata, status } = placement;
  const returning = status.phase === 'RollingBack' || status.phase === 'Restoring';
  const handler = returning && status.workloads?.some(({ name }) => name === 'virt-handler');
  // Pods are read after their workloads, so that no pod is older than the workload status that it is compared with.
  const { workloads, whole } = await listWorkloads(kube, metadata.namespace);
  const [pods, vms, nodes, objects] = await Promise.all([
    kube.list(Pod, metadata.namespace),
    handler ? kube.list(Pod, '', { 'kubevirt.io': 'virt-launcher' }) : [],
    kube.list(Node, ''),
    objectsOf(
      kube,
      (status.changes ?? []).map(({ field }) => field),
      whole,
    ),
  ]);
  return { now: Date.now(), placement, workloads, pods: [...pods, ...vms], nodes, objects };
}

function listOwners(kube: Kube, type: Type, namespace: string): Promise<AnyObject[]> {
  return kube.list(anyKind(type), type.clusterScoped ? '' : namespace).catch((error: unknown) => {
    if (isNotFound(error)) return [];
    if (!isForbidden(error)) throw error;
    throw new Error(
      `Let the ServiceAccount ${accountOf('rescheduler')} get, list and patch ${type.plural} in ${type.apiVersion}`,
      { cause: error },
    );
  });
}

/** Reads everything that a plan needs. */
export async function survey(kube: Kube, { placement, workloads, nodes, objects: known }: Facts): Promise<Survey> {
  const { metadata, spec } = placement;
  const owners = [...(spec.owners ?? []), ...builtInOwners];
  const types = typesFor(owners, workloads);
  const [lists, pods, placements] = await Promise.all([
    Promise.all(types.map((type) => listOwners(kube, type, metadata.namespace))),
    kube.list(Pod, ''),
    kube.list(WorkloadPlacement, ''),
  ]);
  const own = (spec.dryRun ? metadata.annotations[annotations.previewOf] : undefined) ?? metadata.name;
  const self = placements.find((one) => one.metadata.namespace === metadata.namespace && one.metadata.name === own);
  const made = (own === metadata.name ? placement : self)?.status.changes ?? [];
  const byUid = await objectsOf(
    kube,
    made.map(({ field }) => field),
    [...known.values()],
  );
  // An object that is served in two API versions is used in only one: the version in which this placement changed it,
  // or else the first that is listed.
  const isTheVersion = (object: AnyObject): boolean => {
    if (!byUid.has(object.metadata.uid)) byUid.set(object.metadata.uid, object);
    return byUid.get(object.metadata.uid)?.apiVersion === object.apiVersion;
  };
  const objects = new Map(types.map((type, index) => [typeKey(type), lists[index]?.filter(isTheVersion) ?? []]));
  return {
    spec,
    owners,
    workloads,
    objects,
    unknown: [],
    made,
    others: placements.filter((one) => one !== self),
    byUid,
    nodes,
    pods,
  };
}
