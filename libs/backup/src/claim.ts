import { randomBytes } from 'node:crypto';
import { isRbd } from '@spirula/ceph-access/csi';
import { Claim, isForbidden, kind, type Kube, type Manifest, Namespace, Node, retryOnConflict } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { z } from 'zod';
import type { Backup } from './backup.ts';
import { planEncryption, setMetadata } from './encryption.ts';
import { interrupted } from './program.ts';
import { specOf } from './rbd.ts';
import { fillImage } from './restore.ts';
import { secretOf, StorageClass } from './storage-class.ts';
import type { Tools } from './tools.ts';
import { type Locator, PersistentVolume, restoringPrefix } from './volumes.ts';

// Ceph-CSI provisions the volume for a claim with a name that no pod knows. Only when its image is whole is it bound to
// the claim that was asked for, so that no pod mounts a part of it.

const provisionMs = 300_000;

const CsiNode = kind('storage.k8s.io/v1', 'CSINode', {
  spec: z.object({ drivers: z.array(z.object({ name: z.string() })).nullish() }),
});
const BoundClaim = kind('v1', 'PersistentVolumeClaim', { spec: z.object({ volumeName: z.string().optional() }) });

interface Wish {
  namespace: string;
  name: string;
  storageClass: string;
}

/** Throws unless its volumes are in this Ceph cluster, and can hold what the backup has. */
async function requireFitting(storageClass: StorageClass, backup: Backup, locator: Locator): Promise<void> {
  const { metadata, provisioner: driver, parameters } = storageClass;
  const another = 'Name another with --storage-class';
  const source = {
    driver,
    volumeHandle: '',
    volumeAttributes: { ...parameters, imageName: 'any' },
    nodeStageSecretRef: secretOf(storageClass),
  };
  if (!isRbd(source))
    throw new Error(`The StorageClass ${metadata.name} is not one of Ceph-CSI's for RBD. ${another}.`);
  if ((await locator.locate(source)).in !== 'thisCluster')
    throw new Error(
      `The StorageClass ${metadata.name} is of the Ceph cluster ${parameters.clusterID}. If that is this one, pass it as --cluster-id.`,
    );
  const [had, has] = [backup.fsType || 'ext4', parameters['csi.storage.k8s.io/fstype'] ?? 'ext4'];
  if (backup.volumeMode === 'Filesystem' && had !== has)
    throw new Error(
      `The backup holds ${had}, and the StorageClass ${metadata.name} would mount it as ${has}. ${another}.`,
    );
}

/** A class that waits for the first consumer provisions nothing until it is told of a node. */
async function selectedNode(kube: Kube, { provisioner, volumeBindingMode }: StorageClass): Promise<object> {
  if (volumeBindingMode !== 'WaitForFirstConsumer') return {};
  const [nodes, csiNodes] = await Promise.all([kube.list(Node, ''), kube.list(CsiNode, '')]);
  const served = csiNodes
    .filter(({ spec }) => spec.drivers?.some(({ name }) => name === provisioner))
    .map(({ metadata }) => metadata.name);
  const node = nodes.find(({ metadata, spec }) => !spec.unschedulable && served.includes(metadata.name));
  if (!node) throw new Error(`No node that takes pods runs the driver ${provisioner}. Start Ceph-CSI first.`);
  return { 'volume.kubernetes.io/selected-node': node.metadata.name };
}

async function untilProvisioned(kube: Kube, namespace: string, name: string): Promise<string> {
  for (const end = Date.now() + provisionMs; Date.now() < end; await pause(500, interrupted)) {
    interrupted.throwIfAborted();
    const volumeName = (await kube.get(BoundClaim, namespace, name))?.spec.volumeName;
    if (volumeName) return volumeName;
  }
  throw new Error(`Ceph-CSI has provisioned no volume in five minutes. "kubectl -n ${namespace} get events" says why.`);
}

