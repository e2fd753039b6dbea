import { createServer } from 'node:http';
import { type Logger, pino } from 'pino';
import { z } from 'zod';
import manifest from '../package.json' with { type: 'json' };
import { readEnv } from './config.ts';
import { messageOf } from './errors.ts';
import { hideSecretsIn } from './secrets.ts';

export type { Logger };
export const version: string = manifest.version;

export interface Process {
  log: Logger;
  /** This signal aborts when the process receives SIGTERM or SIGINT. */
  signal: AbortSignal;
  /** Sets the check that decides whether /readyz reports the process as ready. */
  readyWhen(check: () => boolean): void;
  /** Serves an extra HTTP path on the port of the probes. */
  serve(path: string, contentType: string, text: () => Promise<string>): void;
}

const graceMs = 20_000;

/** Runs a long-lived process with logs, probes and a bounded shutdown, and exits when `main` ends. */
export async function runProcess(name: string, main: (process: Process) => Promise<void>): Promise<never> {
  const formatters = {
    log: (fields: object): Record<string, unknown> => hideSecretsIn(fields) as Record<string, unknown>,
  };
  const log = pino({ name, timestamp: pino.stdTimeFunctions.isoTime, formatters }, pino.destination({ sync: true }));
  // Node's default handler would print every field of the error, such as a URL with its password.
  process.on('uncaughtException', (error: unknown) => {
    log.fatal({ error: messageOf(error), stack: error instanceof Error ? error.stack : undefined }, 'crashed');
    process.exit(1);
  });
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.once(signal, () => {
      stop.abort();
      setTimeout(() => process.exit(1), graceMs);
    });
  }
  let ready = (): boolean => false;
  const pages = new Map<string, { contentType: string; text(): Promise<string> }>();
  try {
    const env = readEnv({
      SPIRULA_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error']).default('info'),
      SPIRULA_PROBE_PORT: z.coerce.number().int().optional(),
    });
    log.level = env.SPIRULA_LOG_LEVEL;
    if (env.SPIRULA_PROBE_PORT !== undefined) {
      createServer(({ url }, response) => {
        const page = pages.get(url ?? '');
        if (!page) response.writeHead(url === '/healthz' || (url === '/readyz' && ready()) ? 200 : 503).end();
        page?.text().then(
          (text) => response.writeHead(200, { 'content-type': page.contentType }).end(text),
          (error: unknown) => response.writeHead(500).end(messageOf(error)),
        );
      }).listen(env.SPIRULA_PROBE_PORT);
    }
    log.info({ version }, 'starting');
    await main({
      log,
      signal: stop.signal,
      readyWhen: (check) => (ready = check),
      serve: (path, contentType, text) => pages.set(path, { contentType, text }),
    });
    process.exit(0);
  } catch (error) {
    log.fatal({ error: messageOf(error) }, 'stopped');
    process.exit(1);
  }
}
