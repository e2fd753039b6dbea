import { isFinal, jobName, OsdNode, osdNodeName, OsdOperation, type ReconcileStatus } from '@spirula/api';
import { lookUp } from '@spirula/ceph';
import { reconciler } from '@spirula/controller';
import { type Host, hostnameOf, hostOf, volumesOn } from '@spirula/disks';
import { Job, listVolumes, Node, observeJob } from '@spirula/kube';
import { diskTaskJob, type Scope, type ScopeContext, viewCeph } from '@spirula/osd-workloads';
import { deciders } from '../deciders.ts';
import { actOnStatus, loaderFor, report, type Subject } from '../operation.ts';
import type { WipeFacts, WipeStep } from './decide.ts';

interface Observation {
  facts: WipeFacts;
  scope?: Scope;
  host?: Host;
}

const jobNameOf = ({ metadata, spec, status }: OsdOperation): string =>
  jobName(status.phase === 'Wiping' ? 'wipe' : 'inspect', spec.target.node ?? '', metadata.uid);

async function observe(context: ScopeContext, { operation, scope }: Subject): Promise<Observation | ReconcileStatus> {
  const { kube } = context;
  const { metadata, spec, status } = operation;
  if (isFinal(status.phase)) return { facts: { operation, job: { state: 'Absent' } } };
  const name = spec.target.node ?? '';
  const [node, object, volumes, job] = await Promise.all([
    kube.get(OsdNode, metadata.namespace, osdNodeName(spec.cluster, name)),
    kube.get(Node, '', name),
    listVolumes(kube),
    observeJob(kube, metadata.namespace, jobNameOf(operation)),
  ]);
  const host = object && hostOf(object);
  const facts = { operation, cluster: scope?.cluster, node, volumes: host && volumesOn(host, ...volumes), job };
  if (!scope) return { facts };
  const view = await viewCeph(context, scope, node?.status.osds);
  if ('state' in view) return view;
  const inCeph = status.contents?.osds.flatMap((uuid) => lookUp(view.map).byUuid.get(uuid)?.id ?? []);
  return { facts: { ...facts, epoch: view.map.epoch, inCeph }, scope, host };
}

/** Erases a disk that no OSD uses. */
export const reconcileWipe = reconciler<{
  context: ScopeContext;
  subject: Subject;
  observation: Observation;
  step: WipeStep;
}>({
  load: loaderFor('Wipe', 'ForecastWipe'),
  observe,
  decide: deciders.wipe,
  cannotBeUndone: (step) => step.kind === 'createJob' && step.task.erase !== undefined,
  requestBehind: ({ operation }, { kind }) => (kind === 'createJob' ? [OsdOperation, operation] : undefined),
  async act(context, { facts: { operation }, scope, host }, step) {
    if (step.kind !== 'createJob') return actOnStatus(context, operation, step);
    if (scope && host)
      await context.kube.ensure(Job, diskTaskJob(scope, jobNameOf(operation), operation, hostnameOf(host), step.task));
    return undefined;
  },
  report,
});
