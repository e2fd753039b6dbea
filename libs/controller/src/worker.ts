import { OsdOperation } from '@spirula/api';
import { type Key, keyText, type Outcome, type Service, type Track } from '@spirula/bus';
import { isConflict, isOutage } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import type { AnyDecider } from './decider.ts';
import { metrics } from './metrics.ts';
import { newPass, type Pass, rootSpanOf, traceOf, within } from './pass.ts';
import { Recorder } from './recorder.ts';
import { trackFor } from './routing.ts';
import { type Context, type Handler, type Joined, runService } from './service.ts';
import { Shadowing } from './shadow/share.ts';

type Worker = Handler & {
  /** How many keys are reconciled at a time. */
  concurrency?: number;
  /** This runs at shutdown, after the last pass. */
  onStop?(): Promise<void>;
};

/** Runs a service whose whole job is to handle its hints. `deciders` are what it runs as a shadow. */
export function runWorker(
  service: Service,
  handlerFor: (context: Context) => Worker,
  deciders: Record<string, AnyDecider> = {},
): Promise<never> {
  return runService(
    service,
    (context) => work(service, context, handlerFor(context)),
    (joined, signal) => shadow(service, joined, Object.values(deciders), signal),
  );
}

async function work(service: Service, context: Context, handler: Worker): Promise<void> {
  const { bus, track, log, signal } = context;
  const recorder = new Recorder(context);
  recorder.followActs();
  const clusters = new Map<string, Key>();
  await bus.work({
    service,
    track,
    log,
    signal,
    isOutage,
    concurrency: handler.concurrency,
    async handle(key) {
      const other = await otherTrack(context, key);
      if (other) return bus.hint(service, key, other).then(() => 'done');
      if (key.kind === 'cluster') clusters.set(keyText(key), key);
      return takePass(context, newPass(key, recorder, shadowingFor(context)), handler);
    },
    onParked(key, error, first) {
      metrics.parked.inc();
      const message = `${keyText(key)} keeps failing, and is now tried only every 5 minutes: ${messageOf(error)}`;
      if (first) void recorder.tell(newPass(key, recorder), 'service.parked', { message: message.slice(0, 1000) });
    },
  });
  await handler.onStop?.();
  // The cluster keys are hinted again for this worker's successor. In an upgrade this worker may have taken the new
  // watcher's hints, and the successor has new agents to roll out.
  const handedOn = clusters.values().map((key) => bus.hint(service, key));
  await Promise.race([Promise.allSettled([recorder.flush(), ...handedOn]), pause(5000)]);
}

/** Returns the track that a key belongs to, or undefined if the key belongs to this worker's track. */
async function otherTrack({ kube, router, track }: Context, key: Key): Promise<Track | undefined> {
  const owner = async (): Promise<Track> => {
    const { route } = router;
    const pinned = key.kind === 'operation' && route && !route.shadow;
    const operation = pinned ? await kube.get(OsdOperation, key.namespace, key.name) : undefined;
    return trackFor(route, key, operation?.metadata.creationTimestamp);
  };
  if ((await owner()) === track) return undefined;
  // The route is read again first. With routes of different ages, the two tracks would pass a key to and fro.
  await router.refresh();
  const fresh = await owner();
  return fresh === track ? undefined : fresh;
}

function shadowingFor({ name, bus, log, router: { route }, scorecard }: Context): Shadowing | undefined {
  if (!route?.shadow) return undefined;
  return new Shadowing(
    route.canary,
    (shadowCase) => bus.canaries.share(name, shadowCase),
    (error) => {
      scorecard.unshared(route.canary);
      log.warn({ error: messageOf(error) }, 'could not send a decision to the shadow');
    },
  );
}

async function takePass(context: Context, pass: Pass, handler: Handler): Promise<Outcome> {
  const start = new Date();
  const began = performance.now();
  try {
    return await within(pass, () => handler(pass.key));
  } catch (error) {
    // Losing a compare-and-set is routine, so the key is reconciled again at once.
    if (isConflict(error)) return { againInMs: 20 };
    pass.error = error;
    throw error;
  } finally {
    account(context, pass, start, performance.now() - began);
  }
}

function account({ name, router: { route }, scorecard, tracer }: Context, pass: Pass, start: Date, ms: number): void {
  const { key, about, spanId, error } = pass;
  const { kind } = key;
  const failed = error !== undefined;
  metrics.passes.inc({ kind, result: failed ? 'failed' : 'done' });
  metrics.seconds.observe({ kind }, ms / 1000);
  if (route) scorecard.count(route.canary, route.weights.length, kind, ms, failed);
  if (!pass.notable && !failed) return;
  const { request } = about;
  tracer?.record({
    name: `${name} ${kind}`,
    traceId: request ? traceOf(request) : pass.traceId,
    spanId,
    parentId: request && about.operation !== undefined ? rootSpanOf(request) : undefined,
    start,
    end: new Date(),
    attributes: { 'spirula.key': keyText(key), 'spirula.osds': about.osds, 'spirula.node': about.node },
    error,
  });
}

async function shadow(
  service: Service,
  { bus, scorecard }: Joined,
  deciders: AnyDecider[],
  signal: AbortSignal,
): Promise<void> {
  const { compare } = await import('./shadow/compare.ts');
  bus.canaries.onShared(service, (shadowCase) => {
    const { canary, key } = shadowCase;
    const began = performance.now();
    const difference = compare(deciders, shadowCase);
    scorecard.count(canary, 0, key.kind, performance.now() - began, difference?.failed ?? false);
    if (!difference) return;
    const { stable, shadow: own } = difference;
    scorecard.differed(canary, { key: keyText(key), stable, shadow: own, at: new Date().toISOString() });
  });
  while (!signal.aborted) {
    await pause(1000, signal);
    await scorecard.report(bus.canaries);
  }
}
