import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import { agentPaths, VaultAccess } from '@spirula/api';
import { messageOf } from '@spirula/runtime/errors';
import { z } from 'zod';

const timeoutMs = 30_000;

/** The files that a pod is given for Vault. All but the account's token are optional. */
export interface VaultFiles {
  folder: string;
  accountToken: string;
}
const podFiles: VaultFiles = {
  folder: agentPaths.vault,
  accountToken: '/var/run/secrets/kubernetes.io/serviceaccount/token',
};

const Fields = z.record(z.string(), z.string());
type Fields = z.infer<typeof Fields>;
const Errors = z.object({ errors: z.array(z.string()).default([]) });

/** A client for version 1 or 2 of Vault's key/value engine. It lays secrets out as Rook does. */
export class Vault {
  readonly #access: VaultAccess;
  readonly #files: VaultFiles;
  #token?: string;
  #version?: 1 | 2;

  constructor(access: VaultAccess, files = podFiles) {
    this.#access = access;
    this.#files = files;
    this.#version = access.kvVersion;
  }

  /** Returns a client for the Vault that the provisioner has named in this pod's environment. */
  static fromEnvironment(): Vault {
    const access = process.env.SPIRULA_VAULT;
    if (access === undefined)
      throw new Error(
        'The key is in Vault, but security.kms names no usable Vault. Restore it in the CephCluster or the OsdCluster',
      );
    return new Vault(VaultAccess.parse(JSON.parse(access)));
  }

  /** Reads a secret. Returns undefined only if Vault has said that there is no such secret. */
  async read(name: string): Promise<Fields | undefined> {
    const reply = await this.#send('GET', await this.#pathOf(name, 'data'));
    if (reply === undefined) return undefined;
    const { data } = z.object({ data: z.unknown() }).parse(reply);
    return this.#version === 2 ? z.object({ data: Fields }).parse(data).data : Fields.parse(data);
  }

  /** Writes a secret, and reads it back before returning, because a disk is about to depend on it. */
  async write(name: string, fields: Fields): Promise<void> {
    await this.#send('PUT', await this.#pathOf(name, 'data'), this.#version === 2 ? { data: fields } : fields);
    const stored = await this.read(name);
    if (Object.entries(fields).some(([field, value]) => stored?.[field] !== value))
      throw new Error(`Vault at ${this.#access.address} does not return what was written to ${name}`);
  }

  /** Deletes a secret with all its versions. */
  async destroy(name: string): Promise<void> {
    await this.#send('DELETE', await this.#pathOf(name, 'metadata'));
  }

  async #pathOf(name: string, part: 'data' | 'metadata'): Promise<string> {
    const { backendPath, address } = this.#access;
    if (this.#version === undefined) {
      // Any token that may use a secrets engine may also read the engine's mount from this endpoint.
      const mount = await this.#send('GET', `sys/internal/ui/mounts/${backendPath}`);
      if (mount === undefined) throw new Error(`Vault at ${address} has no engine at ${backendPath}`);
      const Mount = z.object({ data: z.object({ options: z.object({ version: z.string().optional() }).nullish() }) });
      this.#version = Mount.parse(mount).data.options?.version === '2' ? 2 : 1;
    }
    return [backendPath, ...(this.#version === 2 ? [part] : []), name].join('/');
  }

  async #send(method: string, path: string, body?: object): Promise<unknown> {
    this.#token ??= await this.#logIn();
    return this.#request(method, path, body, this.#token);
  }

  async #logIn(): Promise<string> {
    const { login } = this.#access;
    if (!login) return readFileSync(`${this.#files.folder}/token`, 'utf8').trim();
    const jwt = readFileSync(this.#files.accountToken, 'utf8');
    const reply = await this.#request('PUT', `auth/${login.mountPath}/login`, { role: login.role, jwt });
    return z.object({ auth: z.object({ client_token: z.string() }) }).parse(reply).auth.client_token;
  }

  async #request(method: string, path: string, body?: object, token?: string): Promise<unknown> {
    const { address, namespace, serverName, skipVerify } = this.#access;
    const file = (name: string): Buffer | undefined =>
      existsSync(`${this.#files.folder}/${name}`) ? readFileSync(`${this.#files.folder}/${name}`) : undefined;
    const sent = (address.startsWith('https:') ? tlsRequest : plainRequest)(
      `${address.replace(/\/+$/, '')}/v1/${path}`,
      {
        method,
        headers: { ...(token && { 'X-Vault-Token': token }), ...(namespace && { 'X-Vault-Namespace': namespace }) },
        ca: file('ca.crt'),
        cert: file('client.crt'),
        key: file('client.key'),
        servername: serverName,
        rejectUnauthorized: !skipVerify,
        signal: AbortSignal.timeout(timeoutMs),
      },
    ).end(body && JSON.stringify(body));
    const [response] = (await once(sent, 'response').catch((error: unknown) => {
      throw new Error(`Vault at ${address} does not answer (${messageOf(error)})`);
    })) as [IncomingMessage];
    const { statusCode = 0 } = response;
    const answer = await text(response);
    if (statusCode === 204) return undefined;
    if (statusCode === 200) return JSON.parse(answer);
    // The response may come from a proxy and not from Vault.
    const isJson = response.headers['content-type']?.includes('json');
    const errors = isJson ? Errors.parse(JSON.parse(answer)).errors : [`HTTP status ${statusCode}`];
    // Vault's 404 has an error message if the engine is missing, and no message if only the secret is missing.
    if (statusCode === 404 && method === 'GET' && errors.length === 0) return undefined;
    throw new Error(`Vault at ${address} refused ${path}: ${errors.join('; ').replaceAll(/\s+/g, ' ').trim()}`);
  }
}
