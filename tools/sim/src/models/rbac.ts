import { agentGrants, type Grants, serviceGrants } from '@spirula/api';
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
