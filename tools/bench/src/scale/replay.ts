import { type Kube, Transport } from '@spirula/kube';
import type { Write } from '@spirula/sim/scale';
import pMap from 'p-map';

const concurrency = 16;

interface Versioned {
  metadata: { resourceVersion?: string };
}

/** The object that a write is to. */
function targetOf({ method, path, body }: Write): string {
  const bare = path.replace(/\?.*/, '').replace(/\/status$/, '');
  return method === 'POST' ? `${bare}/${(body as { metadata: { name: string } }).metadata.name}` : bare;
}

/** How long these writes take in another namespace, with no reads, each object's in their order. */
export async function replayMs(kube: Kube, writes: Write[], from: string, to: string): Promise<number> {
  const transport = new Transport(kube.config);
  const moved = writes.map((write): Write => {
    const text = JSON.stringify(write.body, (key, value: unknown) =>
      key === 'resourceVersion' || key === 'preconditions'
        ? undefined
        : key === 'namespace' && value === from
          ? to
          : value,
    );
    const path = write.path.replace(`/namespaces/${from}/`, `/namespaces/${to}/`);
    return { ...write, path, body: JSON.parse(text) as object };
  });
  const rank = ({ method, version }: Write): number => (method === 'DELETE' ? Number.MAX_SAFE_INTEGER : version);
  const byObject = Map.groupBy(
    moved.toSorted((a, b) => rank(a) - rank(b)),
    targetOf,
  );
  const began = performance.now();
  await pMap(
    byObject.values(),
    async (own) => {
      let last: Versioned | undefined;
      for (const { method, path, body } of own) {
        // Some kinds cannot be replaced without their version.
        if (method === 'PUT') (body as Versioned).metadata.resourceVersion = last?.metadata.resourceVersion;
        last = (await transport.send(method, path, body)) as Versioned;
      }
    },
    { concurrency },
  );
  return Math.round(performance.now() - began);
}
