import { NodeAffinity, StringMap } from '@spirula/api';
import { z } from 'zod';
import type { Kube } from './client.ts';
import { kind, type Of } from './kinds.ts';

const Path = z.object({ path: z.string() }).optional();
const VolumeSpec = z.object({
  local: Path,
  hostPath: Path,
  csi: z.object({ volumeHandle: z.string(), volumeAttributes: StringMap.default({}) }).optional(),
  nodeAffinity: z.object({ required: NodeAffinity.shape.requiredDuringSchedulingIgnoredDuringExecution }).optional(),
});

const Volume = kind('v1', 'PersistentVolume', { spec: VolumeSpec });

const Attachment = kind('storage.k8s.io/v1', 'VolumeAttachment', {
  spec: z.object({
    attacher: z.string(),
    nodeName: z.string(),
    source: z.object({ persistentVolumeName: z.string().optional(), inlineVolumeSpec: VolumeSpec.optional() }),
  }),
  status: z.object({ attached: z.boolean().default(false), attachmentMetadata: StringMap.default({}) }).prefault({}),
});

/**
 * Lists the cluster's PersistentVolumes and VolumeAttachments, with the fields that lead to a node's device. The API
 * server cannot select either kind by node, but the client reads a long list in full only once, and after that reads
 * only what has changed.
 */
export function listVolumes(kube: Kube): Promise<[Of<typeof Volume>[], Of<typeof Attachment>[]]> {
  return Promise.all([kube.list(Volume, ''), kube.list(Attachment, '')]);
}
