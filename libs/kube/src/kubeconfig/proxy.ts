import { BlockList, isIP } from 'node:net';
import { NoKubeconfigError } from './error.ts';

/** Returns a URL's host, without the brackets of an IPv6 address. */
export const hostOf = ({ hostname }: URL): string => hostname.replaceAll(/^\[|\]$/g, '');
export const portOf = ({ port, protocol }: URL): number =>
  Number(port) || ({ 'http:': 80, 'https:': 443 }[protocol] ?? 1080);

export const encodingAdvice = 'In a password, write %2F for a slash, %25 for a percent sign and %40 for an at sign';

/** Returns a URL's user and password, or undefined if their percent-encoding is invalid. */
export function loginOf({ username, password }: URL): { username: string; password: string } | undefined {
  try {
    return { username: decodeURIComponent(username), password: decodeURIComponent(password) };
  } catch {
    return undefined;
  }
}

/**
 * Returns whether the text is a usable proxy URL. An at sign after the host shows that part of a password was parsed as
 * the host and the port.
 */
export function isProxyUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && loginOf(url) !== undefined && !(url.pathname + url.search + url.hash).includes('@');
}

/**
 * Returns the proxy that Go's HTTP client would choose from HTTPS_PROXY, HTTP_PROXY and NO_PROXY. Go never uses a proxy
 * for a loopback address.
 */
export function proxyFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (key: string): string => env[key] || env[key.toLowerCase()] || '';
  const name = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const host = hostOf(server);
  if (proxy === '' || host === 'localhost') return undefined;
  const exceptions = ['127.0.0.0/8', '::1', ...variable('NO_PROXY').toLowerCase().split(',')];
  if (exceptions.some((entry) => matches(entry.trim(), host, portOf(server)))) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  // A bad proxy URL is an error and is not ignored, because without the proxy the server's private address may lead to
  // another machine.
  if (!isProxyUrl(url)) throw new NoKubeconfigError(`${name} is not the URL of a proxy. ${encodingAdvice}.`);
  return url;
}

function matches(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network)) return inNetwork(host, network, Number(bits));
  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  const name = bracketed ?? plain ?? entry;
  if (isIP(name)) return inNetwork(host, name);
  if (name === '' || isIP(host)) return false;
  // An entry with a leading dot or star matches only the subdomains, and not the domain itself.
  return /^\*?\./.test(name) ? host.endsWith(name.replace('*', '')) : `.${host}`.endsWith(`.${name}`);
}

function inNetwork(host: string, network: string, bits?: number): boolean {
  const [family, length] = isIP(network) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (isIP(host) !== isIP(network) || (bits ?? 0) > length) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? length, family);
  return list.check(host, family);
}
