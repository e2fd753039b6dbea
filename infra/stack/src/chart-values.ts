import { allServices, StringMap } from '@spirula/api';
import { z } from 'zod';

// The schemas are strict throughout, so that Helm refuses a misspelt key instead of ignoring it.
type Some<Shape extends z.ZodRawShape> = z.ZodObject<
  { -readonly [Key in keyof Shape]: z.ZodOptional<Shape[Key]> },
  z.core.$strict
>;
const some = <Shape extends z.ZodRawShape>(shape: Shape): Some<Shape> => z.strictObject(shape).partial();

const text = z.string();
const flag = z.boolean();
const object = z.record(z.string(), z.unknown());
const objects = z.array(object);
const size = text.regex(/^\d+(Mi|Gi|Ti|M|G|T)$/);
const seconds = z.int().min(1);
const probe = some({
  initialDelaySeconds: z.int().min(0),
  periodSeconds: seconds,
  timeoutSeconds: seconds,
  failureThreshold: seconds,
});
const scheduling = { resources: object, nodeSelector: StringMap, tolerations: objects, priorityClassName: text };

const service = some({
  ...scheduling,
  replicas: z.int().min(0),
  image: text,
  logLevel: z.enum(['debug', 'info', 'warn', 'error']),
  tuning: z.enum(['memory', 'speed']),
  probes: some({ startup: probe, readiness: probe, liveness: probe }),
  budget: some({ enabled: flag, maxUnavailable: z.union([z.int().min(0), text.regex(/^\d+%$/)]) }),
  networkPolicy: some({ enabled: flag, egress: objects }),
  autoscaling: some({
    enabled: flag,
    minReplicas: z.int().min(0),
    maxReplicas: z.int().min(1),
    backlog: z.int().min(1),
  }),
  affinity: object,
  podAnnotations: StringMap,
  env: objects,
});

/** The values of Spirula's own chart. */
export const ChartValues = some({
  // Helm passes `global` to a chart that is a subchart of another.
  global: object,
  image: text.regex(/^\S*$/),
  imageRepository: text.regex(/^(\S*[^\s/])?$/),
  agent: some({ image: text }),
  imagePullSecrets: z.array(z.strictObject({ name: text })),
  clusterNamespaces: z
    .array(text.regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/))
    .min(1)
    .meta({ uniqueItems: true }),
  osds: z.int().min(0).max(12_000),
  userId: z
    .int()
    .min(1)
    .max(2 ** 31 - 1),
  openShift: flag,
  crds: some({ install: flag }),
  storage: some({ className: text, otherCeph: flag, ephemeral: flag }),
  serviceDefaults: service,
  services: some(Object.fromEntries(allServices.map((name) => [name, service]))),
  audit: some({ size, retentionDays: z.int().min(0), keySecret: text }),
  cephKeys: some({ perService: flag }),
  admissionPolicies: some({ enabled: flag }),
  admissionWebhook: some({ enabled: flag, tlsSecret: text, ca: text }),
  nats: some({
    ...scheduling,
    url: text,
    monitoringEndpoint: text,
    account: text,
    replicas: z.literal([1, 3]),
    image: text.min(1),
    volumes: z.union([flag, z.literal('auto')]),
    size,
    usersSecret: text,
    tlsSecret: text,
    networkPolicy: some({ enabled: flag, clients: objects, monitors: objects }),
  }),
  monitoring: some({
    prometheusOperator: flag,
    labels: StringMap,
    dashboard: flag,
    docsUrl: text.regex(/^\S+$/),
    otlpEndpoint: text.regex(/^(https?:\/\/\S+)?$/),
  }),
});
