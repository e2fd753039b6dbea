// These functions find what kubectl would refuse in the cluster and the user of the chosen context. Each returns the
// end of a sentence whose subject is that cluster or user.
import { accessSync, constants } from 'node:fs';
import { encodingAdvice, isProxyUrl } from './proxy.ts';
import type { Cluster, ExecConfig, User } from './schema.ts';

const execVersions = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
/** The exec plugins that have replaced the auth-providers which kubectl once had. */
const successors = new Map<string | undefined, string>([
  ['gcp', 'gke-gcloud-auth-plugin'],
  ['azure', 'kubelogin'],
]);

function faultOfFile(key: string, file: string | undefined, data?: string): string | undefined {
  if (file === undefined) return undefined;
  if (data !== undefined) return `has both ${key} and ${key}-data`;
  try {
    accessSync(file, constants.R_OK);
    return undefined;
  } catch {
    return `has a ${key} that cannot be read, ${file}`;
  }
}

export function faultOfCluster(cluster: Cluster): string | undefined {
  const proxy = cluster['proxy-url'];
  if (proxy !== undefined && !(/^(https?|socks5):\/\//i.test(proxy) && isProxyUrl(proxy)))
    return `has a proxy-url that is no http, https or socks5 URL${proxy.includes('@') ? `. ${encodingAdvice}` : ''}`;
  return faultOfFile('certificate-authority', cluster['certificate-authority'], cluster['certificate-authority-data']);
}

export function faultOfTls(cluster: Cluster): string | undefined {
  return cluster['insecure-skip-tls-verify'] &&
    (cluster['certificate-authority'] ?? cluster['certificate-authority-data'])
    ? 'has both a certificate authority and insecure-skip-tls-verify'
    : undefined;
}

/** Checks a kubeconfig's user. Credentials are sent only over HTTPS, so they are required only if `secure` is true. */
export function faultOfUser(user: User, secure: boolean): string | undefined {
  const { exec, 'auth-provider': provider } = user;
  const certificate = user['client-certificate'] ?? user['client-certificate-data'];
  const token = user.token ?? (secure ? user.tokenFile : undefined);
  if (token && (user.username ?? user.password)) return 'has both a token and a username or password';
  if (exec && provider) return 'has both exec and auth-provider';
  if (!user.as && (user['as-uid'] || user['as-groups']?.length || Object.keys(user['as-user-extra'] ?? {}).length))
    return 'has as-uid, as-groups or as-user-extra without "as"';
  const fault = (certificate && faultOfCertificate(user)) ?? (exec && faultOfExec(exec));
  if (fault || !secure) return fault;
  if (provider && provider.name !== 'oidc')
    return `has the auth-provider "${provider.name ?? ''}", but kubectl has only oidc. Use ${successors.get(provider.name) ?? 'an exec plugin'} in its place`;
  if (!(token ?? certificate ?? user.username ?? exec ?? provider)) return 'has no credentials';
  return user.token ? undefined : faultOfFile('tokenFile', user.tokenFile);
}

function faultOfCertificate(user: User): string | undefined {
  if (!(user['client-key'] ?? user['client-key-data'])) return 'has a client certificate without its key';
  return (
    faultOfFile('client-certificate', user['client-certificate'], user['client-certificate-data']) ??
    faultOfFile('client-key', user['client-key'], user['client-key-data'])
  );
}

function faultOfExec({ apiVersion = '', command, env = [], interactiveMode }: ExecConfig): string | undefined {
  if (!command) return 'has an exec plugin without a command';
  if (!execVersions.includes(apiVersion)) return `needs the exec apiVersion ${execVersions.join(' or ')}`;
  if (env.some(({ name }) => !name)) return 'has an exec variable without a name';
  const mode = interactiveMode ?? (apiVersion.endsWith('beta1') ? 'IfAvailable' : '');
  return ['Never', 'IfAvailable', 'Always'].includes(mode)
    ? undefined
    : 'needs the exec interactiveMode Never, IfAvailable or Always';
}