/** Throws if the claim could not be made. Else it returns the function that restores to it, and gives its image. */
export async function planClaim(
  kube: Kube,
  tools: Tools,
  locator: Locator,
  backup: Backup,
  { namespace, name, storageClass: storageClassName }: Wish,
): Promise<() => Promise<string>> {
  const [space, existing, storageClass] = await Promise.all([
    kube.get(Namespace, '', namespace),
    kube.get(Claim, namespace, name),
    storageClassName ? kube.get(StorageClass, '', storageClassName) : undefined,
  ]);
  if (!space) throw new Error(`There is no namespace ${namespace}. Create it first.`);
  if (existing)
    throw new Error(`The claim ${namespace}/${name} exists, and a restore never writes over one. Choose another name.`);
  if (!storageClass) throw new Error(`There is no StorageClass "${storageClassName}". Name one with --storage-class.`);
  await requireFitting(storageClass, backup, locator);
  const metadataFor = await planEncryption(kube, backup, storageClass, namespace);

  const spec = {
    storageClassName,
    volumeMode: backup.volumeMode,
    accessModes: backup.accessModes.split(' '),
    resources: { requests: { storage: String(backup.size) } },
  };
  const interim: Manifest = {
    metadata: {
      name: restoringPrefix + randomBytes(4).toString('hex'),
      namespace,
      annotations: await selectedNode(kube, storageClass),
    },
    // Ceph-CSI makes no empty volume that is read-only.
    spec: { ...spec, accessModes: ['ReadWriteOnce'] },
  };
  await kube.mayCreate(Claim, { metadata: { name, namespace }, spec });

  const fill = async (volumeName: string): Promise<string> => {
    const csi = (await kube.get(PersistentVolume, '', volumeName))?.spec.csi;
    const found = csi && (await locator.locate(csi));
    if (!csi || found?.in !== 'thisCluster')
      throw new Error(`The image of the volume ${volumeName} is not in this Ceph cluster`);
    const image = specOf(found.image);
    const provisioned = await tools.rbd.sizeOf(image);
    await fillImage(tools, backup, image);
    // Ceph-CSI rounds a size up, and each layer sets the size that the image had.
    if (provisioned > backup.size) await tools.rbd.run('resize', [image], `--size=${provisioned}B`, '--no-progress');
    await setMetadata(tools.rbd, image, metadataFor(csi.volumeHandle));
    return image;
  };

  const fillInterim = async (): Promise<{ image: string; volumeName: string }> => {
    const made = await kube.create(Claim, interim);
    try {
      const volumeName = await untilProvisioned(kube, namespace, made.metadata.name);
      await requireNew(kube, volumeName, made);
      // Whatever the class says, a volume that is only partly filled goes with the interim claim.
      await patchVolume(kube, volumeName, { persistentVolumeReclaimPolicy: 'Delete' });
      const image = await fill(volumeName);
      // Kubernetes never reclaims a volume that names its claim without a uid, and keeps it for that claim.
      await patchVolume(kube, volumeName, {
        claimRef: { name, uid: null, resourceVersion: null },
        accessModes: spec.accessModes,
        persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      });
      return { image, volumeName };
    } finally {
      await removeClaim(kube, namespace, made.metadata.name).catch((error: unknown) =>
        tools.warn(`The claim ${namespace}/${made.metadata.name} is left over: ${messageOf(error)}`),
      );
    }
  };

  return async () => {
    const { image, volumeName } = await fillInterim();
    await createClaim(kube, { metadata: { name, namespace }, spec: { ...spec, volumeName } }).catch(
      (cause: unknown) => {
        const fix = `Make a claim of that name with "volumeName: ${volumeName}"`;
        throw new Error(`The volume is restored, but the claim ${namespace}/${name} was refused. ${fix}`, { cause });
      },
    );
    return image;
  };
}

/** Kubernetes binds a claim to any free volume of its class before it has one provisioned, and such a volume may hold data. */
async function requireNew(kube: Kube, volumeName: string, { metadata }: Claim): Promise<void> {
  if (volumeName.endsWith(metadata.uid)) return;
  // Its data must also survive the deletion of the claim.
  await patchVolume(kube, volumeName, { persistentVolumeReclaimPolicy: 'Retain' });
  throw new Error(
    `Kubernetes chose the free PersistentVolume ${volumeName}, and a restore never writes over one. That volume is now retained and released. Run the restore again.`,
  );
}

function patchVolume(kube: Kube, name: string, spec: object): Promise<void> {
  return retryOnConflict(async () => {
    const volume = await kube.get(PersistentVolume, '', name);
    if (!volume) throw new Error(`The PersistentVolume ${name} is gone`);
    await kube.patch(PersistentVolume, volume, { spec });
  });
}

/** A ResourceQuota counts the interim claim for some moments after its deletion. */
async function createClaim(kube: Kube, manifest: Manifest): Promise<void> {
  for (const end = Date.now() + 60_000; ; await pause(1000)) {
    try {
      await kube.create(Claim, manifest);
      return;
    } catch (error) {
      if (!isForbidden(error) || Date.now() > end) throw error;
    }
  }
}

function removeClaim(kube: Kube, namespace: string, name: string): Promise<void> {
  return retryOnConflict(async () => {
    const claim = await kube.get(Claim, namespace, name);
    if (claim) await kube.remove(Claim, claim, 'Background');
  });
}
