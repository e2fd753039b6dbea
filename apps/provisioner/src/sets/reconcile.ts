import {
  apps,
  type DeviceSetStatus,
  dispositionOf,
  OsdCluster,
  ownLabels,
  plural,
  type ReconcileStatus,
  recordOf,
  statusFor,
  worst,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { BareDeployment, Claim, retryOnConflict } from '@spirula/kube';
import { loadScope } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { stateOf } from '../running.ts';
import { reconcileMember } from './controller.ts';
import { membersOf } from './members.ts';
import { observeNewMembers } from './new-members.ts';
import type { MemberState } from './observe.ts';

/** Reconciles the OSDs of a cluster's device sets. A member that fails is reported, and holds up no other member. */
export async function reconcileSets(context: Provisioner, key: Key): Promise<Outcome> {
  const { kube, bus } = context;
  const scope = await loadScope(context, key.namespace, key.name);
  if (!scope) return 'done';
  const { deviceSets } = scope.settings.storage;
  const states = new Map<string, MemberState[]>(deviceSets.map(({ name }) => [name, []]));
  // The claims are read before the Deployments. A replacement sets the Deployment's disposition before it deletes a
  // claim, so if a claim is missing here, the Deployment that is read next already shows the disposition.
  const claims = await kube.list(Claim, key.namespace, ownLabels(key.name));
  const deployments =
    deviceSets.length > 0 ? await kube.list(BareDeployment, key.namespace, ownLabels(key.name, apps.osd)) : [];
  if (deviceSets.length === 0 && claims.length === 0 && !scope.cluster.status.deviceSets) return 'done';
  const kept = deployments.flatMap(
    (deployment) => (dispositionOf(deployment) === 'SwapData' && recordOf(deployment)) || [],
  );
  for (const member of await observeNewMembers(context, scope, membersOf(scope, claims, kept), claims)) {
    const state = await retryOnConflict(() => reconcileMember(context, scope, member));
    states.set(member.setName, [...(states.get(member.setName) ?? []), state]);
  }

  const statusOf = (cluster: OsdCluster, name: string, members: MemberState[]): DeviceSetStatus => {
    const osds = members.flatMap(({ osd }) => osd ?? []);
    const ready: ReconcileStatus = { state: 'Ready', reason: 'Settled', message: `${plural(osds.length, 'OSD')} up.` };
    const reconcileStatus = worst(members.flatMap((member) => member.reconcileStatus ?? [])) ?? ready;
    const previous = cluster.status.deviceSets?.find((set) => set.name === name) ?? {};
    return {
      name,
      wanted: deviceSets.find((set) => set.name === name)?.count ?? 0,
      osds: osds.length,
      up: osds.filter((osd) => stateOf(osd) === 'Up').length,
      in: osds.filter(({ ceph, record }) => ceph?.uuid === record.uuid && ceph.in).length,
      ...statusFor(reconcileStatus, previous, scope.cluster.metadata.generation, new Date()),
    };
  };
  await retryOnConflict(async () => {
    const cluster = await kube.get(OsdCluster, key.namespace, key.name);
    if (!cluster) return;
    const all = [...states].map(([name, members]) => statusOf(cluster, name, members));
    await kube.setStatus(OsdCluster, cluster, { deviceSets: all.length > 0 ? all : undefined });
  });
  await bus.hint('provisioner', { ...key, kind: 'cluster' });
  const waiting = [...states.values()].flat().flatMap(({ reconcileStatus }) => reconcileStatus ?? []);
  const dueInMs = [...states.values()]
    .flat()
    .reduce((soonest, state) => Math.min(soonest, state.dueInMs ?? Infinity), Infinity);
  // A rotation that is further off needs no requeue, because the watcher's resync comes round before it.
  if (waiting.length === 0) return dueInMs < 600_000 ? { againInMs: Math.ceil(dueInMs) } : 'done';
  return { againInMs: waiting.some(({ state }) => state === 'Reconciling') ? 2000 : 10_000 };
}
