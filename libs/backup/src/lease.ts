import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { isConflict, isForbidden, kind, type Kube, type Of } from '@spirula/kube';
import { pause } from '@spirula/runtime';
import { z } from 'zod';
import { interrupted } from './program.ts';
import type { Tools } from './tools.ts';

// A run removes the RBD snapshots that earlier ones have left, and cannot tell them from those of a run that is still
// going. So the runs of one cluster on one repository take turns. If two overlap all the same, a volume may fail, but
// nothing wrong is saved.

const Lease = kind('coordination.k8s.io/v1', 'Lease', { spec: z.object({ holderIdentity: z.string().default('') }) });
type Lease = Of<typeof Lease>;

const leaseDurationSeconds = 20;

function held(holderIdentity: string): object {
  return { holderIdentity, leaseDurationSeconds, renewTime: new Date().toISOString().replace('Z', '000Z') };
}

/** The holder counts as dead when the Lease has not changed for its duration, by this machine's clock alone. */
async function acquire(kube: Kube, namespace: string, name: string, me: string, warn: Tools['warn']): Promise<Lease> {
  let seen: { version?: string; at: number } | undefined;
  for (;;) {
    interrupted.throwIfAborted();
    const lease = await kube.get(Lease, namespace, name);
    const version = lease?.metadata.resourceVersion;
    if (lease && !seen) warn(`Waiting for the run on ${lease.spec.holderIdentity.split(' ')[0]} to end.`);
    if (!seen || seen.version !== version) seen = { version, at: performance.now() };
    try {
      if (!lease) return await kube.create(Lease, { metadata: { name, namespace }, spec: held(me) });
      if (performance.now() - seen.at > leaseDurationSeconds * 1000)
        return await kube.patch(Lease, lease, { spec: held(me) });
    } catch (error) {
      if (!isConflict(error)) throw error;
    }
    await pause(1000, interrupted);
  }
}

export async function inTurn<T>(
  kube: Kube,
  { restic, warn }: Tools,
  namespace: string,
  work: () => Promise<T>,
): Promise<T> {
  const [name, me] = [`spirula-backup-${restic.id}`, `${hostname()} ${randomUUID()}`];
  const acquired = await acquire(kube, namespace, name, me, warn).catch((error: unknown) => {
    if (!isForbidden(error)) throw error;
    warn(`This run cannot wait for others, because it may not use Leases in ${namespace}. Apply the stack again.`);
  });
  if (!acquired) return work();

  /** What fails here is made up for by the next renewal, or by the Lease's expiry. */
  const ifHeld = (act: (lease: Lease) => Promise<unknown>): Promise<unknown> =>
    kube
      .get(Lease, namespace, name)
      .then((lease) => (lease?.spec.holderIdentity === me ? act(lease) : undefined))
      .catch(() => {});
  let renewal: Promise<unknown> | undefined;
  const renew = (): void => void (renewal = ifHeld((lease) => kube.patch(Lease, lease, { spec: held(me) })));
  const timer = setInterval(renew, (leaseDurationSeconds * 1000) / 4);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    await renewal;
    await ifHeld((lease) => kube.remove(Lease, lease, 'Background'));
  }
}
