import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { hostOf, portOf } from './kubeconfig/proxy.ts';

const timeoutMs = 15_000;

/** Opens a connection to `server` through an HTTP, HTTPS or SOCKS5 proxy. The proxy also resolves the server's name. */
export async function tunnel(proxy: URL, server: URL, tls: ConnectionOptions): Promise<Socket> {
  const [host, port] = [hostOf(proxy), portOf(proxy)];
  try {
    const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
    if (proxy.protocol.startsWith('socks5')) {
      const { SocksClient } = (await import('socks')).default;
      const { socket } = await SocksClient.createConnection({
        command: 'connect',
        proxy: { type: 5, host, port, userId, password },
        destination: { host: hostOf(server), port: portOf(server) },
        timeout: timeoutMs,
      });
      return socket;
    }
    const path = `${server.hostname}:${portOf(server)}`;
    const login = userId && {
      'Proxy-Authorization': `Basic ${Buffer.from(`${userId}:${password}`).toString('base64')}`,
    };
    const options = { host, port, method: 'CONNECT', path, headers: { Host: path, ...login }, agent: false };
    const request = proxy.protocol === 'https:' ? https.request({ ...tls, ...options }) : http.request(options);
    const timer = setTimeout(() => request.destroy(new Error(`No answer in ${timeoutMs / 1000} s`)), timeoutMs);
    const answer = once(request.end(), 'connect').finally(() => clearTimeout(timer));
    const [{ statusCode }, socket] = (await answer) as [IncomingMessage, Socket];
    if (statusCode === 200) return socket;
    socket.destroy();
    throw new Error(`It answered with ${statusCode}`);
  } catch (cause) {
    throw new Error(`The proxy ${proxy.host} gives no connection`, { cause });
  }
}
