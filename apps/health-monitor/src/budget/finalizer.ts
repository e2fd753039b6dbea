import { nooutFinalizer, OsdCluster } from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import type { Connections } from '@spirula/ceph-access';
import type { Context } from '@spirula/controller';
import { setFinalizer } from '@spirula/controller/journal';
import { isConflict, type Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { applyNoout, planNoout, readFlags } from './noout.ts';
import { reportBudget } from './report.ts';

// Ceph's noout does not expire, and only the OsdCluster says how to reach Ceph. So the OsdCluster has a finalizer for
// as long as a noout flag that Spirula set is recorded.

/**
 * Adds or removes the finalizer. Call this before a noout flag is recorded. The write fails with a conflict if the
 * OsdCluster has changed, for example by being deleted.
 */
export async function holdDeletion(kube: Kube, cluster: OsdCluster, hasFlags: boolean): Promise<void> {
  if (cluster.metadata.finalizers.includes(nooutFinalizer) !== hasFlags)
    await setFinalizer(kube, OsdCluster, cluster, nooutFinalizer, hasFlags);
}

/** Clears the noout flags of an OsdCluster that is being deleted, and then removes its finalizer. */
export async function releaseDeletion(
  context: Context,
  connections: Connections,
  cluster: OsdCluster,
): Promise<Outcome> {
  const { kube } = context;
  const { namespace, name, generation } = cluster.metadata;
  const flags = await readFlags(kube, namespace, name);
  if (flags.entries.size === 0) {
    await holdDeletion(kube, cluster, false);
    return 'done';
  }
  try {
    const { ceph } = await connections.to(cluster);
    await applyNoout(ceph, flags, planNoout([...flags.entries.values()], [], await ceph.osdMap(), Date.now()));
    return { againInMs: 1 };
  } catch (error) {
    if (isConflict(error)) throw error;
    const message = `The OsdCluster is deleted once its noout flags are cleared, which failed: ${messageOf(error)} If Ceph is gone for good, remove the finalizer ${nooutFinalizer}.`;
    await reportBudget(context, cluster, { observedGeneration: generation, open: false, message });
    return { againInMs: 2000 };
  }
}
