import { isDeepStrictEqual } from 'node:util';
import { annotations } from '@spirula/api';
import { z } from 'zod';

// Kubernetes tells only an admission webhook who is changing an object. The watcher's webhook therefore writes the user's
// name into the object, and changes.ts reports the change once it has been stored. The webhook refuses nothing.

const Reviewed = z.object({
  metadata: z.object({
    name: z.string().optional(),
    generation: z.number().default(0),
    annotations: z.record(z.string(), z.string()).optional(),
  }),
  spec: z.record(z.string(), z.unknown()).default({}),
});

export const AdmissionReview = z.object({
  request: z.object({
    uid: z.string(),
    kind: z.object({ kind: z.string() }),
    namespace: z.string().default(''),
    userInfo: z.object({ username: z.string() }),
    dryRun: z.boolean().default(false),
    object: Reviewed.nullish(),
    oldObject: Reviewed.nullish(),
  }),
});
export type AdmissionRequest = z.infer<typeof AdmissionReview>['request'];

/** Whoever sets one of these fields decides what becomes of a request, and so is its requester from then on. */
const decisive = ['approved', 'acceptDegraded', 'cancel', 'confirmed', 'promote', 'abort'];

/** Returns the annotations that name the author of a change to a spec. Any other change gets none. */
export function authorAnnotations({
  kind,
  userInfo: { username },
  object,
  oldObject,
}: AdmissionRequest): Record<string, string> {
  if (!object || (oldObject && isDeepStrictEqual(oldObject.spec, object.spec))) return {};
  const isRequest = !['OsdCluster', 'OsdNode'].includes(kind.kind);
  const decides =
    !oldObject || decisive.some((field) => object.spec[field] && object.spec[field] !== oldObject.spec[field]);
  return {
    [annotations.changedBy]: `${(oldObject?.metadata.generation ?? 0) + 1} ${username}`,
    ...(isRequest && decides && { [annotations.requester]: username }),
  };
}

export function admissionResponse(request: AdmissionRequest): object {
  // "kubectl replace" sends an object without the annotations that its file does not have.
  const [before, now] = [request.oldObject, request.object].map(
    (one) => one?.metadata.annotations?.[annotations.requester],
  );
  const kept = request.object && before !== undefined && now === undefined ? { [annotations.requester]: before } : {};
  const added = { ...kept, ...authorAnnotations(request) };
  const value = { ...request.object?.metadata.annotations, ...added };
  const patch = Buffer.from(JSON.stringify([{ op: 'add', path: '/metadata/annotations', value }])).toString('base64');
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid: request.uid,
      allowed: true,
      ...(Object.keys(added).length > 0 && { patchType: 'JSONPatch', patch }),
    },
  };
}
