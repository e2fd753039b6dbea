import { typePrefix } from '@spirula/bus';
import type { Context } from '@spirula/controller';
import { messageOf, pause, version } from '@spirula/runtime';
import type { AdmissionRequest } from './authors.ts';
import { type Change, type Changed, describeChange, describeDeletion } from './changes.ts';

const mostQueued = 2000;
/** A deletion is put down to the user who asked for it, if it is seen within this time. */
const deletionMs = 10_000;

/** Publishes what people do to Spirula's resources. Every stable watcher does so, and the bus keeps each event once. */
export class ChangeReporter {
  readonly #context: Context;
  readonly #known = new Map<string, Changed>();
  readonly #deleters = new Map<string, string>();
  readonly #startedAt = Date.now();
  #last = Promise.resolve();
  #queued = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Notes who asks for a deletion, since that cannot be written into the object. */
  reviewed({ kind, namespace, object, oldObject, userInfo, dryRun }: AdmissionRequest): void {
    if (object || dryRun || this.#deleters.size >= mostQueued) return;
    const key = `${kind.kind}/${namespace}/${oldObject?.metadata.name}`;
    this.#deleters.set(key, userInfo.username);
    setTimeout(() => this.#deleters.delete(key), deletionMs).unref();
  }

  seen(kind: string, object: Changed, isDeleted: boolean): void {
    const { uid, namespace, name, generation, creationTimestamp, deletionTimestamp } = object.metadata;
    const before = this.#known.get(uid);
    if (isDeleted) this.#known.delete(uid);
    else this.#known.set(uid, object);

    const key = `${kind}/${namespace}/${name}`;
    const deleter = isDeleted || deletionTimestamp !== undefined ? this.#deleters.get(key) : undefined;
    if (deleter !== undefined) {
      this.#deleters.delete(key);
      return this.#publish(object, `${uid}/deleted`, describeDeletion(kind, object, deleter));
    }
    // Kubernetes gives the time of creation in whole seconds.
    const isNews = before
      ? before.metadata.generation !== generation
      : Date.parse(creationTimestamp) + 1000 > this.#startedAt;
    if (isNews) this.#publish(object, `${uid}/${generation}`, describeChange(kind, before, object));
  }

  #publish({ metadata: { name, namespace } }: Changed, id: string, change: Change | undefined): void {
    const { bus, log, track } = this.#context;
    if (!change || track !== 'stable') return;
    const { verb, ...data } = change;
    log.info(data, 'changed');
    if (this.#queued >= mostQueued) return;
    const event = {
      specversion: '1.0',
      id,
      source: '/spirula/watcher',
      type: `${typePrefix}change.${verb}`,
      subject: name,
      time: new Date().toISOString(),
      data: { ...data, namespace, version, track },
    } as const;
    this.#queued++;
    this.#last = this.#last.then(async () => {
      for (; ; await pause(2000)) {
        try {
          await bus.publish(event);
          this.#queued--;
          return;
        } catch (error) {
          log.warn({ error: messageOf(error) }, 'could not publish a change');
        }
      }
    });
  }
}
