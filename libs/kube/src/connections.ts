import http, { type Agent, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, connect, type ConnectionOptions, createSecureContext } from 'node:tls';
import { asTrustAnchors, defaultAuthorities } from './kubeconfig/pem.ts';
import { hostOf } from './kubeconfig/proxy.ts';
import type { ClientConfig } from './kubeconfig/schema.ts';
import { tunnel } from './tunnel.ts';

/**
 * How long an unused connection is kept. API servers and the usual load balancers keep such a connection for longer.
 */
const idleMs = 45_000;

/** The certificates and the key for a TLS connection. Each field holds PEM text. */
export interface Certificates {
  ca?: string;
  cert?: string;
  key?: string;
}

export interface HttpRequest {
  method: string;
  headers: OutgoingHttpHeaders;
  body?: string;
  signal: AbortSignal;
}

/**
 * The connections to one server. The connections speak HTTP/1.1, so each carries one call at a time and is closed if
 * that call is aborted. A shared HTTP/2 connection would outlive the call's timeout, and would lead every later call to
 * the same dead server.
 */
export class Connections {
  readonly certificates: Certificates;
  readonly #agent: Agent;

  /** With `keepAlive`, a connection is used again for later calls. */
  constructor({ server, proxy, cluster }: ClientConfig, certificates: Certificates, keepAlive: boolean) {
    this.certificates = certificates;
    const url = new URL(server);
    const { ca, cert, key } = certificates;
    const [secure, insecure] = [url.protocol === 'https:', cluster?.['insecure-skip-tls-verify'] === true];
    const needsTls = secure || proxy?.startsWith('https:');
    const authorities = (): string | string[] =>
      ca === undefined ? defaultAuthorities(process.env) : asTrustAnchors(ca);
    const secureContext = needsTls ? createSecureContext({ ca: insecure ? [] : authorities(), cert, key }) : undefined;
    // As in kubectl, an HTTPS proxy is checked with the same settings as the server.
    const tlsFor = (peer: URL): ConnectionOptions => {
      const name = cluster?.['tls-server-name'] ?? hostOf(peer);
      return {
        secureContext,
        rejectUnauthorized: !insecure,
        servername: isIP(name) ? '' : name,
        checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
      };
    };
    const pool = keepAlive ? { keepAlive, timeout: idleMs } : {};
    this.#agent = secure ? new https.Agent({ ...pool, ...tlsFor(url) }) : new http.Agent(pool);
    if (proxy === undefined) return;
    this.#agent.createConnection = (_, done): undefined => {
      tunnel(new URL(proxy), url, tlsFor(new URL(proxy)))
        .then((socket) => (secure ? connect({ ...tlsFor(url), socket }) : socket))
        .then(
          (socket) => done?.(null, socket),
          (error: Error) => (done as (error: Error) => void)(error),
        );
    };
  }

  /**
   * Sends a request, and resolves once the headers of the response have arrived. `signal` also aborts the reading of
   * the response's body.
   */
  send(url: string, options: HttpRequest): Promise<IncomingMessage> {
    const { method, body, signal } = options;
    // Content-Length is set here, because Node would otherwise send the body of a DELETE without announcing it.
    const bytes = body === undefined ? undefined : Buffer.from(body);
    const headers = { ...options.headers, ...(bytes && { 'Content-Length': bytes.length }) };
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const request = (url.startsWith('https:') ? https : http).request(url, { method, headers, agent: this.#agent });
      let response: IncomingMessage | undefined;
      const abort = (): void => {
        (response ?? request).destroy(signal.reason as Error);
        reject(signal.reason as Error);
      };
      signal.addEventListener('abort', abort);
      request
        .on('close', () => signal.removeEventListener('abort', abort))
        .on('response', (head) => resolve((response = head)))
        .on('error', (error) => {
          if (response || signal.aborted || !request.reusedSocket) return reject(error);
          // The server had closed a keep-alive connection that this request reused. Only a read is safe to repeat.
          this.closeIdle();
          if (method === 'GET') resolve(this.send(url, options));
          else reject(error);
        })
        .end(bytes);
    });
  }

  /** Closes the connections that no call is using, so that the next call opens a new connection. */
  closeIdle(): void {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }
}
