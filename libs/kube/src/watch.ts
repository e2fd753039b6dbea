import type { KubeConfig } from '@kubernetes/client-node';
import { z } from 'zod';
import { Endpoint } from './endpoint.ts';
import { KubeError, messageIn } from './transport.ts';

/** A watch that has been silent for so long may be on a dead connection. */
const silenceMs = 30_000;
const WatchEvent = z.object({ type: z.string(), object: z.unknown() });

export type WatchQuery = Record<string, string | number | boolean | undefined>;

/** Opens watches. It can stand in for the library's Watch, which makes a connection for each and reads more slowly. */
export class Watches {
  readonly #endpoint: Endpoint;

  constructor(config: KubeConfig) {
    this.#endpoint = new Endpoint(config);
  }

  /** `onEnd` is called once: with null if the server ended it, and with the error if `onEvent` threw one. */
  async watch(
    path: string,
    query: WatchQuery,
    onEvent: (type: string, object: unknown) => void,
    onEnd: (error: unknown) => void,
  ): Promise<AbortController> {
    const pairs = Object.entries({ ...query, watch: true }).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)] as [string, string]));
    const controller = new AbortController();
    const silence = setTimeout(() => controller.abort(new DOMException('It is silent', 'TimeoutError')), silenceMs);
    silence.unref();
    const take = (line: string): void => {
      if (line === '' || controller.signal.aborted) return;
      const { type, object } = WatchEvent.parse(JSON.parse(line));
      onEvent(type, object);
    };
    const follow = async (): Promise<null> => {
      const call = await this.#endpoint.open();
      const { signal } = controller;
      const { statusCode, body } = await call({ method: 'GET', path: `${path}?${search.toString()}`, signal });
      if (statusCode !== 200) throw new KubeError(statusCode, messageIn(await body.text()));
      let rest = Buffer.alloc(0);
      for await (const chunk of body as AsyncIterable<Buffer>) {
        silence.refresh();
        rest = Buffer.concat([rest, chunk]);
        for (let end; (end = rest.indexOf('\n')) >= 0; rest = rest.subarray(end + 1))
          take(rest.toString('utf8', 0, end));
      }
      take(rest.toString());
      return null;
    };
    void follow()
      .catch((error: unknown): unknown => (controller.signal.aborted ? controller.signal.reason : error))
      .then((error) => {
        clearTimeout(silence);
        onEnd(error);
      });
    return controller;
  }
}
