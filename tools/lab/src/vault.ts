import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { gateway } from './addresses.ts';
import { ask, describe } from './control.ts';
import { state } from './paths.ts';
import { until } from './until.ts';

// A real Vault with file storage, so that it can be sealed. These functions must run inside a lab that has Rook.

const listener = `${gateway}:8200`;
export const vaultAddress = `http://${listener}`;

const keysFile = join(state, 'vault-keys.json');
const Keys = z.object({ keys: z.tuple([z.string()]), root_token: z.string() });
const ownKeys = async (): Promise<z.infer<typeof Keys>> => Keys.parse(JSON.parse(await readFile(keysFile, 'utf8')));

/** Calls Vault's API as its root. Returns undefined for a path that holds nothing. */
export async function callVault(method: string, path: string, body?: object): Promise<unknown> {
  const headers = { 'X-Vault-Token': (await ownKeys()).root_token };
  const response = await fetch(`${vaultAddress}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (response.status === 404 || response.status === 204) return undefined;
  if (!response.ok) throw new Error(`Vault answered ${method} ${path} with ${await response.text()}`);
  return response.json();
}

export const sealVault = (): Promise<unknown> => callVault('PUT', 'sys/seal');
export const unsealVault = async (): Promise<unknown> =>
  callVault('PUT', 'sys/unseal', { key: (await ownKeys()).keys[0] });

/** Starts Vault as the process "vault" and unseals it, unless it runs. */
export async function startVault(): Promise<void> {
  if ((await describe()).processes.some(({ name }) => name === 'vault')) return;
  const config = {
    storage: { file: { path: join(state, 'vault') } },
    listener: { tcp: { address: listener, tls_disable: true } },
    disable_mlock: true,
  };
  await writeFile(join(state, 'vault.json'), JSON.stringify(config));
  await ask({ do: 'start', name: 'vault', argv: ['vault', 'server', `-config=${join(state, 'vault.json')}`], env: {} });
  const body = JSON.stringify({ secret_shares: 1, secret_threshold: 1 });
  const answer = await until('Vault', () => fetch(`${vaultAddress}/v1/sys/init`, { method: 'PUT', body }));
  await writeFile(keysFile, await answer.text(), { mode: 0o600 });
  await unsealVault();
}
