import { maxClusterName } from '@spirula/api';
import { defaultRule, parseRule, RuleError } from '@spirula/backup/retention';
import { z } from 'zod';
import { ChartValues } from './chart-values.ts';
import { RookValues } from './rook-values.ts';

// A stack is a list of the parts that this file defines. Parts are plain data, are the same in YAML and in TypeScript,
// and refer to each other by name.

const label = (max: number): z.ZodString =>
  z
    .string()
    .max(max)
    .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, 'Expected lower-case letters, digits and dashes');
const name = label(maxClusterName);
const namespace = label(63);
const objectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, "Expected an object's name: lower-case letters, digits, dashes and dots");
const host = z
  .string()
  .regex(/^(\*\.)?[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, 'Expected a host name, with no scheme, port or path');
const image = z.string().regex(/^\S+(:[\w][\w.-]*|@sha256:[0-9a-f]{64})$/, 'Expected an image with its tag');
const path = z.string().regex(/^\/[^/]/, 'Expected an absolute path');
const url = z.url({ protocol: /^https?$/ });
const strings = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));
const object = z.record(z.string(), z.unknown());
const pod = { resources: object.optional(), nodeSelector: strings.optional(), tolerations: z.array(object).optional() };

const Operator = z
  .strictObject({
    kind: z.literal('Operator'),
    namespace: namespace.default('rook-ceph'),
    helm: z
      .strictObject({
        version: z.string().regex(/^v?\d+\.\d+\.\d+\S*$/, "Expected the chart's exact version, such as v1.20.6"),
        values: RookValues.default({}),
        csiValues: object.default({}),
      })
      .optional(),
    manifests: z
      .array(
        z.strictObject({
          file: z.string(),
          sha256: z.string().regex(/^[0-9a-f]{64}$/, 'Expected what sha256sum prints'),
        }),
      )
      .min(1)
      .optional(),
    image: image.optional(),
    logLevel: z.enum(['ERROR', 'WARNING', 'INFO', 'DEBUG']).optional(),
    discovery: z.boolean().optional(),
    discoveryInterval: z
      .string()
      .regex(/^(\d+[hms])+$/, 'Expected a duration, such as 60m')
      .optional(),
    hostPathRequiresPrivileged: z.boolean().optional(),
    kubeletDirPath: path.optional(),
    ...pod,
  })
  .refine(({ helm, manifests }) => !helm !== !manifests, 'Set either helm or manifests');

const Spirula = z.strictObject({
  kind: z.literal('Spirula'),
  namespace: namespace.default('spirula-system'),
  values: ChartValues,
});

const Cluster = z.strictObject({
  kind: z.literal('Cluster'),
  name,
  namespace: namespace.optional(),
  image,
  dataDirHostPath: path.optional(),
  osds: object,
  rook: object.default({}),
  failureDomains: z.record(z.string(), z.int().min(1)).default({}),
});

const inCluster = { cluster: name, name };
const layout = {
  failureDomain: z
    .enum(['osd', 'host', 'chassis', 'rack', 'row', 'pdu', 'pod', 'room', 'datacenter', 'zone', 'region'])
    .default('host'),
  deviceClass: z.string().optional(),
  crushRoot: z.string().optional(),
  parameters: strings.optional(),
  quotas: z
    .strictObject({ maxSize: z.string(), maxObjects: z.int().min(0) })
    .partial()
    .optional(),
};
const size = z
  .int()
  .min(2, 'A pool with one copy loses data with its first disk. Give it at least 2')
  .max(10)
  .default(3);
const replicated = { ...layout, size, replicasPerFailureDomain: z.int().min(1).optional() };
const coded = { ...layout, dataChunks: z.int().min(2), codingChunks: z.int().min(1) };
const Replicated = z.strictObject(replicated);
const Coded = z.strictObject(coded);
export type Layout = z.output<typeof Replicated | typeof Coded>;

const storageClass = z
  .strictObject({
    name: objectName.optional(),
    isDefault: z.boolean().default(false),
    fsType: z.enum(['ext4', 'xfs']).default('ext4'),
    imageFeatures: z.string().default('layering'),
    mountOptions: z.array(z.string()).optional(),
    parameters: strings.default({}),
  })
  .prefault({});

