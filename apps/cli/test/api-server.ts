import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { fileWith } from './helpers.ts';

type Listed = { metadata: { name: string; [field: string]: unknown }; [field: string]: unknown };

/** An API server on loopback that lists the objects which `itemsOf` gives for a plural, and notes what is created. */
export async function apiServer(
  itemsOf: (plural: string) => Listed[] | undefined,
): Promise<{ KUBECONFIG: string; created: Record<string, unknown>[] }> {
  const created: Record<string, unknown>[] = [];
  const server = createServer((request, response) => {
    const answer = (code: number, body: unknown): void =>
      void response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'POST') {
      void json(request).then((body) => {
        if (request.url?.endsWith('accessreviews')) return answer(201, { status: { allowed: true } });
        created.push(body as Record<string, unknown>);
        const object = body as Listed;
        answer(201, { ...object, metadata: { ...metadataOf(object.metadata.name), ...object.metadata } });
      });
      return;
    }
    const [, plural = '', name] =
      /(?:namespaces\/[^/]+|v1\w*)\/(?!namespaces)(\w+)(?:\/([^/?]+))?/.exec(request.url ?? '') ?? [];
    const items = itemsOf(plural) ?? [];
    const found =
      name === undefined
        ? { metadata: { resourceVersion: '1' }, items }
        : items.find(({ metadata }) => metadata.name === name);
    answer(found ? 200 : 404, found ?? { kind: 'Status', reason: 'NotFound', message: `${name} not found` });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: {} }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace: 'rook-ceph' } }],
  };
  return { KUBECONFIG: fileWith(JSON.stringify(config)), created };
}

export const metadataOf = (name: string): Listed['metadata'] => ({
  name,
  namespace: 'rook-ceph',
  uid: name,
  resourceVersion: '1',
  creationTimestamp: '2026-01-01T00:00:00Z',
});

export const osdCluster = (more: object = {}): Listed => ({
  metadata: metadataOf('main'),
  spec: { ceph: { rookCluster: 'rook-ceph' }, storage: {} },
  ...more,
});

export const rbdVolume = (name: string): Listed => ({
  metadata: metadataOf(name),
  spec: {
    claimRef: { namespace: 'apps', name, uid: name },
    csi: {
      driver: 'rook-ceph.rbd.csi.ceph.com',
      volumeHandle: name,
      volumeAttributes: { clusterID: 'rook-ceph', pool: 'rbd', imageName: name },
    },
  },
  status: { phase: 'Bound' },
});

/** A script in place of the ceph command, which a backup asks only for the cluster's fsid and monitors. */
export const cephScript = `echo '{"fsid": "c0ffee", "mons": []}'`;
