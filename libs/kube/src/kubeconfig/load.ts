import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { NoKubeconfigError } from './error.ts';
import { type Kubeconfig, readKubeconfig } from './files.ts';
import { encodingAdvice, loginOf, proxyFor } from './proxy.ts';
import type { ClientConfig, User } from './schema.ts';
import { faultOfCluster, faultOfTls, faultOfUser } from './validate.ts';

/** The values of --kubeconfig and --context, which mean the same as in kubectl. */
export interface KubeconfigFlags {
  kubeconfig?: string;
  context?: string;
}

const serviceAccount = '/var/run/secrets/kubernetes.io/serviceaccount';

/**
 * Picks the server and the user by the rules of client-go's clientcmd package, as kubectl does. If the kubeconfig names
 * no server, kubectl would guess one, but this function throws.
 */
export function loadClientConfig(flags: KubeconfigFlags, env: NodeJS.ProcessEnv): ClientConfig {
  const kubeconfig = readKubeconfig(flags.kubeconfig, env);
  const pod = inClusterConfig(env);
  const name = flags.context || kubeconfig.currentContext;
  const known = [...kubeconfig.contexts.keys()].toSorted().join(', ');
  if (name === undefined) {
    // The in-cluster config ignores the pod's proxy variables. Such a proxy is for traffic that leaves the cluster,
    // such as to a bucket, and cannot reach the cluster's own addresses.
    if (pod) return pod;
    throw new NoKubeconfigError(
      known === ''
        ? 'There is no kubeconfig. Set KUBECONFIG, or create ~/.kube/config.'
        : `The kubeconfig has no current context. Choose one with --context: ${known}.`,
    );
  }
  const context = kubeconfig.contexts.get(name);
  if (!context) throw new NoKubeconfigError(`The kubeconfig has no context "${name}". It has: ${known || 'none'}.`);
  const config = configOf(kubeconfig, name, context.cluster ?? '', context.user ?? '');
  return {
    ...config,
    namespace: context.namespace ?? pod?.namespace,
    proxy: config.cluster?.['proxy-url'] ?? proxyFor(new URL(config.server), env),
  };
}

function configOf(kubeconfig: Kubeconfig, context: string, clusterName: string, userName: string): ClientConfig {
  const refuse = (part: 'cluster' | 'user', fault: string): Error =>
    new NoKubeconfigError(
      `The ${part} "${part === 'user' ? userName : clusterName}" of the context "${context}" ${fault}. Correct the kubeconfig.`,
    );
  const cluster = kubeconfig.clusters.get(clusterName);
  if (!cluster?.server) throw refuse('cluster', cluster ? 'has no server' : 'is not defined');
  const url = URL.parse(cluster.server.includes('://') ? cluster.server : `http://${cluster.server}`);
  const login = url && loginOf(url);
  if (!login || !/^https?:$/.test(url.protocol)) {
    const advice = cluster.server.includes('@') ? `. ${encodingAdvice}` : '';
    throw refuse('cluster', `has a server that is no http or https URL${advice}`);
  }
  const secure = url.protocol === 'https:';
  const clusterFault = faultOfCluster(cluster) ?? (secure ? faultOfTls(cluster) : undefined);
  if (clusterFault) throw refuse('cluster', clusterFault);

  const origin = kubeconfig.users.get(userName);
  if (secure && !origin) throw refuse('user', 'is not defined');
  const own = origin?.user ?? {};
  const userFault = faultOfUser(own, secure);
  if (userFault) throw refuse('user', userFault);
  // Without TLS, a user's credentials are not sent.
  let user: User = secure
    ? own
    : { as: own.as, 'as-uid': own['as-uid'], 'as-groups': own['as-groups'], 'as-user-extra': own['as-user-extra'] };
  if (login.username) user = { ...user, ...login, token: undefined, tokenFile: undefined };
  const server = url.origin + url.pathname.replace(/\/+$/, '');
  return { context, server, cluster, user, userOrigin: origin && { file: origin.file, name: userName } };
}

/**
 * Returns the config for the pod's own cluster and ServiceAccount, or undefined unless the process runs in a pod that
 * has a token.
 */
function inClusterConfig(env: NodeJS.ProcessEnv): ClientConfig | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [tokenFile, namespaceFile] = [`${serviceAccount}/token`, `${serviceAccount}/namespace`];
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace:
      env.POD_NAMESPACE || (existsSync(namespaceFile) && readFileSync(namespaceFile, 'utf8').trim()) || undefined,
    cluster: { 'certificate-authority': `${serviceAccount}/ca.crt` },
    user: { tokenFile },
  };
}
