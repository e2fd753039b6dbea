import { access, chmod, constants, chown, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { json } from 'node:stream/consumers';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { Connections, type HttpRequest } from '../connections.ts';
import { yamlOptions } from './files.ts';
import { pemOf } from './pem.ts';
import { proxyFor } from './proxy.ts';
import type { Issued } from './renewable.ts';
import type { ClientConfig } from './schema.ts';

type Settings = Record<string, string>;

const expiryMarginMs = 10_000;
const timeoutMs = 30_000;
const Tokens = z.object({ id_token: z.string(), refresh_token: z.string().optional() });

/**
 * Returns the ID token of kubectl's auth-provider "oidc". An expired token is renewed, and the new tokens are stored
 * both in `settings` and in the kubeconfig.
 */
export async function oidcToken({ userOrigin }: ClientConfig, settings: Settings): Promise<Issued> {
  if (expiryOf(settings['id-token']) <= Date.now()) {
    try {
      const tokens = await refresh(settings);
      const renewed = {
        'id-token': tokens.id_token,
        ...(tokens.refresh_token && { 'refresh-token': tokens.refresh_token }),
      };
      Object.assign(settings, renewed);
      // The new token is valid even if it cannot be saved, as when the kubeconfig is read-only or locked, or its disk
      // is full.
      if (userOrigin) await save(userOrigin.file, userOrigin.name, renewed).catch(() => {});
    } catch (cause) {
      throw new Error("The kubeconfig's OIDC token has expired and cannot be renewed, so log in again", { cause });
    }
  }
  return { token: settings['id-token'], expiresAt: expiryOf(settings['id-token']) };
}

function expiryOf(token = ''): number {
  try {
    const claims: unknown = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
    return z.object({ exp: z.coerce.number() }).parse(claims).exp * 1000 - expiryMarginMs;
  } catch {
    return 0;
  }
}

async function refresh(settings: Settings): Promise<z.infer<typeof Tokens>> {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret = '', 'refresh-token': token } = settings;
  if (!issuer || !id || !token) throw new Error('it needs idp-issuer-url, client-id and refresh-token');
  const ca = pemOf(settings['idp-certificate-authority'], settings['idp-certificate-authority-data']);
  const ask = async (url: string, request: Omit<HttpRequest, 'signal'>): Promise<unknown> => {
    const connections = new Connections({ server: url, proxy: proxyFor(new URL(url), process.env) }, { ca }, false);
    const response = await connections.send(url, { ...request, signal: AbortSignal.timeout(timeoutMs) });
    const reply = await json(response).catch(() => undefined);
    if (response.statusCode !== 200) throw new Error(`${url} answered with ${response.statusCode}`);
    return reply;
  };
  const discovery = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const found = z.object({ token_endpoint: z.url() }).parse(await ask(discovery, { method: 'GET', headers: {} }));
  const post = (headers: Settings, fields: Settings): Promise<unknown> =>
    ask(found.token_endpoint, {
      method: 'POST',
      headers: { ...headers, 'Content-Type': 'application/x-www-form-urlencoded' },
      body: new URLSearchParams({ grant_type: 'refresh_token', refresh_token: token, ...fields }).toString(),
    });
  // Providers take the client's secret either in a header or in the form, and do not reliably say which.
  const basic = btoa([id, secret].map(encodeURIComponent).join(':'));
  const inForm = { client_id: id, ...(secret && { client_secret: secret }) };
  return Tokens.parse(await post({ Authorization: `Basic ${basic}` }, {}).catch(() => post({}, inForm)));
}

/**
 * Saves renewed tokens in the kubeconfig. A refresh token may work only once, so kubectl must find the new refresh
 * token there. This function takes the same lock file as kubectl.
 */
async function save(file: string, userName: string, renewed: Settings): Promise<void> {
  await writeFile(`${file}.lock`, '', { flag: 'wx' });
  try {
    const document = parseDocument(await readFile(file, 'utf8'), yamlOptions);
    const { users } = z.object({ users: z.array(z.object({ name: z.unknown() })) }).parse(document.toJS());
    const index = users.findIndex(({ name }) => name === userName);
    if (index < 0) return;
    for (const [key, value] of Object.entries(renewed))
      document.setIn(['users', index, 'user', 'auth-provider', 'config', key], value);
    await replaceFile(await realpath(file), document.toString({ lineWidth: 0 }));
  } finally {
    await rm(`${file}.lock`);
  }
}

/**
 * Replaces a kubeconfig atomically. The file holds the credentials of other clusters too, so a write that fails must
 * leave the file as it was.
 */
async function replaceFile(file: string, text: string): Promise<void> {
  await access(file, constants.W_OK);
  const [{ mode, uid, gid }, next] = [await stat(file), `${file}.${process.pid}.new`];
  try {
    await writeFile(next, text, { flag: 'wx', mode: 0o600, flush: true });
    await chown(next, uid, gid);
    await chmod(next, mode);
    await rename(next, file);
  } finally {
    await rm(next, { force: true });
  }
}
