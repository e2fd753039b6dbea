import { dig } from '@spirula/storage-spec';
import type { Part } from '../parts.ts';
import type { Stack } from '../stack.ts';
import type { KubeObject } from './object.ts';

/**
 * Returns the Service that Rook creates for the route's object store or dashboard. The dashboard's Service leads only
 * to the active manager.
 */
function backendOf(stack: Stack, route: Part<'Route'>): { name: string; port: number } {
  const store = stack.all('ObjectStore').find(({ cluster, name }) => cluster === route.cluster && name === route.store);
  if (store) return { name: `rook-ceph-rgw-${store.name}`, port: store.port };
  const { rook } = stack.clusterOf(route);
  return {
    name: 'rook-ceph-mgr-dashboard',
    port: Number(dig(rook, 'dashboard', 'port') ?? (dig(rook, 'dashboard', 'ssl') ? 8443 : 7000)),
  };
}

export function routeObjects(stack: Stack, route: Part<'Route'>): KubeObject[] {
  const { hosts, ingressClass, gatewayClass, gateway, tls = {}, annotations } = route;
  const { namespace } = stack.clusterOf(route);
  const name = route.store ?? `${route.cluster}-dashboard`;
  const backend = backendOf(stack, route);
  const { secretName = `${name}-tls`, clusterIssuer } = tls;
  const issued = clusterIssuer === undefined ? undefined : { 'cert-manager.io/cluster-issuer': clusterIssuer };

  if (ingressClass) {
    const paths = [
      { path: '/', pathType: 'Prefix', backend: { service: { name: backend.name, port: { number: backend.port } } } },
    ];
    const spec = {
      ingressClassName: ingressClass,
      tls: [{ hosts, secretName }],
      rules: hosts.map((host) => ({ host, http: { paths } })),
    };
    return [
      {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'Ingress',
        metadata: { name, namespace, annotations: { ...annotations, ...issued } },
        spec,
      },
    ];
  }
  const apiVersion = 'gateway.networking.k8s.io/v1';
  const parent = gateway
    ? { name: gateway.name, namespace: gateway.namespace, sectionName: gateway.listener }
    : { name };
  const spec = { parentRefs: [parent], hostnames: hosts, rules: [{ backendRefs: [backend] }] };
  const httpRoute = { apiVersion, kind: 'HTTPRoute', metadata: { name, namespace, annotations }, spec };
  if (gateway) return [httpRoute];
  const secured = { port: 443, protocol: 'HTTPS', tls: { mode: 'Terminate', certificateRefs: [{ name: secretName }] } };
  const listeners = hosts.map((hostname, index) => ({ name: `https-${index}`, hostname, ...secured }));
  return [
    {
      apiVersion,
      kind: 'Gateway',
      metadata: { name, namespace, annotations: issued },
      spec: { gatewayClassName: gatewayClass, listeners },
    },
    httpRoute,
  ];
}
