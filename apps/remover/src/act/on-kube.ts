import {
  agentCommand,
  agentPaths,
  agentSetName,
  annotations,
  apps,
  cephxKeysName,
  luksKeyField,
  luksKeyName,
  luksRotationName,
  OsdNode,
  OsdOperation,
  ownLabels,
  rookAnnotations,
  rookKeyName,
  type TargetOsd,
  type WipeTask,
  wipeJobName,
} from '@spirula/api';
import { Claim, DaemonSet, Deployment, Job, type Kube, type Manifest, osdJob, Secret, variables } from '@spirula/kube';
import { known, type Observation } from '../observe/observe.ts';
import type { SeenOsd } from '../observe/osd.ts';
import { amend, type KubeStep } from '../steps.ts';

export async function actOnKube(kube: Kube, observation: Observation, step: KubeStep): Promise<void> {
  for (const id of 'ids' in step ? step.ids : [step.id]) {
    const seen = known(observation.osds.find((osd) => osd.facts.id === id));
    await actOnOsd(kube, observation, seen, step);
  }
}

async function actOnOsd(kube: Kube, observation: Observation, seen: SeenOsd, step: KubeStep): Promise<unknown> {
  const { operation } = observation.facts;
  const { id, workload, wipeJob } = seen.facts;
  const targetOsd = (): TargetOsd => known(operation.status.osds?.find((one) => one.id === id));
  const patch = (change: Partial<Manifest>): Promise<unknown> => kube.patch(Deployment, known(seen.deployment), change);
  const annotate = (values: Record<string, string | null>): Promise<unknown> =>
    patch({ metadata: { annotations: values } });

  switch (step.kind) {
    case 'hold': {
      const fate = targetOsd().fate;
      const isOld = workload?.record.uuid === targetOsd().uuid;
      return annotate({
        [annotations.heldBy]: operation.metadata.name,
        ...(isOld && { [annotations.fate]: fate, [rookAnnotations.inProgress]: fate === 'Remove' ? null : 'true' }),
      });
    }
    case 'release': {
      // A destroyed OSD's id that is kept for a new disk stays kept, even if a removal of that OSD was cancelled.
      const kept = { [annotations.fate]: workload?.fate === 'Remove' ? 'SwapData' : (workload?.fate ?? 'SwapData') };
      const ended = { [annotations.fate]: null, [rookAnnotations.inProgress]: null };
      return annotate({ [annotations.heldBy]: null, ...(workload?.readyForSwap ? kept : ended) });
    }
    case 'offerForSwap':
      await deleteSecret(kube, operation, cephxKeysName(targetOsd().uuid));
      // Rook's annotation tells other tools that the disk can be pulled, which that of a rebuild must not be.
      return annotate({
        [annotations.readyForSwap]: 'true',
        ...(targetOsd().fate !== 'Rebuild' && { [rookAnnotations.readyForSwap]: 'true' }),
      });
    case 'scale':
      return patch({ spec: { replicas: step.replicas } });
    case 'deleteDeployment':
      await deleteSecret(kube, operation, cephxKeysName(targetOsd().uuid));
      return kube.remove(Deployment, known(seen.deployment), 'Background');
    case 'createWipeJob':
      return createWipeJob(kube, observation, seen, step.task);
    case 'deleteWipeJob':
      return kube.remove(Job, known(wipeJob.job), 'Background');
    case 'retire':
      return retire(kube, known(seen.facts.node), targetOsd());
    case 'saveKey':
      return saveKey(kube, observation, targetOsd());
    case 'dropKey':
      await deleteSecret(kube, operation, known(targetOsd().keySecret));
      return kube.setStatus(OsdOperation, operation, amend(operation, [id], { keySecret: undefined }));
    case 'deleteClaims': {
      // The data claim is deleted last. As long as it names this OSD, the other claims and the key Secrets are known to
      // belong to this OSD too.
      const { data, metadata, wal } = seen.claims;
      for (const nameOf of [luksRotationName, luksKeyName, rookKeyName])
        await deleteSecret(kube, operation, nameOf(known(data).metadata.name));
      for (const claim of [wal, metadata, data]) if (claim) await kube.remove(Claim, claim, 'Background');
      return undefined;
    }
    case 'keepClaims':
      return kube.patch(Claim, known(seen.claims.data), {
        metadata: { annotations: { [annotations.removed]: targetOsd().uuid } },
      });
  }
}

async function createWipeJob(kube: Kube, { facts }: Observation, seen: SeenOsd, task: WipeTask): Promise<void> {
  const { operation, cluster } = facts;
  const { metadata, spec, status } = operation;
  const { id } = seen.facts;
  // The agent image is taken from the DaemonSet, because the OSD's own pod template may name an agent that is too old
  // to have the `wipe` command.
  const agents = await kube.get(DaemonSet, metadata.namespace, agentSetName(spec.cluster));
  const manifest = osdJob(operation, known(seen.deployment), {
    name: wipeJobName(id, metadata.uid),
    app: apps.wipe,
    container: {
      name: 'wipe',
      command: ['flock', '--no-fork', agentPaths.diskLock, ...agentCommand(agentPaths.copy, 'wipe')],
      env: variables({ SPIRULA_TASK: JSON.stringify(task) }),
    },
    withClaims: task.claims.length > 0,
    node: seen.facts.nodeGone ? undefined : status.osds?.find((targetOsd) => targetOsd.id === id)?.node,
    image: cluster?.status.image,
    agentImage: agents?.spec.template.spec.containers[0]?.image,
  });
  await kube.ensure(Job, manifest);
}

function retire(kube: Kube, node: OsdNode, { retire: disks = [], fate }: TargetOsd): Promise<unknown> {
  const others = (node.status.retired ?? []).filter(({ id }) => !disks.some((disk) => disk.id === id));
  const added = disks.map((disk) => ({ ...disk, removed: fate === 'Remove' || undefined }));
  return kube.setStatus(OsdNode, node, { retired: [...others, ...added] });
}

/**
 * Copies the OSD's dm-crypt key from the monitors into a Secret, which is read back before it is relied on. The Secret
 * has no owner reference, because the data is lost without the key.
 */
async function saveKey(
  kube: Kube,
  { facts: { operation }, ceph }: Observation,
  { id, uuid }: TargetOsd,
): Promise<void> {
  const { namespace } = operation.metadata;
  const key = await known(ceph).luksKey(uuid);
  if (!key) throw new Error(`The monitors have no dm-crypt key for osd.${id}, so its data cannot be kept. Cancel this`);
  const name = luksKeyName(uuid);
  const metadata = { name, namespace, labels: ownLabels(operation.spec.cluster) };
  await kube.ensure(Secret, { metadata, immutable: true, stringData: { [luksKeyField]: key } });
  if ((await kube.get(Secret, namespace, name))?.data[luksKeyField] !== key)
    throw new Error(`The Secret ${name} does not hold the dm-crypt key of osd.${id}. Delete it`);
  await kube.setStatus(OsdOperation, operation, amend(operation, [id], { keySecret: name }));
}

async function deleteSecret(kube: Kube, { metadata }: OsdOperation, name: string): Promise<void> {
  const secret = await kube.get(Secret, metadata.namespace, name);
  if (secret) await kube.remove(Secret, secret, 'Background');
}
