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

/** JSON to and from the API server. */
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
    // AbortSignal.timeout would hold on to each answer until its time is up.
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
      // The other connections that are kept may lead to the same dead server. A new one can reach another.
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

/** Tells the audit trail of a write, but never of its body, which may be a Secret's. Reports are not acts. */
function noteAct(method: string, path: string, object: unknown, error?: unknown): void {
  if (!acts.hasSubscribers || method === 'GET' || /\/(status|events)$|\?dryRun=/.test(path)) return;
  const metadata = Named.safeParse(object).data?.metadata;
  const target = method === 'POST' && metadata ? `${path}/${metadata.name}` : path;
  const act = { method, path: target, resourceVersion: metadata?.resourceVersion };
  acts.publish({ on: 'kubernetes', what: `${method} ${target.split('/').slice(-2).join('/')}`, act, error });
}

/** The error for an answer that is not a success. For a 401, Kubernetes itself says no more than "Unauthorized". */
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
