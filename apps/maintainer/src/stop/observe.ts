import {
  annotations,
  deploymentName,
  isFinal,
  jobName,
  OsdNode,
  osdNodeName,
  OsdOperation,
  type OsdRecord,
  osdSelector,
  type ReconcileStatus,
  recordOf,
} from '@spirula/api';
import { haveRejoined, lookUp } from '@spirula/ceph';
import { hostOf, volumesOn } from '@spirula/disks';
import { type DisruptionReservation, observeEvictions, readDisruptions } from '@spirula/disruptions';
import { blockerOfStop, unguarded } from '@spirula/disruptions/stopping';
import {
  type ConfigMapStore,
  Deployment,
  deploymentTrouble,
  Job,
  jobRunOf,
  type Kube,
  listVolumes,
  Node,
  Pod,
  podsLeft,
  podsOfJob,
} from '@spirula/kube';
import { type CephView, type Scope, type ScopeContext, viewCeph } from '@spirula/osd-workloads';
import { preflight, templateOf, WholeDeployment } from '@spirula/preflight';
import { readSettings } from '@spirula/storage-spec';
import { readRejoining } from '@spirula/waves';
import type { Subject } from '../operation.ts';
import type { StopFacts, StopStep, Workload } from './facts.ts';

export interface Observation {
  facts: StopFacts;
  scope?: Scope;
  view?: CephView;
  deployment?: Deployment;
  disruptions: ConfigMapStore<DisruptionReservation>;
}

export function jobNameOf({ metadata, spec }: OsdOperation): string {
  return jobName(spec.action === 'Shell' ? 'shell' : 'reconfigure', `osd-${spec.target.osds?.[0]}`, metadata.uid);
}

async function observeWorkload(
  kube: Kube,
  { metadata, spec }: OsdOperation,
  deployment: Deployment,
): Promise<Workload | undefined> {
  const record = recordOf(deployment);
  if (!record) return undefined;
  const pods = await kube.list(Pod, metadata.namespace, osdSelector(spec.cluster, record.id));
  const heldBy = deployment.metadata.annotations[annotations.heldBy];
  const holder =
    heldBy === undefined || heldBy === metadata.name
      ? undefined
      : await kube.get(OsdOperation, metadata.namespace, heldBy);
  return {
    record,
    replicas: deployment.spec.replicas,
    heldBy: heldBy === metadata.name || (holder && !isFinal(holder.status.phase)) ? heldBy : undefined,
    pods: podsLeft(deployment, pods),
    podNode: pods.map((pod) => pod.spec.nodeName).find(Boolean),
    podTrouble: deploymentTrouble(deployment, pods),
  };
}

async function observeLayout(
  kube: Kube,
  { name, namespace }: Scope,
  { ceph }: CephView,
  record: OsdRecord,
): Promise<StopFacts['layout']> {
  const [crush, deviceBytes] = await Promise.all([ceph.crush(), ceph.sizeOf(record.id)]);
  if (record.node === undefined || !record.disk) return { crush };
  const [node, object, volumes] = await Promise.all([
    kube.get(OsdNode, namespace, osdNodeName(name, record.node)),
    kube.get(Node, '', record.node),
    listVolumes(kube),
  ]);
  const host = object && hostOf(object);
  return { node, host, volumes: host && volumesOn(host, ...volumes), crush, deviceBytes };
}

export async function observe(
  context: ScopeContext,
  { operation, scope }: Subject,
): Promise<Observation | ReconcileStatus> {
  const { kube } = context;
  const { metadata, spec, status } = operation;
  const { namespace } = metadata;
  const [disruptions, deployment, job] = await Promise.all([
    readDisruptions(kube, namespace, spec.cluster),
    kube.get(Deployment, namespace, deploymentName(spec.cluster, spec.target.osds?.[0] ?? -1)),
    kube.get(Job, namespace, jobNameOf(operation)),
  ]);
  const pods = await podsOfJob(kube, namespace, jobNameOf(operation));
  const isReady = (pod: Pod): boolean =>
    pod.status.conditions.some(({ type, status: is }) => type === 'Ready' && is === 'True');
  const workload = deployment && (await observeWorkload(kube, operation, deployment));
  const facts: StopFacts = {
    now: Date.now(),
    operation,
    cluster: scope?.cluster,
    settings: scope?.settings ?? readSettings(undefined),
    workload,
    reservations: [...disruptions.entries.values()],
    job: jobRunOf(job, pods),
    hasPresentAgent: deployment?.spec.template.spec.initContainers.every(({ image }) => image === context.agentImage),
    readyPod: spec.action === 'Shell' ? pods.find(isReady)?.metadata.name : undefined,
  };
  const seen = { facts, scope, deployment, disruptions };
  // Closing a shell and starting its OSD need no answer from Ceph, which may be down for the lack of that very OSD.
  const isRestoring = status.phase === 'Working' || (status.kept !== undefined && workload?.replicas === 0);
  if (!scope || !workload || isFinal(status.phase) || isRestoring) return seen;

  const view = await viewCeph(context, scope, [workload.record]);
  if ('state' in view) return view;
  const layout = spec.action.endsWith('Reconfigure')
    ? await observeLayout(kube, scope, view, workload.record)
    : undefined;
  const { map } = view;
  return { ...seen, view, facts: { ...facts, map, osd: lookUp(map).byUuid.get(workload.record.uuid), layout } };
}

export async function answer(
  { kube }: ScopeContext,
  { facts, scope, view, deployment }: Observation,
  question: Extract<StopStep, { kind: 'ask' }>,
): Promise<Partial<StopFacts>> {
  const { operation, workload, osd, reservations } = facts;
  if (!scope || !view || !deployment || !workload || !osd) return {};
  const { ceph, map } = view;
  switch (question.for) {
    case 'start': {
      const whole = await kube.get(WholeDeployment, scope.namespace, deployment.metadata.name);
      const successor = {
        record: workload.record,
        template: templateOf(whole ?? {}),
        replaces: osdSelector(scope.name, osd.id),
      };
      const { waits } = await preflight(kube, scope, operation.metadata.name, [successor]);
      return { start: { blocker: waits.get(osd.id)?.reconcileStatus } };
    }
    case 'stop': {
      const evictions = await observeEvictions(kube, scope.namespace, scope.name);
      const { stopAnyway } = scope.settings.policy;
      const blocker = await blockerOfStop([osd.id], {
        ceph,
        map,
        reservations,
        leaving: evictions.leaving,
        stopAnyway,
      });
      return { stop: { blocker, unguarded: unguarded(reservations, evictions, map) } };
    }
    case 'rejoined':
      return { hasRejoined: haveRejoined(await readRejoining(view, [osd]), [osd]) };
  }
}
