import { randomUUID } from 'node:crypto';
import { subscribe } from 'node:diagnostics_channel';
import { digestOf, type ReconcileStatus } from '@spirula/api';
import { type Bus, type EventData, keyText, type SpirulaEvent, typePrefix } from '@spirula/bus';
import { type Logger, messageOf, pause, version } from '@spirula/runtime';
import { metrics } from './metrics.ts';
import { outline } from './outline.ts';
import { currentPass, type Pass, provenance } from './pass.ts';

const maxQueued = 2000;
const maxRemembered = 20_000;

/** A write to Kubernetes or a command to Ceph, as those clients publish it on the diagnostics channel `spirula.act`. */
interface Act {
  on: 'kubernetes' | 'ceph';
  what: string;
  act: unknown;
  error?: Error;
}

interface Told {
  gist: string;
  storing?: Promise<void>;
}

interface Source {
  name: string;
  track: string;
  bus: Pick<Bus, 'publish'>;
  log: Pick<Logger, 'warn'>;
}

/** Publishes a process's decisions and acts in order, retrying each until it is stored, without holding up the work. */
export class Recorder {
  readonly #source: Source;
  readonly #told = new Map<string, Told>();
  #last: Promise<void> = Promise.resolve();
  #queued = 0;
  #dropped = 0;

  constructor(source: Source) {
    this.#source = source;
  }

  /** Makes an event of each write to Kubernetes or Ceph that is made in a pass. */
  followActs(): void {
    subscribe('spirula.act', (message) => {
      const { on, what, act, error } = message as Act;
      const pass = currentPass();
      if (pass?.recorder !== this) return;
      metrics.acts.inc({ on, result: error ? 'failed' : 'done' });
      const told = { message: error ? `${what} failed.` : `${what}.`, act, error: error && messageOf(error) };
      void this.tell(pass, `act.${on}`, told);
    });
  }

  /** Publishes a decision once, however often it is made again, until a different decision replaces it. */
  decided(pass: Pass, name: string, slot: string, step: unknown, facts: () => unknown): void {
    const id = `${keyText(pass.key)}/${pass.about.request?.metadata.uid}/${name}/${slot}`;
    const before = this.#told.get(id);
    this.#told.delete(id);
    pass.storing = undefined;
    if (isNothing(step)) return;
    const { kind = 'act', reconcileStatus } = step as { kind?: string; reconcileStatus?: ReconcileStatus };
    // A wait is compared by its reason only, because its message changes with its progress.
    const gist = digestOf(JSON.stringify(reconcileStatus ? [kind, reconcileStatus.reason] : outline(step, 6, 100)));
    const told: Told = before?.gist === gist ? before : { gist };
    if (told !== before) {
      const message = `${name}: ${kind}${reconcileStatus ? `. ${reconcileStatus.message}` : '.'}`;
      const storing = this.tell(pass, `decision.${name}`, { message, step: outline(step), facts: facts() });
      // A decision whose event was dropped is not remembered, and never counts as stored.
      pass.storing = storing ?? new Promise(() => {});
      if (!storing) return;
      told.storing = storing.then(() => void (told.storing = undefined));
    }
    pass.storing = told.storing;
    this.#told.set(id, told);
    if (this.#told.size > maxRemembered) this.#told.delete(this.#told.keys().next().value ?? '');
  }

  /**
   * Queues an event, and returns a promise that resolves once the bus has stored it. Returns undefined if the event was
   * dropped, because too many events are waiting for the bus.
   */
  tell(pass: Pass, type: string, fields: Pick<EventData, 'message'> & Partial<EventData>): Promise<void> | undefined {
    pass.notable = true;
    if (this.#queued >= maxQueued) {
      this.#dropped++;
      metrics.dropped.inc();
      return undefined;
    }
    if (this.#dropped > 0) {
      const message = `${this.#dropped} events were dropped while NATS was away.`;
      this.#dropped = 0;
      void this.#enqueue(this.#event(pass, 'service.dropped', { message }));
    }
    return this.#enqueue(this.#event(pass, type, fields));
  }

  /** Resolves once the bus has stored every event that has been queued so far. */
  flush(): Promise<void> {
    return this.#last;
  }

  #event(pass: Pass, type: string, fields: Pick<EventData, 'message'> & Partial<EventData>): SpirulaEvent {
    const { name, track } = this.#source;
    const { request, ...about } = pass.about;
    const { traceparent, requester } = provenance(request);
    return {
      specversion: '1.0',
      id: randomUUID(),
      source: `/spirula/${name}`,
      type: typePrefix + type,
      subject: keyText(pass.key),
      time: new Date().toISOString(),
      traceparent,
      data: { ...about, ...fields, namespace: pass.key.namespace, version, track, requester },
    };
  }

  #enqueue(event: SpirulaEvent): Promise<void> {
    this.#queued++;
    this.#last = this.#last.then(async () => {
      for (let attempt = 1; ; attempt++) {
        try {
          await this.#source.bus.publish(event);
          break;
        } catch (error) {
          if (attempt % 10 === 1) this.#source.log.warn({ error: messageOf(error) }, 'could not publish an event');
          await pause(500);
        }
      }
      this.#queued--;
    });
    return this.#last;
  }
}

function isNothing(step: unknown): boolean {
  if (typeof step !== 'object' || step === null) return true;
  if ('kind' in step) return step.kind === 'done';
  return Object.values(step).every((part) => Array.isArray(part) && part.length === 0);
}
