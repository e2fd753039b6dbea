import { channel } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Configuration,
  createConfiguration,
  HttpMethod,
  type KubeConfig,
  type RequestContext,
  ServerConfiguration,
} from '@kubernetes/client-node';
import { z } from 'zod';

const timeoutMs = 15_000;
const attemptsWhenThrottled = 4;
/** Connections are made anew this often, so that a rotated client certificate is picked up. */
const connectionLifeMs = 600_000;

/** An answer from the API server that is not a success. */
export class KubeError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

export class NoAnswerError extends Error {}

/** Kubernetes is away or overloaded, whatever was asked of it. */
export const isOutage = (error: unknown): boolean =>
  error instanceof NoAnswerError || (error instanceof KubeError && [429, 502, 503, 504].includes(error.code));

/** Someone else wrote first: the object changed since it was read, or already exists. */
export const isConflict = (error: unknown): boolean => error instanceof KubeError && error.code === 409;
export const isNotFound = (error: unknown): boolean => error instanceof KubeError && error.code === 404;
export const isForbidden = (error: unknown): boolean => error instanceof KubeError && error.code === 403;
/** The server, or a webhook, has looked at the request and will not have it. */
export const isRejection = (error: unknown): boolean =>
  error instanceof KubeError && [400, 403, 422].includes(error.code);

export type Sender = Pick<Transport, 'send'>;

/** JSON over one shared connection. The library's typed clients drop unknown fields and open a connection a call. */
export class Transport {
  readonly #kubeconfig: KubeConfig;
  readonly #http: Configuration;
  readonly #server: string;
  #shared?: { dispatcher: ReturnType<RequestContext['getDispatcher']>; until: number };

  constructor(kubeconfig: KubeConfig) {
    this.#kubeconfig = kubeconfig;
    this.#server = kubeconfig.getCurrentCluster()?.server ?? '';
    this.#http = createConfiguration({ baseServer: new ServerConfiguration(this.#server, {}) });
  }

  async send(method: keyof typeof HttpMethod, path: string, body?: object): Promise<unknown> {
    try {
      const reply = await this.#send(method, path, body);
      noteAct(method, path, reply);
      return reply;
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) noteAct(method, path, body, error);
      throw error;
    }
  }

  async #send(method: keyof typeof HttpMethod, path: string, body?: object): Promise<unknown> {
    for (let attempt = 1; ; attempt++) {
      const request = await this.#request(method, path, body);
      const response = await this.#http.httpApi
        .send(request)
        .toPromise()
        .catch((cause: unknown) => {
          throw new NoAnswerError(`Kubernetes at ${this.#server} does not answer`, { cause });
        });
      const text = await response.body.text();
      if (response.httpStatusCode < 300) return path.includes('/log?') ? text : JSON.parse(text);
      if (response.httpStatusCode !== 429 || attempt === attemptsWhenThrottled) {
        throw new KubeError(response.httpStatusCode, messageIn(text));
      }
      await sleep(1000 * Math.min(Number(response.headers['retry-after']) || 1, 10));
    }
  }

  async #request(method: keyof typeof HttpMethod, path: string, body?: object): Promise<RequestContext> {
    const request = this.#http.baseServer.makeRequestContext(path, HttpMethod[method]);
    await this.#kubeconfig.applySecurityAuthentication(request);
    if (!this.#shared || this.#shared.until < Date.now()) {
      this.#shared = { dispatcher: request.getDispatcher(), until: Date.now() + connectionLifeMs };
    }
    if (this.#shared.dispatcher) request.setDispatcher(this.#shared.dispatcher);
    request.setSignal(AbortSignal.timeout(timeoutMs));
    request.setHeaderParam('User-Agent', 'spirula');
    if (body) {
      const patch = Array.isArray(body) ? 'json-patch+json' : 'merge-patch+json';
      const patchType = path.includes('?fieldManager=') ? 'apply-patch+yaml' : patch;
      request.setHeaderParam('Content-Type', `application/${method === 'PATCH' ? patchType : 'json'}`);
      request.setBody(JSON.stringify(body));
    }
    return request;
  }
}

const acts = channel('spirula.act');
const Named = z.object({ metadata: z.object({ name: z.string(), resourceVersion: z.string().optional() }) });

/** Tells the audit trail of a write, but never of its body, which may be a Secret's. Reports are not acts. */
function noteAct(method: string, path: string, object: unknown, error?: unknown): void {
  if (!acts.hasSubscribers || method === 'GET' || /\/(status|events)$|\?dryRun=/.test(path)) return;
  const metadata = Named.safeParse(object).data?.metadata;
  const target = method === 'POST' && metadata ? `${path}/${metadata.name}` : path;
  const act = { method, path: target, resourceVersion: metadata?.resourceVersion };
  acts.publish({ on: 'kubernetes', what: `${method} ${target.split('/').slice(-2).join('/')}`, act, error });
}

function messageIn(body: string): string {
  try {
    return z.object({ message: z.string() }).parse(JSON.parse(body)).message;
  } catch {
    return body.trim().slice(0, 500);
  }
}
