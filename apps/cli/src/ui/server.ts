import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '@spirula/runtime';
import { pageOf, piecesOf } from './page.ts';
import { script } from './script.ts';
import type { ViewModel } from './view-model.ts';
import { style } from './style.ts';

const gatherMs = 250;

const guards = {
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
  'X-Content-Type-Options': 'nosniff',
  'Referrer-Policy': 'no-referrer',
  'Cache-Control': 'no-store',
};

/**
 * Serves the page on loopback, under a path that other users of the machine cannot guess. No request changes anything.
 */
export class PageServer {
  readonly #root = `/${randomBytes(12).toString('base64url')}/`;
  readonly #server = createServer();
  readonly #viewers = new Set<() => void>();
  #due: NodeJS.Timeout | undefined;

  /** Returns the page's address. */
  async listen(port: number, look: () => ViewModel): Promise<string> {
    this.#server.on('request', (request: IncomingMessage, response: ServerResponse) => {
      try {
        this.#answer(request, response, look);
      } catch (error) {
        response.writeHead(500, { ...guards, 'Content-Type': 'text/plain' }).end(messageOf(error));
      }
    });
    await once(this.#server.listen(port, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${this.#root}`;
  }

  changed(): void {
    if (this.#due) return;
    this.#due = setTimeout(() => {
      this.#due = undefined;
      for (const update of this.#viewers) update();
    }, gatherMs);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  #answer({ method, url = '', headers }: IncomingMessage, response: ServerResponse, look: () => ViewModel): void {
    const send = (status: number, type: string, body: string): void =>
      void response.writeHead(status, { ...guards, 'Content-Type': `text/${type}; charset=utf-8` }).end(body);
    // A request with another site's name in its Host header is a DNS rebinding attack. Any port is accepted, so that
    // the page works through a tunnel.
    if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(headers.host ?? ''))
      return send(403, 'plain', 'This page is served to localhost alone.');
    if (method !== 'GET') return send(405, 'plain', 'This page only reads.');
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    const file = pathname.startsWith(this.#root) ? pathname.slice(this.#root.length) : undefined;
    if (file === '') return send(200, 'html', pageOf(look(), searchParams).text);
    if (file === 'style.css') return send(200, 'css', style);
    if (file === 'script.js') return send(200, 'javascript', script);
    if (file === 'live') return this.#stream(response, () => piecesOf(look(), searchParams));
    return send(404, 'plain', 'Open the whole address that "spirula ui" has printed.');
  }

  /** Sends each piece of the page whenever it differs from what this browser was last sent. */
  #stream(response: ServerResponse, pieces: () => ReturnType<typeof piecesOf>): void {
    let sent = new Map<string, string>();
    const update = (): void => {
      if (response.writableNeedDrain) return;
      try {
        const now = new Map(
          pieces()
            .entries()
            .map(([id, { text }]) => [id, text]),
        );
        const emptied = now.get('racks') !== sent.get('racks');
        const changed = [...now].filter(([id, text]) => text !== sent.get(id) || (emptied && id.startsWith('rack-')));
        if (changed.length > 0) response.write(`data: ${JSON.stringify(changed)}\n\n`);
        sent = now;
      } catch {
        // Once the stream ends, the page says that it is not live, and a reload shows the error.
        response.end();
      }
    };
    response.writeHead(200, { ...guards, 'Content-Type': 'text/event-stream' });
    response.on('drain', update).on('close', () => this.#viewers.delete(update));
    this.#viewers.add(update);
    update();
  }
}