const ReplicatedPool = z.strictObject({ kind: z.literal('ReplicatedPool'), ...inCluster, ...replicated, storageClass });
const ErasureCodedPool = z.strictObject({
  kind: z.literal('ErasureCodedPool'),
  ...inCluster,
  ...coded,
  metadata: Replicated.optional(),
  storageClass,
});

const Realm = z.strictObject({
  kind: z.literal('Realm'),
  ...inCluster,
  isDefault: z.boolean().optional(),
  pullFrom: url.optional(),
});
const ZoneGroup = z.strictObject({ kind: z.literal('ZoneGroup'), ...inCluster, realm: name });
const Zone = z.strictObject({
  kind: z.literal('Zone'),
  ...inCluster,
  zoneGroup: name,
  metadataPool: Replicated.prefault({}),
  dataPool: z.union([Replicated, Coded], 'Expected either size, or dataChunks and codingChunks').prefault({}),
  endpoints: z.array(url).optional(),
});
const ObjectStore = z.strictObject({
  kind: z.literal('ObjectStore'),
  ...inCluster,
  zone: name,
  instances: z.int().min(1).default(1),
  port: z.int().min(1).max(65_535).default(80),
  gateway: object.default({}),
});

const Route = z
  .strictObject({
    kind: z.literal('Route'),
    cluster: name,
    /** The ObjectStore that the route leads to. If `store` is absent, the route leads to the cluster's dashboard. */
    store: name.optional(),
    hosts: z.array(host).min(1).max(16),
    ingressClass: objectName.optional(),
    gatewayClass: objectName.optional(),
    gateway: z.strictObject({ name: objectName, namespace: namespace.optional(), listener: objectName }).optional(),
    tls: z.strictObject({ secretName: objectName, clusterIssuer: objectName }).partial().optional(),
    annotations: strings.default({}),
  })
  .refine(
    ({ ingressClass, gatewayClass, gateway }) => [ingressClass, gatewayClass, gateway].filter(Boolean).length === 1,
    'Set one of ingressClass, gatewayClass and gateway',
  )
  .refine(
    ({ gateway, tls }) => gateway ?? tls?.secretName ?? tls?.clusterIssuer,
    'Set tls.secretName or tls.clusterIssuer',
  )
  .refine(({ gateway, tls }) => !(gateway && tls), "The gateway's listener has the certificate. Remove tls");

const rule = z.string().superRefine((text, context) => {
  try {
    parseRule(text);
  } catch (error) {
    if (!(error instanceof RuleError)) throw error;
    context.addIssue(error.message);
  }
});

const Backup = z
  .strictObject({
    kind: z.literal('Backup'),
    cluster: name,
    name: label(30).default('backup'),
    pools: z.array(name).min(1, 'Name each pool that is to be backed up'),
    repository: z
      .string()
      .regex(/^s3:\S+\/\S+$/, 'Expected s3:https://HOST/BUCKET')
      .optional(),
    claim: objectName.optional(),
    secretName: objectName,
    schedule: z
      .string()
      .regex(/^(@\w+|\S+( +\S+){4})$/, "Expected cron's five fields")
      .default('42 0 * * *'),
    timeZone: z.string().default('Etc/UTC'),
    keep: rule.default(defaultRule),
    keepDeleted: rule.optional(),
    clusterIds: z.array(z.string().min(1)).min(1).optional(),
    drills: z.int().min(0).optional(),
    scratchSize: z
      .string()
      .regex(/^[1-9]\d*[MG]i$/, 'Expected a size, such as 4Gi')
      .default('4Gi'),
    parallel: z.int().min(1).optional(),
    readData: z.int().min(0).max(100).optional(),
    keyType: z.enum(['aes', 'aes256k']).optional(),
    image: image.optional(),
    ...pod,
  })
  .refine(({ repository, claim }) => !repository !== !claim, 'Set either repository or claim');

export const schemas = {
  Operator,
  Spirula,
  Cluster,
  ReplicatedPool,
  ErasureCodedPool,
  Realm,
  ZoneGroup,
  Zone,
  ObjectStore,
  Route,
  Backup,
};
export type PartKind = keyof typeof schemas;

/** A part as the user writes it, before it is checked and its defaults are filled in. */
export type Written<Kind extends PartKind = PartKind> = z.input<(typeof schemas)[Kind]>;

/** A part that has been checked, with its defaults filled in. `at` names the part in messages. */
export type Part<Kind extends PartKind = PartKind> = z.output<(typeof schemas)[Kind]> & { at: string };
