import { OsdNode, OsdOperation, ownLabels, type ReconcileStatus } from '@spirula/api';
import type { Key } from '@spirula/bus';
import { tooLarge } from '@spirula/ceph';
import { retrying } from '@spirula/controller';
import { type Host, hostOf } from '@spirula/disks';
import { Node } from '@spirula/kube';
import { type CephView, loadScope, observeStretch, type Scope, viewCeph } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import type { ClusterFacts } from './decide.ts';

export interface ClusterSubject {
  scope: Scope;
  hosts: Host[];
  nodes: OsdNode[];
}

export interface ClusterObservation extends ClusterSubject {
  facts: ClusterFacts;
  view: CephView;
}

export async function load(context: Provisioner, { namespace, name }: Key): Promise<ClusterSubject | undefined> {
  const { kube } = context;
  const scope = await loadScope(context, namespace, name);
  if (!scope) return undefined;
  const [objects, nodes] = await Promise.all([kube.list(Node, ''), kube.list(OsdNode, namespace, ownLabels(name))]);
  return { scope, hosts: objects.map(hostOf), nodes };
}

export async function observe(
  context: Provisioner,
  subject: ClusterSubject,
): Promise<ClusterObservation | ReconcileStatus> {
  const { scope } = subject;
  const { name, namespace } = scope;
  // The cached connection is expired first, because the hint that a monitor has moved arrives only once.
  await context.connections.expire(namespace, name);
  const view = await viewCeph(context, scope, [], { anySize: true });
  if ('state' in view) return view;
  const read = await Promise.all([
    context.kube.list(OsdOperation, namespace, ownLabels(name)),
    observeStretch(context.kube, scope, view),
  ]).then(([operations, stretch]) => ({ operations, stretch }), unread);
  return { ...subject, view, facts: { ...subject, operations: [], trouble: tooLarge(view.map), ...read } };
}

/** A read that fails must not end the pass, because the monitors' addresses are still to be written. */
export const unread = (error: unknown): Partial<ClusterFacts> => ({ trouble: retrying(error) });

/** Finds the lowest free OSD ids, for as long as each has a cephx key. */
export async function findStrayKeys({ ceph, map }: CephView): Promise<number[]> {
  const taken = new Set(map.osds.map(({ id }) => id));
  const stray: number[] = [];
  for (let id = 0; ; id++) {
    if (taken.has(id)) continue;
    // The key is checked before the OSD map is read: while the key exists, no new OSD can get this id.
    if (!(await ceph.hasKey(id)) || (await ceph.osdMap()).osds.some((osd) => osd.id === id)) return stray;
    stray.push(id);
  }
}
