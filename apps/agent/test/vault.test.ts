import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { VaultAccess } from '@spirula/api';
import { expect, onTestFinished, test } from 'vitest';
import { Vault } from '../src/vault.ts';

// The lab has a real Vault. These are the answers that it is awkward to get from one.

type Reply = [status: number, body: object];

/** A client of a server that gives these replies, by method and path. `asked` gets each request's headers. */
async function vaultWith(
  replies: Record<string, Reply>,
  access: Partial<VaultAccess> = {},
  asked: object[] = [],
): Promise<Vault> {
  const server = createServer(({ method, url, headers }, response) => {
    asked.push(headers);
    const [status, body] = replies[`${method} ${url}`] ?? [404, { errors: [] }];
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'vault-'));
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  writeFileSync(join(folder, 'token'), 'mounted\n');
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return new Vault(
    { address, backendPath: 'rook', kvVersion: 1, ...access },
    { folder, accountToken: join(folder, 'token') },
  );
}

test("the engine's version is asked for, and a token's newline is dropped", async () => {
  const asked: object[] = [];
  const replies: Record<string, Reply> = {
    'GET /v1/sys/internal/ui/mounts/rook': [200, { data: { options: null } }],
    'GET /v1/rook/k': [200, { data: { k: 'key' } }],
  };
  const vault = await vaultWith(replies, { kvVersion: undefined, namespace: 'team' }, asked);
  expect(await vault.read('k')).toEqual({ k: 'key' });
  expect(asked[1]).toMatchObject({ 'x-vault-token': 'mounted', 'x-vault-namespace': 'team' });
});

test('only a secret that Vault says is absent counts as absent', async () => {
  const vault = await vaultWith({
    'GET /v1/rook/sealed': [503, { errors: ['Vault is sealed'] }],
    'GET /v1/rook/unmounted': [404, { errors: ['no handler for route'] }],
  });
  expect(await vault.read('absent')).toBeUndefined();
  await expect(vault.read('sealed')).rejects.toThrow('Vault is sealed');
  await expect(vault.read('unmounted')).rejects.toThrow('no handler');
});

test('a write that does not read back fails', async () => {
  const vault = await vaultWith({ 'PUT /v1/rook/k': [200, {}], 'GET /v1/rook/k': [200, { data: { k: 'other' } }] });
  await expect(vault.write('k', { k: 'key' })).rejects.toThrow('does not return what was written');
});
