import type { ReconcileStatus } from '@spirula/api';
import { Bus, type Key, type Outcome, type Track } from '@spirula/bus';
import { Kube } from '@spirula/kube';
import { type Logger, messageOf, pause, type Process, readEnv, runProcess } from '@spirula/runtime';
import { serveMetrics } from '@spirula/runtime/metrics';
import { z } from 'zod';
import { currentPass } from './pass.ts';
import { Router } from './routing.ts';
import { Scorecard } from './scorecard.ts';
import { startTracer, type Tracer } from './tracing.ts';

export interface Context {
  name: string;
  track: Track;
  kube: Kube;
  bus: Bus;
  log: Logger;
  signal: AbortSignal;
  router: Router;
  scorecard: Scorecard;
  tracer?: Tracer;
}

export interface Joined {
  bus: Bus;
  track: Track | 'shadow';
  scorecard: Scorecard;
}

/** Connects to the bus. The process reports itself ready from then on. */
async function join(name: string, process: Process): Promise<Joined> {
  const { SPIRULA_NATS_URL, SPIRULA_TRACK: track } = readEnv({
    SPIRULA_NATS_URL: z.string(),
    SPIRULA_TRACK: z.enum(['stable', 'canary', 'shadow']).default('stable'),
  });
  serveMetrics(process, name, track);
  const bus = await Bus.connect(SPIRULA_NATS_URL, name, { patient: true, log: process.log, signal: process.signal });
  process.readyWhen(() => !process.signal.aborted);
  return { bus, track, scorecard: new Scorecard(name, track) };
}

/**
 * Runs a service. On the shadow track the process runs `shadow` instead of `main`, and never connects to Kubernetes or
 * Ceph.
 */
export function runService(
  name: string,
  main: (context: Context) => Promise<void>,
  shadow?: (joined: Joined, signal: AbortSignal) => Promise<void>,
): Promise<never> {
  return runProcess(name, async (process) => {
    const { log, signal } = process;
    const joined = await join(name, process);
    const { bus, track, scorecard } = joined;
    if (track === 'shadow') {
      if (!shadow) throw new Error(`The ${name} decides nothing, so it has no shadow`);
      await shadow(joined, signal);
      return bus.close();
    }
    const [router, tracer] = [new Router(bus.canaries, name), await startTracer(name)];
    const context = { name, track, kube: Kube.fromEnvironment(), bus, log, signal, router, scorecard, tracer };
    await router.refresh();
    void followCanaries(context);
    await main(context);
    await Promise.race([tracer?.close(), pause(2000)]);
    return bus.close();
  });
}

async function followCanaries({ bus, router, scorecard, signal }: Context): Promise<void> {
  while (!signal.aborted) {
    await pause(1000, signal);
    await router.refresh();
    if (router.route) await scorecard.report(bus.canaries);
  }
}

/**
 * Returns the status for a pass that failed, so that the cause is not only in a log. It also marks the current pass as
 * failed.
 */
export function retrying(error: unknown): ReconcileStatus {
  const pass = currentPass();
  if (pass) pass.error = error;
  return {
    state: 'Stalled',
    reason: 'Retrying',
    message: messageOf(error).slice(0, 1000),
    next: 'It is tried again: at least every 30 s at first, and every 5 minutes if it keeps failing.',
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
