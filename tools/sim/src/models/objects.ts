import { isMap } from '@spirula/storage-spec';

/** A Kubernetes object as it is stored. It is never changed: a write makes another. */
export interface Stored<Spec = unknown, Status = unknown> {
  apiVersion?: string;
  kind?: string;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    resourceVersion: string;
    generation: number;
    creationTimestamp: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    finalizers?: string[];
    ownerReferences?: { uid: string; kind: string; name: string; controller?: boolean }[];
  };
  spec: Spec;
  status: Status;
  data?: Record<string, string>;
}

export interface PodSpec {
  nodeName?: string;
  nodeSelector?: Record<string, string>;
  affinity?: object;
  containers: {
    image?: string;
    command?: string[];
    args?: string[];
    env?: { name: string; value?: string }[];
    resources?: { requests?: { memory?: string } };
  }[];
  volumes?: { name: string; persistentVolumeClaim?: { claimName: string } }[];
}
interface Template {
  metadata?: Pick<Stored['metadata'], 'labels' | 'annotations'>;
  spec: PodSpec;
}
export type Pod = Stored<PodSpec, { phase: string; conditions?: { type: string; status: string }[] }>;
export type Deployment = Stored<{ replicas: number; template: Template }, object>;
export type Job = Stored<{ template: Template; ttlSecondsAfterFinished?: number }, { conditions?: unknown[] }>;
export type Node = Stored<
  { unschedulable?: boolean },
  { conditions?: { type: string; status: string }[]; allocatable?: { memory?: string } }
>;

export const isReady = ({ status }: Pod | Node): boolean =>
  status.conditions?.some(({ type, status: is }) => type === 'Ready' && is === 'True') ?? false;

/** RFC 7386. What the patch does not touch is shared with the old value. */
export function applyMergePatch(value: unknown, patch: unknown): unknown {
  if (!isMap(patch)) return patch;
  const result = isMap(value) ? { ...value } : {};
  for (const key in patch) {
    if (patch[key] === null) delete result[key];
    else result[key] = applyMergePatch(result[key], patch[key]);
  }
  return result;
}

/** The part of Kubernetes that the simulated nodes use, whether it is the model or a real server. */
export interface Api {
  send(method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<unknown>;
  /** Tells of every object of a kind, and then of each change. */
  watch(plural: string, onChange: (object: Stored, deleted: boolean) => void): void;
}

const roots: Record<string, string> = {
  deployments: 'apis/apps/v1',
  jobs: 'apis/batch/v1',
  poddisruptionbudgets: 'apis/policy/v1',
  cephclusters: 'apis/ceph.rook.io/v1',
};

export function pathTo(plural: string, namespace?: string, name?: string): string {
  const root = roots[plural] ?? (/^(osd|nodeevac|workloadpl)/.test(plural) ? 'apis/spirula.dev/v1alpha1' : 'api/v1');
  return `/${root}${namespace ? `/namespaces/${namespace}` : ''}/${plural}${name ? `/${name}` : ''}`;
}
