import type { Standing } from '@spirula/api';
import { Bus, type Key, type Outcome, type Service } from '@spirula/bus';
import { isConflict, Kube } from '@spirula/kube';
import { type Logger, messageOf, readEnv, runProcess } from '@spirula/runtime';
import { z } from 'zod';

export interface Context {
  name: string;
  kube: Kube;
  bus: Bus;
  log: Logger;
  signal: AbortSignal;
}

export function runService(name: string, main: (context: Context) => Promise<void>): Promise<never> {
  return runProcess(name, async (process) => {
    const { SPIRULA_NATS_URL } = readEnv({ SPIRULA_NATS_URL: z.string() });
    const kube = Kube.fromEnvironment();
    const bus = await Bus.connect(SPIRULA_NATS_URL, name, { patient: true });
    process.readyWhen(() => !process.signal.aborted);
    await main({ name, kube, bus, log: process.log, signal: process.signal });
    await bus.close();
  });
}

/** How a pass that failed shows in status, so that the cause is not only in a log. */
export function retrying(error: unknown): Standing {
  return {
    state: 'Stalled',
    reason: 'Retrying',
    message: messageOf(error).slice(0, 1000),
    next: 'It is tried again, at least every 30 s.',
  };
}

export type Handler = (key: Key) => Promise<Outcome>;

/** Hands each key to the function for its kind. A hint of any other kind is dropped. */
export function dispatch<C>(
  context: C,
  handlers: Partial<Record<Key['kind'], (context: C, key: Key) => Promise<Outcome>>>,
): Handler {
  return async (key) => handlers[key.kind]?.(context, key) ?? 'done';
}

/** Runs a service whose whole job is to handle its hints. */
export function runWorker(service: Service, handlerFor: (context: Context) => Handler): Promise<never> {
  return runService(service, (context) => {
    const handler = handlerFor(context);
    // Losing a compare-and-set is routine: look again at once.
    const handle: Handler = (key) =>
      handler(key).catch((error: unknown) => {
        if (isConflict(error)) return { againInMs: 20 };
        throw error;
      });
    return context.bus.work({ service, handle, log: context.log, signal: context.signal });
  });
}
