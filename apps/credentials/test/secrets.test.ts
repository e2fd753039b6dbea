import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { connect, createServer } from 'node:tls';
import { busUsers } from '@spirula/bus';
import { expect, onTestFinished, test } from 'vitest';
import { recipes } from '../src/secrets.ts';

type Data = Record<string, string>;

const daysAgo = (days: number): number => Date.now() - days * 86_400_000;
const certificate = async (present: Data, now: number): Promise<Data> => ({
  ...(await recipes['spirula-nats-tls'].changes(present, 'system', now)),
});

/** Whether a client that has one Secret's authority accepts a server that has another's certificate. */
async function accepts(client: Data, served: Data, servername = 'spirula-nats.system.svc'): Promise<boolean> {
  const server = createServer({ cert: served['tls.crt'], key: served['tls.key'] }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const socket = connect((server.address() as AddressInfo).port, '127.0.0.1', { ca: client['ca.crt'], servername });
  const outcome = await once(socket, 'secureConnect').catch(() => undefined);
  socket.destroy();
  return outcome !== undefined;
}

test("a certificate is good for NATS' names and for no other", async () => {
  const made = await certificate({}, Date.now());
  for (const name of ['spirula-nats.system.svc', 'spirula-nats-2.spirula-nats-peers.system.svc', 'localhost'])
    expect(await accepts(made, made, name)).toBe(true);
  expect(await accepts(made, made, 'spirula-nats.other.svc')).toBe(false);
  expect(await accepts(await certificate({}, Date.now()), made)).toBe(false);
});

test('a certificate is left alone until its last months', async () => {
  expect(await certificate(await certificate({}, daysAgo(400)), Date.now())).toEqual({});
});

test('during a renewal, clients and servers accept each other whichever of them has the new files first', async () => {
  const old = await certificate({}, daysAgo(500));
  const renewed = await certificate(old, Date.now());
  expect(new X509Certificate(renewed['tls.crt'] ?? '').validToDate.getTime()).toBeGreaterThan(daysAgo(-700));
  expect([await accepts(old, renewed), await accepts(renewed, old)]).toEqual([true, true]);
});

test("without the authority's key, clients go on accepting the earlier certificate", async () => {
  const { 'ca.key': _, ...old } = await certificate({}, daysAgo(500));
  const renewed = await certificate(old, Date.now());
  expect([await accepts(renewed, old), await accepts(renewed, renewed)]).toEqual([true, true]);
});

test('only the users who lack a password get one', () => {
  const users = recipes['spirula-nats-users'];
  const { maintainer: _, ...earlier } = users.changes({}) ?? {};
  expect(new Set(Object.values(earlier)).size).toBe(Object.keys(busUsers).length - 1);
  const added = users.changes(earlier);
  expect(added).toEqual({ maintainer: expect.stringMatching(/^p[0-9a-f]{48}$/) });
  expect(users.changes({ ...earlier, ...added })).toBeUndefined();
});

test('an audit key is never replaced', () => {
  const key = recipes['spirula-audit-key'];
  const made = key.changes({});
  expect(made?.['key.pem']).toContain('PRIVATE KEY');
  expect(key.changes({ ...made })).toBeUndefined();
});
