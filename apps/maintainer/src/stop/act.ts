import {
  agentCommand,
  agentPaths,
  annotations,
  apps,
  OsdOperation,
  type OsdRecord,
  ownLabels,
  shellNotice,
} from '@spirula/api';
import type { Outcome } from '@spirula/bus';
import { ofOperation, releaseOf, reservationsFor } from '@spirula/disruptions';
import { Deployment, Job, type Manifest, osdJob, variables } from '@spirula/kube';
import { nodeRoot, type ScopeContext } from '@spirula/osd-workloads';
import { removeTrials } from '@spirula/preflight';
import { isMap } from '@spirula/storage-spec';
import { actOnStatus, isStatusStep } from '../operation.ts';
import { defaultShellSeconds, type StopStep } from './facts.ts';
import { jobNameOf, type Observation } from './observe.ts';

/** Moving a database of some hundred gigabytes off a hard disk can take hours. */
const reconfigureSeconds = 6 * 3600;

function jobFor({ agentImage }: ScopeContext, operation: OsdOperation, deployment: Deployment): Manifest {
  const { spec, status } = operation;
  const common = {
    name: jobNameOf(operation),
    app: apps.maintenance,
    withClaims: true,
    node: status.kept?.[0]?.node,
    agentImage,
  };
  if (spec.action === 'Shell') {
    const seconds = spec.seconds ?? defaultShellSeconds;
    const readinessProbe = { exec: { command: ['test', '-e', shellNotice] }, periodSeconds: 2, timeoutSeconds: 10 };
    const container = {
      name: 'shell',
      command: agentCommand(agentPaths.copy, 'shell', String(seconds)),
      readinessProbe,
    };
    return osdJob(operation, deployment, { ...common, container, deadlineSeconds: seconds + 600 });
  }
  const container = {
    name: 'reconfigure',
    command: ['flock', '--no-fork', agentPaths.diskLock, ...agentCommand(agentPaths.copy, 'reconfigure')],
    env: variables({ SPIRULA_TASK: JSON.stringify(status.change) }),
  };
  return osdJob(operation, deployment, {
    ...common,
    container,
    deadlineSeconds: reconfigureSeconds,
    graceSeconds: reconfigureSeconds,
    mounts: [nodeRoot],
  });
}

/** Returns the patch that gives a stopped OSD's pod another record, and the present agent. */
function podWith({ spec }: Deployment, record: OsdRecord, agentImage: string): object {
  const [osd, ...sidecars] = spec.template.spec.containers;
  const env = osd.env.map((one) =>
    isMap(one) && one.name === 'SPIRULA_OSD' ? variables({ SPIRULA_OSD: JSON.stringify(record) })[0] : one,
  );
  const initContainers = spec.template.spec.initContainers.map((install) => ({ ...install, image: agentImage }));
  return { template: { spec: { containers: [{ ...osd, env }, ...sidecars], initContainers } } };
}

export async function act(
  context: ScopeContext,
  observation: Observation,
  step: Exclude<StopStep, { kind: 'ask' }>,
): Promise<Outcome | undefined> {
  const { kube } = context;
  const { facts, view, deployment, disruptions } = observation;
  const { operation, osd, job, reservations } = facts;
  const { name, namespace } = operation.metadata;
  const { cluster } = operation.spec;
  if (isStatusStep(step)) return actOnStatus(context, operation, step);
  const patch = async (change: Partial<Manifest>): Promise<void> => {
    if (deployment) await kube.patch(Deployment, deployment, change);
  };

  switch (step.kind) {
    case 'hold':
      await patch({ metadata: { annotations: { [annotations.heldBy]: name, [annotations.fate]: 'Keep' } } });
      break;
    case 'release':
      await removeTrials(kube, namespace, cluster, name);
      await patch({ metadata: { annotations: { [annotations.heldBy]: null, [annotations.fate]: null } } });
      break;
    case 'reserve':
      await disruptions.write(reservationsFor(osd ? [osd] : [], { operation: name }, step.nooutSeconds));
      break;
    case 'releaseReservation':
      await disruptions.write(releaseOf(reservations.filter(ofOperation(name))));
      break;
    case 'scale':
      await patch({ spec: { replicas: step.replicas } });
      break;
    case 'createJob':
      if (deployment) await kube.ensure(Job, jobFor(context, operation, deployment));
      break;
    case 'deleteJob':
      if (job.job) await kube.remove(Job, job.job, 'Background');
      break;
    case 'rewrite':
      await patch({
        metadata: { annotations: { [annotations.osd]: JSON.stringify(step.record) } },
        ...(step.withAgent && deployment && { spec: podWith(deployment, step.record, context.agentImage) }),
      });
      break;
    case 'setClass':
      if (osd) await view?.ceph.setDeviceClass(osd.id, step.deviceClass);
      break;
    case 'requestFill': {
      const { weight, osd: kept } = step;
      await kube.ensure(OsdOperation, {
        metadata: {
          name: `fill-osd-${kept.id}-${operation.metadata.uid.slice(0, 8)}`,
          namespace,
          labels: ownLabels(cluster),
        },
        spec: { cluster, action: 'Fill', target: { osds: [kept.id], uuids: [kept.uuid] }, weight },
      });
      await kube.setStatus(OsdOperation, operation, { kept: [{ ...kept, weight }] });
    }
  }
  return undefined;
}
