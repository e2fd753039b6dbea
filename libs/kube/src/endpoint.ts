import { HttpMethod, type KubeConfig, RequestContext } from '@kubernetes/client-node';
import { type Dispatcher, request } from 'undici';
import { protobufType } from './protobuf.ts';

/** Connections are made anew this often, so that a rotated client certificate is picked up. */
const connectionLifeMs = 600_000;
/** Reading the credentials costs more than a small request does. */
const credentialsLifeMs = 1000;

export interface Call {
  method: keyof typeof HttpMethod;
  path: string;
  signal: AbortSignal;
  /** Whether the answer may be protobuf. */
  binary?: boolean;
  body?: { type: string; text: string };
}

/** The way to an API server, over connections that are kept. The library's own clients open one for each call. */
export class Endpoint {
  readonly server: string;
  readonly #kubeconfig: KubeConfig;
  #credentials?: { headers: Record<string, string>; until: number };
  #connections?: { dispatcher?: Dispatcher; until: number };

  constructor(kubeconfig: KubeConfig) {
    this.#kubeconfig = kubeconfig;
    this.server = kubeconfig.getCurrentCluster()?.server ?? '';
  }

  /** Throws if the kubeconfig's credentials cannot be had. Otherwise it gives the function that makes the call. */
  async open(): Promise<(call: Call) => Promise<Dispatcher.ResponseData>> {
    if (!this.#credentials || this.#credentials.until < Date.now()) {
      const context = new RequestContext(this.server, HttpMethod.GET);
      await this.#kubeconfig.applySecurityAuthentication(context);
      const headers = { ...context.getHeaders(), 'User-Agent': 'spirula' };
      this.#credentials = { headers, until: Date.now() + credentialsLifeMs };
      if (!this.#connections || this.#connections.until < Date.now())
        this.#connections = { dispatcher: context.getDispatcher(), until: Date.now() + connectionLifeMs };
    }
    const { headers } = this.#credentials;
    return ({ method, path, signal, binary, body }) =>
      request(this.server + path, {
        method,
        signal,
        dispatcher: this.#connections?.dispatcher,
        headers: {
          ...headers,
          ...(binary && { Accept: `${protobufType}, application/json` }),
          ...(body && { 'Content-Type': body.type }),
        },
        body: body?.text,
      });
  }
}
