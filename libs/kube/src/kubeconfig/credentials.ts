import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { Certificates } from '../connections.ts';
import { runExecPlugin } from './exec-plugin.ts';
import { oidcToken } from './oidc.ts';
import { pemOf } from './pem.ts';
import { type Issued, Renewable } from './renewable.ts';
import type { ClientConfig, User } from './schema.ts';

/** Files are read again this often, so that a rotated token or certificate is picked up. */
const fileLifeMs = 1000;

/** The credentials that one call presents to the API server. */
export interface Presented extends Certificates {
  headers: OutgoingHttpHeaders;
  /** Call this function if the API server answers 401. */
  refused?(): void;
}

/** The process has one `Renewable` for each user, so that nobody is asked to log in twice. */
const renewables = new Map<string, Renewable>();

function renewableOf(config: ClientConfig): Renewable | undefined {
  const { exec, 'auth-provider': provider } = config.user ?? {};
  const settings = { ...provider?.config };
  const renew = exec ? (): Promise<Issued> => runExecPlugin(config, exec) : () => oidcToken(config, settings);
  if (!exec && !provider) return undefined;
  const key = JSON.stringify([config.cluster, config.user]);
  if (!renewables.has(key)) renewables.set(key, new Renewable(renew));
  return renewables.get(key);
}

export class Credentials {
  readonly #config: ClientConfig;
  readonly #renewable?: Renewable;
  #stored?: Presented;
  #readAt = 0;

  constructor(config: ClientConfig) {
    this.#config = config;
    this.#renewable = renewableOf(config);
  }

  async get(): Promise<Presented> {
    const stored = this.#read();
    // As in kubectl, no plugin is run for a user who also has a token, a password or a certificate.
    if (!this.#renewable || stored.headers.Authorization || (stored.cert && this.#config.user?.exec)) return stored;
    const issued = await this.#renewable.get();
    return {
      ...stored,
      ...(issued.cert && { cert: issued.cert, key: issued.key }),
      headers: { ...stored.headers, ...(issued.token && { Authorization: `Bearer ${issued.token}` }) },
      refused: () => this.#renewable?.forget(issued),
    };
  }

  #read(): Presented {
    if (this.#stored && Math.abs(Date.now() - this.#readAt) < fileLifeMs) return this.#stored;
    try {
      this.#stored = storedIn(this.#config);
    } catch (cause) {
      // A file may be missing for a moment while it is replaced, so the credentials that were last read stay in use.
      if (!this.#stored) throw new Error('The credentials for Kubernetes cannot be read', { cause });
    }
    this.#readAt = Date.now();
    return this.#stored;
  }
}

function storedIn({ cluster = {}, user = {} }: ClientConfig): Presented {
  const token = tokenOf(user);
  const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64');
  const cert = pemOf(user['client-certificate'], user['client-certificate-data']);
  return {
    ca: pemOf(cluster['certificate-authority'], cluster['certificate-authority-data']),
    cert,
    key: cert && pemOf(user['client-key'], user['client-key-data']),
    headers: {
      ...impersonation(user),
      ...(basic && { Authorization: `Basic ${basic}` }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
  };
}

/**
 * Returns the user's bearer token. `tokenFile` takes precedence, and `token` is used while that file cannot be read.
 */
function tokenOf({ token, tokenFile }: User): string | undefined {
  if (!tokenFile) return token;
  try {
    const read = readFileSync(tokenFile, 'utf8').trim();
    if (read === '') throw new Error(`${tokenFile} is empty`);
    return read;
  } catch (error) {
    if (!token) throw error;
    return token;
  }
}

function impersonation(user: User): OutgoingHttpHeaders {
  const escaped = (key: string): string =>
    key.replaceAll(/[^\w!#$&'*+.^`|~-]/gu, (character) =>
      Buffer.from(character).toString('hex').replaceAll(/../g, '%$&'),
    );
  const extra = Object.entries(user['as-user-extra'] ?? {});
  const headers: [string, string | string[] | undefined][] = [
    ['Impersonate-User', user.as],
    ['Impersonate-Uid', user['as-uid']],
    ['Impersonate-Group', user['as-groups']],
    ...extra.map(([key, values]): [string, string[]] => [`Impersonate-Extra-${escaped(key)}`, values]),
  ];
  // Node writes each character of a header as one byte, and the server reads UTF-8.
  const bytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    headers.flatMap(([name, value]) => (value?.length ? [[name, [value].flat().map(bytes)]] : [])),
  );
}
