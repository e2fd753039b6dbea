import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { Endpoint } from './endpoint.ts';
import type { ClientConfig } from './kubeconfig/schema.ts';
import { refusalBy } from './transport.ts';

/** A watch that has been silent for this long may be on a dead connection. */
const silenceMs = 30_000;
const WatchEvent = z.object({ type: z.string(), object: z.unknown() });

export class SilenceError extends Error {}

type WatchQuery = Record<string, string | number | boolean | undefined>;

/** Calls `take` with the event on each complete line, and returns the bytes that follow the last newline. */
function takeLines(bytes: Buffer, take: (event: unknown) => void): Buffer {
  let start = 0;
  for (let end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1)
    if (end > start) take(JSON.parse(bytes.toString('utf8', start, end)));
  return bytes.subarray(start);
}

/**
 * Opens watches. Each watch has a new connection, so the watch that follows a silent one can reach another API server.
 */
export class Watches {
  readonly #endpoint: Endpoint;

  constructor(config: ClientConfig) {
    this.#endpoint = new Endpoint(config, { keepAlive: false });
  }

  /**
   * Starts a watch. `onEnd` is called once, with null if the server ended the watch, and otherwise with the error that
   * ended the watch, which may be one that `onEvent` threw.
   */
  async watch(
    path: string,
    query: WatchQuery,
    onEvent: (type: string, object: unknown) => void,
    onEnd: (error: unknown) => void,
  ): Promise<AbortController> {
    const pairs = Object.entries({ ...query, watch: true }).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(pairs.map(([name, value]) => [name, String(value)] as [string, string]));
    const controller = new AbortController();
    let silence: NodeJS.Timeout | undefined;
    const take = (event: unknown): void => {
      if (controller.signal.aborted) return;
      const { type, object } = WatchEvent.parse(event);
      onEvent(type, object);
    };
    const follow = async (): Promise<null> => {
      const call = await this.#endpoint.open();
      silence = setTimeout(() => controller.abort(new SilenceError('The watch is silent')), silenceMs).unref();
      const { signal } = controller;
      const response = await call({
        method: 'GET',
        path: `${path}?${search.toString()}`,
        signal,
      });
      if (response.statusCode !== 200)
        throw refusalBy(this.#endpoint.server, response.statusCode ?? 500, await text(response));
      let rest: Buffer = Buffer.alloc(0);
      for await (const chunk of response as AsyncIterable<Buffer>) {
        silence.refresh();
        rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
        rest = takeLines(rest, take);
      }
      if (rest.length > 0) take(JSON.parse(rest.toString()));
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
