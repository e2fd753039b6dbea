import { channel } from 'node:diagnostics_channel';
import { text as textOf } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { type Call, Endpoint } from './endpoint.ts';
import type { ClientConfig } from './kubeconfig/schema.ts';

const timeoutMs = 15_000;
const attemptsWhenThrottled = 4;

/** An answer from the API server that is not a success. */
export class KubeError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

export class NoAnswerError extends Error {}

/** Returns whether the error means that the API server is unreachable or overloaded, regardless of the request. */
export const isOutage = (error: unknown): boolean =>
  error instanceof NoAnswerError || (error instanceof KubeError && [429, 502, 503, 504].includes(error.code));

/** Returns whether someone else wrote first: the object has changed since it was read, or already exists. */
export const isConflict = (error: unknown): boolean => error instanceof KubeError && error.code === 409;
export const isNotFound = (error: unknown): boolean => error instanceof KubeError && error.code === 404;
export const isForbidden = (error: unknown): boolean => error instanceof KubeError && error.code === 403;
/** Returns whether the API server, or an admission webhook, has examined the request and refused it. */
export const isRejection = (error: unknown): boolean =>
  error instanceof KubeError && [400, 403, 422].includes(error.code);

export type Sender = Pick<Transport, 'send'>;

/** Sends JSON requests to the API server, and parses its responses. */
export class Transport {
  readonly #endpoint: Endpoint;

  constructor(config: ClientConfig) {
    this.#endpoint = new Endpoint(config, { keepAlive: true });
  }

  async send(method: Call['method'], path: string, body?: object): Promise<unknown> {
    try {
      const reply = await this.#send(method, path, body);
      noteAct(method, path, reply);
      return reply;
    } catch (error) {
      if (!isConflict(error) && !isNotFound(error)) noteAct(method, path, body, error);
      throw error;
    }
  }

  async #send(method: Call['method'], path: string, body?: object): Promise<unknown> {
    const content = body && { type: contentType(method, path, body), text: JSON.stringify(body) };
    for (let attempt = 1; ; attempt++) {
      const { code, reply, retryAfter } = await this.#exchange({
        method,
        path,
        body: content,
      });
      if (code < 300) return path.includes('/log?') ? reply : this.#parse(reply);
      if (code !== 429 || attempt === attemptsWhenThrottled) throw refusalBy(this.#endpoint.server, code, reply);
      await sleep(1000 * Math.min(retryAfter || 1, 10));
    }
  }

  #parse(text: string): unknown {
    try {
      return JSON.parse(text);
    } catch {
      throw new NoAnswerError(
        `What answers at ${this.#endpoint.server} is not Kubernetes. Check the address, and log in to any proxy before it.`,
      );
    }
  }

  async #exchange(request: Omit<Call, 'signal'>): Promise<{ code: number; reply: string; retryAfter: number }> {
    const call = await this.#endpoint.open();
    // A timer is used here, because AbortSignal.timeout would keep each response in memory until the timeout expires.
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(new Error(`No answer in ${timeoutMs / 1000} s`)), timeoutMs);
    try {
      const response = await call({ ...request, signal: patience.signal });
      return {
        code: response.statusCode ?? 500,
        reply: await textOf(response),
        retryAfter: Number(response.headers['retry-after']),
      };
    } catch (cause) {
      // The other keep-alive connections may lead to the same dead server. A new connection can reach another server.
      this.#endpoint.closeIdle();
      throw new NoAnswerError(`Kubernetes at ${this.#endpoint.server} does not answer`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

function contentType(method: string, path: string, body: object): string {
  if (method !== 'PATCH') return 'application/json';
  if (path.includes('?fieldManager=')) return 'application/apply-patch+yaml';
  return Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
}

const acts = channel('spirula.act');
const Named = z.object({ metadata: z.object({ name: z.string(), resourceVersion: z.string().optional() }) });

/**
 * Reports a write to the audit trail. The body is never reported, because it may be a Secret. Status updates and Events
 * are left out, because they only report and do not act.
 */
function noteAct(method: string, path: string, object: unknown, error?: unknown): void {
  if (!acts.hasSubscribers || method === 'GET' || /\/(status|events)$|\?dryRun=/.test(path)) return;
  const metadata = Named.safeParse(object).data?.metadata;
  const target = method === 'POST' && metadata ? `${path}/${metadata.name}` : path;
  const act = { method, path: target, resourceVersion: metadata?.resourceVersion };
  acts.publish({ on: 'kubernetes', what: `${method} ${target.split('/').slice(-2).join('/')}`, act, error });
}

/**
 * Returns the error for an unsuccessful response. A 401 gets advice added, because Kubernetes itself says no more than
 * "Unauthorized".
 */
export function refusalBy(server: string, code: number, body: string): KubeError {
  const said = messageIn(body);
  if (code === 401)
    return new KubeError(code, `Kubernetes at ${server} refuses the credentials. Log in again, or renew them: ${said}`);
  return new KubeError(code, said || `Kubernetes at ${server}, or a proxy before it, answers with the status ${code}.`);
}

function messageIn(body: string): string {
  try {
    return z.object({ message: z.string() }).parse(JSON.parse(body)).message;
  } catch {
    return body.trim().slice(0, 500);
  }
}
