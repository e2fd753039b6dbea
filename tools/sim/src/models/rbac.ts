import { agentGrants, type Grants, serviceGrants } from '@spirula/api';
import { capsOf, CephError, cephServices } from '@spirula/ceph';
import { KubeError } from '@spirula/kube';

const verbs: Record<string, string> = { POST: 'create', PUT: 'update', PATCH: 'patch', DELETE: 'delete' };
const resourcePath = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/[^/]+(?=\/))?\/([^/?]+)(\/[^/?]+)?(\/[^/?]+)?/;

/** Refuses a request that the manifests' RBAC does not allow this process, as the API server would. */
export function authorize(process: string, method: string, path: string): void {
  const grants = (serviceGrants as Record<string, Grants>)[process] ?? agentGrants;
  const [, group = '', plural, name, subresource = ''] = resourcePath.exec(path) ?? [];
  const [resource, verb] = [`${group}/${plural}${subresource}`, verbs[method] ?? (name ? 'get' : 'list')];
  if (!grants[resource]?.includes(verb)) throw new KubeError(403, `${process} may not ${verb} ${resource}`);
}

/** Refuses a command that changes something, unless the service's own cephx key lists it. Arguments are not checked. */
export function authorizeInCeph(process: string, to: 'mon' | 'mgr', prefix: string): void {
  const service = cephServices.find((name) => name === process);
  if (service && !capsOf(service)[to].includes(`allow command "${prefix}"`)) throw new CephError(prefix, -13);
}
