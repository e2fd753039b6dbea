import {
  blocklistEntriesOf,
  fenceFinalizer,
  holdsFence,
  labels,
  labelValue,
  NodeEvacuation,
  OsdOperation,
} from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import type { Ceph } from '@spirula/ceph';
import { type Context, isLate } from '@spirula/controller';
import { record, setFinalizer } from '@spirula/controller/journal';
import type { Kube } from '@spirula/kube';
import { Attachment, Node, Pod } from '../kinds.ts';
import { fenceSeconds } from './decide.ts';
import type { Step } from './facts.ts';
import type { Observation } from './observe.ts';

/** Runs `work` on every item, even if some fail, and then throws the first failure. */
async function forEach<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const failure = (await Promise.allSettled(items.map(work))).find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

/**
 * Unblocks the entries that no evacuation wants. It runs after a `block` that finished late, because the fence may have
 * been lifted meanwhile, and the node may be healthy.
 */
async function unblockUnwanted(kube: Kube, ceph: Ceph, namespace: string, entries: string[]): Promise<void> {
  const fences = (await kube.list(NodeEvacuation, namespace)).filter(
    (one) => holdsFence(one) && one.status.phase !== 'Restoring',
  );
  const wanted = fences.flatMap(({ status }) => blocklistEntriesOf(status));
  await forEach(
    entries.filter((entry) => !wanted.includes(entry)),
    (entry) => ceph.unblock(entry),
  );
}

export async function act({ kube }: Context, { facts, ceph }: Observation, step: Step): Promise<Outcome | undefined> {
  const { now, evacuation, osds } = facts;
  const { metadata, spec } = evacuation;
  switch (step.kind) {
    case 'record':
      await record(kube, NodeEvacuation, evacuation, step);
      if (step.event !== undefined) break;
      return step.againInMs === 'never' ? 'done' : { againInMs: step.againInMs };
    case 'finalizer':
      await setFinalizer(kube, NodeEvacuation, evacuation, fenceFinalizer, step.present);
      break;
    case 'unconfirm':
      await kube.patch(NodeEvacuation, evacuation, { spec: { confirmed: null } });
      break;
    case 'taint':
      await kube.patch(Node, step.node, { spec: { taints: step.taints } });
      break;
    case 'block':
      await forEach(step.entries, (entry) => ceph.block(entry, fenceSeconds)).finally(async () => {
        if (isLate(now)) await unblockUnwanted(kube, ceph, metadata.namespace, step.entries);
      });
      break;
    case 'unblock':
      await forEach(step.entries, (entry) => ceph.unblock(entry));
      break;
    case 'evict':
      await forEach(step.pods, (pod) => kube.remove(Pod, pod, 'Background', 0));
      break;
    case 'detach':
      await forEach(step.attachments, (attachment) => kube.remove(Attachment, attachment, 'Background'));
      break;
    case 'propose':
      await kube.ensure(OsdOperation, {
        metadata: {
          name: step.name,
          namespace: metadata.namespace,
          labels: { [labels.evacuation]: labelValue(metadata.name) },
        },
        spec: { cluster: spec.cluster, action: 'Remove', target: { node: spec.node, uuids: osds }, proposed: true },
      });
      break;
    case 'withdraw':
      await kube.remove(OsdOperation, step.proposal, 'Background');
  }
  return undefined;
}
