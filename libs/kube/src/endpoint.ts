import type { IncomingMessage } from 'node:http';
import { Connections } from './connections.ts';
import { Credentials } from './kubeconfig/credentials.ts';
import type { ClientConfig } from './kubeconfig/schema.ts';

export interface Call {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  signal: AbortSignal;
  body?: { type: string; text: string };
}

/** Makes HTTP calls to one API server, with the credentials of one user. */
export class Endpoint {
  readonly server: string;
  readonly #config: ClientConfig;
  readonly #credentials: Credentials;
  readonly #keepAlive: boolean;
  #connections?: Connections;

  /** Without `keepAlive`, each call makes a connection of its own. */
  constructor(config: ClientConfig, { keepAlive }: { keepAlive: boolean }) {
    this.server = config.server;
    this.#config = config;
    this.#credentials = new Credentials(config);
    this.#keepAlive = keepAlive;
  }

  /**
   * Returns the function that makes the call, or throws if the credentials cannot be obtained. A person may have to log
   * in before this method returns, so start the call's timeout afterwards.
   */
  async open(): Promise<(call: Call) => Promise<IncomingMessage>> {
    const credentials = await this.#credentials.get();
    const { ca, cert, key } = credentials;
    const before = this.#connections?.certificates;
    if (!this.#connections || before?.ca !== ca || before?.cert !== cert || before?.key !== key) {
      this.closeIdle();
      try {
        this.#connections = new Connections(this.#config, { ca, cert, key }, this.#keepAlive);
      } catch (cause) {
        throw new Error('The client certificate for Kubernetes, or its key, cannot be used', { cause });
      }
    }
    const connections = this.#connections;
    return async ({ method, path, signal, body }) => {
      const headers = {
        ...credentials.headers,
        'User-Agent': 'spirula',
        ...(body && { 'Content-Type': body.type }),
      };
      const response = await connections.send(this.server + path, { method, headers, body: body?.text, signal });
      if (response.statusCode === 401) credentials.refused?.();
      return response;
    };
  }

  closeIdle(): void {
    this.#connections?.closeIdle();
  }
}
