import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Document, parseAllDocuments, visit } from 'yaml';
import { z } from 'zod';
import type { Part } from '../parts.ts';
import { type Stack, StackError } from '../stack.ts';
import { type KubeObject, merged, nameOf } from './object.ts';

// Rook's release manifests mark each namespace with a comment, which says whether it is the operator's or a cluster's.

const strings = z.record(z.string(), z.string());
const Manifest = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({
    name: z.string(),
    namespace: z.string().optional(),
    labels: strings.optional(),
    annotations: strings.optional(),
  }),
});
const OperatorPod = z.object({
  template: z.object({
    spec: z.object({
      tolerations: z.array(z.unknown()).default([]),
      containers: z.tuple(
        [
          z.looseObject({
            image: z.string().optional(),
            env: z.array(z.looseObject({ name: z.string() })).default([]),
          }),
        ],
        z.unknown(),
      ),
    }),
  }),
});

const refusal = (path: string, message: string): StackError => new StackError([{ path, message }]);

function documentsIn(file: string, sha256: string, folder: string): Document[] {
  let bytes: Buffer;
  try {
    bytes = readFileSync(resolve(folder, file));
  } catch {
    throw refusal(file, `It cannot be read from ${folder}. Save it there from the deploy/examples of Rook's release.`);
  }
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== sha256)
    throw refusal(file, `Its sha256 is ${actual}. If you meant to change the file, put that in the stack.`);
  const documents = [...parseAllDocuments(bytes.toString(), { prettyErrors: false })];
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error) throw refusal(file, `It is not YAML: ${error.message}.`);
  return documents.filter((document) => document.toJS() !== null);
}

/**
 * Returns the document with the namespaces of the operator and of one cluster filled in. `perCluster` says whether the
 * result differs from one cluster to the next.
 */
function rewritten(document: Document, operator: string, cluster: string): { value: unknown; perCluster: boolean } {
  const copy = document.clone();
  let perCluster = false;
  visit(copy, {
    Scalar(_, node) {
      const [mark, whose] =
        /^ *(?:csi-provisioner-name|(?:serviceaccount:)?namespace:(operator|cluster))/.exec(node.comment ?? '') ?? [];
      if (mark === undefined) return;
      perCluster ||= whose === 'cluster';
      const part = whose === undefined ? /^[^.]+/ : /(?<=^system:serviceaccount:)[^:]+|^[^:]+$/;
      node.value = String(node.value).replace(part, whose === 'cluster' ? cluster : operator);
    },
  });
  return { value: copy.toJS(), perCluster };
}

function configured(object: KubeObject, part: Part<'Operator'>): KubeObject {
  const {
    image,
    logLevel,
    discovery,
    discoveryInterval,
    hostPathRequiresPrivileged: privileged,
    kubeletDirPath,
  } = part;
  const { kind, metadata } = object;
  if (kind === 'OperatorConfig')
    return merged(object, { spec: kubeletDirPath && { driverSpecDefaults: { nodePlugin: { kubeletDirPath } } } });
  if (kind === 'ConfigMap' && metadata.name === 'rook-ceph-operator-config') {
    const data = {
      ROOK_LOG_LEVEL: logLevel,
      ROOK_ENABLE_DISCOVERY_DAEMON: discovery?.toString(),
      ROOK_DISCOVER_DEVICES_INTERVAL: discoveryInterval,
    };
    return merged(object, { data });
  }
  if (!isOperator(object)) return object;
  const {
    tolerations,
    containers: [first, ...others],
  } = OperatorPod.parse(object.spec).template.spec;
  const name = 'ROOK_HOSTPATH_REQUIRES_PRIVILEGED';
  const env =
    privileged === undefined
      ? first.env
      : [...first.env.filter((one) => one.name !== name), { name, value: String(privileged) }];
  const spec = {
    nodeSelector: part.nodeSelector,
    tolerations: [...tolerations, ...(part.tolerations ?? [])],
    containers: [merged(first, { image, env, resources: part.resources }), ...others],
  };
  return merged(object, { spec: { template: { spec } } });
}

const isOperator = ({ kind, metadata }: KubeObject): boolean =>
  kind === 'Deployment' && metadata.name === 'rook-ceph-operator';

/** Returns the image that Rook's operator runs, according to the objects of its release manifests. */
export function operatorImageIn(objects: KubeObject[]): string | undefined {
  const operator = objects.find(isOperator);
  return operator && OperatorPod.parse(operator.spec).template.spec.containers[0].image;
}

/**
 * Returns the objects in the release manifests that the user supplies, adapted to this operator and to each cluster.
 */
export function releaseObjects(stack: Stack, part: Part<'Operator'>, folder: string): KubeObject[] {
  const operator = part.namespace;
  const objects = (part.manifests ?? []).flatMap(({ file, sha256 }) =>
    documentsIn(file, sha256, folder).flatMap((document, index) => {
      const objectFor = (cluster: string): KubeObject & { perCluster: boolean } => {
        const { value, perCluster } = rewritten(document, operator, cluster);
        const parsed = Manifest.safeParse(value);
        if (!parsed.success)
          throw refusal(file, `Its document ${index + 1} is not a Kubernetes object. Use Rook's file as it is.`);
        const { status: _, ...object } = parsed.data;
        return { ...object, perCluster };
      };
      const { perCluster, ...object } = objectFor(operator);
      if (object.kind === 'Namespace') return [];
      if (!perCluster && (object.metadata.namespace ?? operator) !== operator)
        throw refusal(file, `${nameOf(object)} lacks the comment "# namespace:operator". Use Rook's file as it is.`);
      if (!perCluster) return configured(object, part);
      return stack.clusters.map(({ namespace }) => {
        const { perCluster: _, ...own } = objectFor(namespace);
        const clashes = namespace !== operator && own.metadata.namespace !== namespace;
        return clashes ? merged(own, { metadata: { name: `${own.metadata.name}-${namespace}` } }) : own;
      });
    }),
  );
  if (!objects.some(isOperator))
    throw refusal(`${part.at}: manifests`, "None has the Deployment rook-ceph-operator. Add Rook's operator.yaml.");
  for (const { namespace } of stack.clusters)
    if (
      !objects.some(
        ({ kind, metadata }) =>
          kind === 'ServiceAccount' && metadata.name === 'rook-ceph-mgr' && metadata.namespace === namespace,
      )
    )
      throw refusal(
        `${part.at}: manifests`,
        `None gives ${namespace} its accounts. Add Rook's common.yaml, with its comments.`,
      );
  return objects;
}
