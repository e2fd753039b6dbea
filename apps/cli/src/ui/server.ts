import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '@spirula/runtime';
import { digestsOf, pageOf, piecesOf } from './page.ts';
import { script } from './script.ts';
import type { ViewModel } from './view-model.ts';
import { style } from './style.ts';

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
  #version = 0;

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
    this.#version++;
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
    if (file === 'live')
      return send(200, 'plain', JSON.stringify(this.#news(headers, () => piecesOf(look(), searchParams))));
    return send(404, 'plain', 'Open the whole address that "spirula ui" has printed.');
  }

  /**
   * Returns the pieces that a browser lacks. Each tab asks once a second, which is also its heartbeat. A stream would hold
   * one of the six connections that a browser allows to a host, and could stall unnoticed.
   */
  #news(headers: IncomingMessage['headers'], render: () => ReturnType<typeof piecesOf>): object {
    const version = String(this.#version);
    if (headers['spirula-version'] === version) return { version, pieces: [] };
    const [pieces, known] = [render(), String(headers['spirula-digests']).split(' ')];
    const digests = digestsOf(pieces);
    const isNew = (id: string): boolean => !known.includes(digests.get(id) ?? '');
    const news = [...pieces].filter(([id]) => isNew(id) || (id.startsWith('rack-') && isNew('racks')));
    return { version, digests: [...digests.values()].join(' '), pieces: news.map(([id, { text }]) => [id, text]) };
  }
}
