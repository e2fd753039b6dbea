import {
  apps,
  digestOf,
  isIrreversible,
  labels,
  OsdOperation,
  type OsdRecord,
  ownLabels,
  recordOf,
  rookAnnotations,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { announce, type Context } from '@spirula/controller';
import { BareDeployment } from '@spirula/kube';

// Rook's replace annotation on an OSD's Deployment stands for an OsdOperation. Setting the annotation creates the
// operation, and removing the annotation deletes it.

export type RookStep =
  | { kind: 'create'; name: string; record: OsdRecord }
  | { kind: 'withdraw'; operation: OsdOperation }
  | { kind: 'complain'; deployment: BareDeployment; record: OsdRecord; value: string };

const confirmation = (id: number): string => `yes-really-replace-osd-${id}`;

export function decideRequest(deployment: BareDeployment, operations: OsdOperation[]): RookStep | undefined {
  const record = recordOf(deployment);
  if (!record) return undefined;
  const name = `annotated-osd-${record.id}-${record.uuid.slice(0, 8)}`;
  const operation = operations.find(({ metadata }) => metadata.name === name);
  const value = deployment.metadata.annotations[rookAnnotations.replace];
  if (value === confirmation(record.id)) return operation ? undefined : { kind: 'create', name, record };
  // As in Rook, removing the annotation after the destroy changes nothing.
  if (operation && !operation.metadata.deletionTimestamp && !isIrreversible(operation.status.phase))
    return { kind: 'withdraw', operation };
  return value === undefined ? undefined : { kind: 'complain', deployment, record, value };
}

export async function reconcileRookRequests(context: Context, { namespace, name: cluster }: Key): Promise<Outcome> {
  const { kube } = context;
  // The operations are listed before the Deployments, so that no operation is withdrawn because of a Deployment that
  // was read before its annotation was set.
  const operations = await kube.list(OsdOperation, namespace, { [labels.cluster]: cluster });
  const failures: unknown[] = [];
  for (const deployment of await kube.list(BareDeployment, namespace, ownLabels(cluster, apps.osd))) {
    try {
      const step = decideRequest(deployment, operations);
      if (step) await act(context, namespace, cluster, step);
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return 'done';
}

async function act(context: Context, namespace: string, cluster: string, step: RookStep): Promise<void> {
  const { kube } = context;
  if (step.kind === 'withdraw') return kube.remove(OsdOperation, step.operation, 'Background');
  const { id, uuid } = step.record;
  if (step.kind === 'create') {
    return kube.ensure(OsdOperation, {
      metadata: { name: step.name, namespace, labels: ownLabels(cluster) },
      spec: { cluster, action: 'Replace', target: { osds: [id], uuids: [uuid] } },
    });
  }
  return announce(context, {
    on: [BareDeployment, step.deployment],
    id: `${uuid}/${digestOf(step.value)}`,
    subject: 'osd',
    reason: 'RequestIgnored',
    warning: true,
    message: `${rookAnnotations.replace} on osd.${id} is ignored, because its value is not ${confirmation(id)}.`,
    cluster,
    osd: id,
    uuid,
  });
}
