import { type Logger, messageOf, pause, readEnv } from '@spirula/runtime';
import { connect, type ConnectionOptions, type NatsConnection } from 'nats';
import { z } from 'zod';
import { inboxOf } from './permissions.ts';

export interface ConnectOptions {
  /** Whether to keep trying to connect to a server that is not there yet. */
  patient: boolean;
  log?: Pick<Logger, 'warn'>;
  /** When this signal aborts, a patient client stops trying to connect. */
  signal?: AbortSignal;
  /** The user, the password and the certificate authority as PEM, in place of those in the environment. */
  login?: { user: string; pass: string; ca: string };
}

/**
 * Returns the servers in a URL, without any credentials. The NATS client ignores a user and a password in a URL, but it
 * mistakes part of a password with a slash or a comma for a host, which it then looks up and names in its error.
 */
export const serversIn = (url: string): string[] =>
  url.split(/,(?=\w+:\/\/)/).flatMap((part) => part.replace(/^(\w+:\/\/)?.*@/s, '$1').split(','));

/**
 * Connects to NATS. The user, the password and the certificate authority come from the environment. Every client
 * reconnects for ever.
 */
export async function connectTo(
  url: string,
  name: string,
  { patient, log, signal, login }: ConnectOptions,
): Promise<NatsConnection> {
  const env = readEnv({
    SPIRULA_NATS_USER: z.string().optional(),
    SPIRULA_NATS_PASSWORD: z.string().optional(),
    SPIRULA_NATS_CA: z.string().optional(),
  });
  const user = login?.user ?? env.SPIRULA_NATS_USER;
  const options: ConnectionOptions = {
    servers: serversIn(url),
    name,
    user,
    pass: login?.pass ?? env.SPIRULA_NATS_PASSWORD,
    inboxPrefix: user && inboxOf(user),
    // If a certificate authority is given, a server that offers no TLS is refused.
    ...(env.SPIRULA_NATS_CA !== undefined && { tls: { caFile: env.SPIRULA_NATS_CA } }),
    ...(login && { tls: { ca: login.ca } }),
    ignoreAuthErrorAbort: true,
    // The client would otherwise capture a stack trace for every request.
    noAsyncTraces: true,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 500,
    pingInterval: 5000,
    timeout: 5000,
  };
  for (;;) {
    try {
      const connection = await connect(options);
      if (patient && serversIn(url).length === 1) followAddress(connection, options, log);
      if (log) void logTrouble(connection, log);
      return connection;
    } catch (error) {
      if (!patient || signal?.aborted) throw error;
      log?.warn({ error: messageOf(error) }, 'waiting for NATS');
      await pause(500, signal);
    }
  }
}

const probeMs = 15_000;

/**
 * Reconnects once the address leads to another server. When the node of a single server stops reporting to Kubernetes, a
 * new server starts elsewhere, while the old one may go on serving the clients that it has. That would make two buses.
 */
function followAddress(connection: NatsConnection, options: ConnectionOptions, log?: Pick<Logger, 'warn'>): void {
  const probe = async (): Promise<void> => {
    const other = await connect({ ...options, reconnect: false });
    const [present, found] = [connection.info?.server_id, other.info?.server_id];
    await other.close();
    if (present === undefined || present === found) return;
    log?.warn({ present, found }, 'another NATS server has taken the address');
    await connection.reconnect();
  };
  // While no server answers at the address, the present one is the best there is.
  const timer = setInterval(() => void (connection.info?.cluster || probe().catch(() => {})), probeMs).unref();
  void connection.closed().then(() => clearInterval(timer));
}

async function logTrouble(connection: NatsConnection, log: Pick<Logger, 'warn'>): Promise<void> {
  for await (const { type, data, permissionContext } of connection.status()) {
    if (['disconnect', 'error'].includes(type)) log.warn({ type, data, ...permissionContext }, 'trouble with NATS');
  }
}
