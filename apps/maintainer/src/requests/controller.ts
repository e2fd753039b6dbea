import { OsdNode, OsdOperation, ownLabels } from '@spirula/api';
import type { Ceph } from '@spirula/ceph';
import { reconciler } from '@spirula/controller';
import { canExpand, growthOf, mayHaveGrown } from '@spirula/disks';
import type { Kube } from '@spirula/kube';
import { loadScope, type Scope, type ScopeContext, viewCeph } from '@spirula/osd-workloads';
import { deciders } from '../deciders.ts';
import { observeClaims, unclaimed } from '../unfilled.ts';
import { growthName, type RequestFacts, type RequestStep } from './decide.ts';

async function observeGrown(kube: Kube, ceph: Ceph, { namespace, name }: Scope): Promise<RequestFacts['grown']> {
  const grown = [];
  for (const { status } of await kube.list(OsdNode, namespace, ownLabels(name)))
    for (const osd of status.osds ?? []) {
      if (osd.state !== 'Up' || osd.heldBy !== undefined || !mayHaveGrown(status, osd)) continue;
      const growth = growthOf(status, osd, await ceph.sizeOf(osd.id));
      const operation = growth && growthName(osd.id, osd.uuid, growth.diskBytes);
      if (operation && !(await kube.get(OsdOperation, namespace, operation)))
        grown.push({ id: osd.id, uuid: osd.uuid, name: operation });
    }
  return grown;
}

/** Creates the operations that nobody has to ask for: the fill of new OSDs, and the growth of an OSD with its disk. */
export const reconcileRequests = reconciler<{
  context: ScopeContext;
  subject: Scope;
  observation: { facts: RequestFacts };
  step: RequestStep;
}>({
  load: (context, { namespace, name }) => loadScope(context, namespace, name),
  async observe(context, scope) {
    const { kube } = context;
    const claims = await observeClaims(kube, scope.namespace, scope.name);
    const view = await viewCeph(
      context,
      scope,
      claims.osds.map(({ record }) => record),
    );
    if ('state' in view) return view;
    const { ceph, map } = view;
    const unfilled = unclaimed(claims, map, await ceph.crush(map)).map(({ id, uuid }) => ({ id, uuid }));
    const grown = canExpand(scope.cluster.status.ceph?.versions) ? await observeGrown(kube, ceph, scope) : [];
    return { facts: { cluster: scope.cluster, epoch: map.epoch, operations: claims.operations, unfilled, grown } };
  },
  decide: deciders.requests,
  async act({ kube, bus }, { facts }, step) {
    const { name: cluster, namespace } = facts.cluster.metadata;
    if (step.kind === 'hint') await bus.hint('maintainer', { kind: 'operation', namespace, name: step.name });
    if (step.kind !== 'create') return 'done';
    const metadata = { name: step.name, namespace, labels: ownLabels(cluster) };
    await kube.ensure(OsdOperation, { metadata, spec: { cluster, ...step.spec } });
    return { againInMs: 1000 };
  },
});
