import { z } from 'zod';
import { group, type Kind, maxClusterName } from './kind.ts';
import { NodeEvacuation, NodeEvacuationSpec, NodeEvacuationStatus } from './node-evacuation.ts';
import { OsdCluster, OsdClusterSpec, OsdClusterStatus } from './osd-cluster.ts';
import { OsdNode, OsdNodeSpec, OsdNodeStatus } from './osd-node.ts';
import { OsdOperation, OsdOperationSpec, OsdOperationStatus } from './osd-operation.ts';
import { ServiceCanary, ServiceCanarySpec, ServiceCanaryStatus } from './service-canary.ts';
import { WorkloadPlacement, WorkloadPlacementSpec, WorkloadPlacementStatus } from './workload-placement.ts';

export interface Definition {
  kind: Kind;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  /** The CRD's printer columns. Each key is a column's title, and its value is the column's JSON path and type. */
  columns: Record<string, [string, 'string' | 'integer']>;
  rules?: { rule: string; message: string }[];
}

const ready = (field: string): [string, 'string'] => [`.status.conditions[?(@.type=="Ready")].${field}`, 'string'];

export const definitions: Definition[] = [
  {
    kind: OsdCluster,
    description: 'The OSDs that Spirula runs for one Ceph cluster.',
    spec: OsdClusterSpec,
    status: OsdClusterStatus,
    columns: {
      OSDs: ['.status.osds', 'integer'],
      Up: ['.status.up', 'integer'],
      Health: ['.status.ceph.health', 'string'],
      Ready: ready('status'),
      Reason: ready('reason'),
    },
    rules: [
      {
        rule: `size(self.metadata.name) <= ${maxClusterName} && !self.metadata.name.contains('.')`,
        message: `the name must have at most ${maxClusterName} characters and no dot, because other names are made from it`,
      },
    ],
  },
  {
    kind: OsdNode,
    description:
      'The disks and OSDs of one storage node. Spirula makes it, and it outlives its OsdCluster as the OSDs do.',
    spec: OsdNodeSpec,
    status: OsdNodeStatus,
    columns: { Node: ['.spec.node', 'string'], Ready: ready('status'), Message: ready('message') },
  },
  {
    kind: OsdOperation,
    description: 'A request to act on OSDs, and the record of what was done.',
    spec: OsdOperationSpec,
    status: OsdOperationStatus,
    columns: {
      Action: ['.spec.action', 'string'],
      OSDs: ['.spec.target.osds', 'string'],
      Node: ['.spec.target.node', 'string'],
      Phase: ['.status.phase', 'string'],
      Message: ready('message'),
    },
  },
  {
    kind: WorkloadPlacement,
    description: 'Keeps workloads of its namespace on a set of nodes. Deleting it restores the earlier values.',
    spec: WorkloadPlacementSpec,
    status: WorkloadPlacementStatus,
    columns: { Phase: ['.status.phase', 'string'], Ready: ready('status'), Message: ready('message') },
  },
  {
    kind: NodeEvacuation,
    description: 'Fences a dead node in Ceph, and moves its RBD workloads elsewhere.',
    spec: NodeEvacuationSpec,
    status: NodeEvacuationStatus,
    columns: { Node: ['.spec.node', 'string'], Phase: ['.status.phase', 'string'], Message: ready('message') },
  },
  {
    kind: ServiceCanary,
    description:
      "Tries an image of one of Spirula's services on part of its work. It lives in the services' namespace.",
    spec: ServiceCanarySpec,
    status: ServiceCanaryStatus,
    columns: {
      Image: ['.spec.image', 'string'],
      Phase: ['.status.phase', 'string'],
      Weight: ['.status.weight', 'integer'],
      Message: ready('message'),
    },
    rules: [{ rule: 'self.metadata.name == self.spec.service', message: 'the name must be that of the service' }],
  },
];

/** Converts a zod schema to the subset of OpenAPI that Kubernetes accepts. */
export function openApiOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.properties || jsonSchema['x-kubernetes-preserve-unknown-fields'])
        delete jsonSchema.additionalProperties;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
}

export function crdOf({ kind, description, spec, status, columns, rules }: Definition): object {
  const printed = { ...columns, Age: ['.metadata.creationTimestamp', 'date'] };
  const version = {
    name: kind.apiVersion.slice(group.length + 1),
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: Object.entries(printed).map(([name, [jsonPath, type]]) => ({ name, type, jsonPath })),
    schema: {
      openAPIV3Schema: {
        type: 'object',
        description,
        required: ['spec'],
        properties: { spec: openApiOf(spec), status: openApiOf(status) },
        'x-kubernetes-validations': rules,
      },
    },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${kind.plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: kind.kind, plural: kind.plural, singular: kind.kind.toLowerCase(), categories: ['spirula'] },
      versions: [version],
    },
  };
}
