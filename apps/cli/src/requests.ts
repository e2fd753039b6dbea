import { type JournalStatus, type Kind, type Resource, reconcileStatusOf } from '@spirula/api';
import { isNotFound, type Kube, type Manifest, retryOnConflict } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { duration } from './output.ts';
import { Progress } from './progress.ts';

// These helpers are for the resources that keep a journal of their steps in their status.

type Request = Resource & { status: JournalStatus };

const patienceMs = 30_000;
const unseen = ({ kind }: Kind): string =>
  `Check that the ${kind === 'ServiceCanary' ? 'canary-controller' : 'rescheduler'}, the watcher and NATS are running.`;

export const isCurrent = ({ metadata, status }: Request): boolean => status.observedGeneration === metadata.generation;

export function discard(kube: Kube, kind: Kind, namespace: string, name: string): Promise<void> {
  return retryOnConflict(async () => {
    const made = await kube.get(kind, namespace, name);
    if (made) await kube.remove(kind, made, 'Background');
  });
}

/** Creates a dry-run object, waits until a service has reconciled it, and deletes it. Returns the reconciled object. */
export async function tryOut<T extends Request>(kube: Kube, kind: Kind<T>, manifest: Manifest): Promise<T> {
  const made = await kube.create(kind, manifest).catch((cause: unknown) => {
    if (!isNotFound(cause) || messageOf(cause).startsWith('namespaces')) throw cause;
    throw new Error(`This cluster has no ${kind.kind} resource. Install this release of Spirula first`);
  });
  const { namespace, name } = made.metadata;
  try {
    for (const started = Date.now(); Date.now() - started < patienceMs; await pause(100)) {
      const answer = await kube.get(kind, namespace, name);
      const reconcileStatus = reconcileStatusOf(answer?.status ?? {});
      if (reconcileStatus?.reason === 'Retrying')
        throw new Error(`It could not be checked. ${reconcileStatus.message}`);
      if (answer && reconcileStatus) return answer;
    }
    throw new Error(`There is no answer. ${unseen(kind)}`);
  } finally {
    await discard(kube, kind, namespace, name);
  }
}

/**
 * Shows an object's new steps, and what the object is waiting for, until `enough` returns true. Returns the object, or
 * undefined if it has been deleted. Interrupting the command does not stop the work in the cluster.
 */
export async function track<T extends Request>(
  kube: Kube,
  kind: Kind<T>,
  first: T,
  stream: NodeJS.WriteStream,
  enough: (object: T) => boolean,
): Promise<T | undefined> {
  const { namespace, name } = first.metadata;
  const progress = new Progress(stream);
  const started = Date.now();
  const shown = new Set(first.status.steps?.map(({ at }) => at));
  for (let object: T | undefined = first; ; await pause(250)) {
    const last: T = object;
    object = await kube.get(kind, namespace, name).catch((error: unknown) => {
      progress.wait('NoAnswer', messageOf(error), Date.now() - started);
      return last;
    });
    const ended = !object || (isCurrent(object) && enough(object));
    const outcome = ended ? reconcileStatusOf(object?.status ?? {})?.message : undefined;
    for (const { at, reason, message } of object?.status.steps ?? []) {
      if (!shown.has(at) && message !== outcome)
        progress.line(`${duration(Date.now() - started).padStart(6)}  ${reason.padEnd(12)}  ${message}`);
      shown.add(at);
    }
    if (ended || !object) {
      progress.clear();
      return object;
    }
    const { waiting } = object.status;
    if (!isCurrent(object))
      progress.wait('NotSeen', `It has not been picked up. ${unseen(kind)}`, Date.now() - started - 3000);
    else if (waiting)
      progress.wait(waiting.reason, `${waiting.message} ${waiting.next}`, Date.now() - Date.parse(waiting.since));
  }
}

/** Throws an error with the message from the object's status, unless the object is Ready. */
export function requireReady({ status }: Request): void {
  const reconcileStatus = reconcileStatusOf(status);
  if (reconcileStatus?.state !== 'Ready')
    throw new Error([reconcileStatus?.message, reconcileStatus?.next].filter(Boolean).join(' '));
}
