import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { annotations, labels, type Resource } from '@spirula/api';
import { type EventData, type Key, noCluster } from '@spirula/bus';

/** The cluster, operation, OSDs and node that the events of a pass are about. */
export interface About extends Pick<EventData, 'cluster' | 'operation' | 'action' | 'osds' | 'node'> {
  /** The resource with which someone requested the work, if anyone did. */
  request?: Resource;
}

/** One reconcile of one key. Any code that runs inside the pass, however deep, finds it through `currentPass`. */
export interface Pass {
  key: Key;
  about: About;
  traceId: string;
  spanId: string;
  /** Whether the pass decided or did something new, and so is worth a tracing span. */
  notable: boolean;
  /** The error with which the pass failed, even if the error was written to status instead of being thrown. */
  error?: unknown;
  /** A promise that resolves once the bus has stored the pass's last decision. It is absent if the bus already has. */
  storing?: Promise<void>;
  recorder: DecisionRecorder;
  shadowing?: DecisionSharer;
}

/** Publishes the decisions of a pass to the audit trail. */
export interface DecisionRecorder {
  decided(pass: Pass, name: string, slot: string, step: unknown, facts: () => unknown): void;
}

/** Makes a decision, and sends it with its facts to a shadow. */
export interface DecisionSharer {
  decide<Args extends unknown[], Step>(key: Key, rules: Rules<Args, Step>, args: Args): Step;
}

export interface Rules<Args extends unknown[], Step> {
  /** The name of the decider, which appears in its events, and by which a shadow finds the same decider. */
  name: string;
  decide(...args: Args): Step;
  about?(...args: Args): About;
  /** Returns the facts that go into the decision's event. By default, the event has an outline of all the facts. */
  brief?(...args: Args): unknown;
  /** Returns a name that distinguishes the things which one pass decides about in turn. */
  slot?(...args: Args): string;
  /** Whether the facts hold objects that are not Spirula's, whose environments and commands must not reach the bus. */
  foreign?: boolean;
}

/** A step that only asks for another fact. It is not published as a decision. */
export interface Question {
  kind: 'ask';
}

export const isQuestion = (step: unknown): step is Question => (step as Partial<Question> | undefined)?.kind === 'ask';

const storage = new AsyncLocalStorage<Pass>();
export const currentPass = (): Pass | undefined => storage.getStore();
export const within = <T>(pass: Pass, work: () => T): T => storage.run(pass, work);

export const newId = (bytes: 8 | 16): string => randomBytes(bytes).toString('hex');

export function newPass(key: Key, recorder: DecisionRecorder, shadowing?: DecisionSharer): Pass {
  const ofCluster = ['cluster', 'sets', 'update', 'budget', 'health'].includes(key.kind) && !key.name.includes('.');
  const about = { cluster: ofCluster ? key.name : noCluster };
  return { key, about, traceId: newId(16), spanId: newId(8), notable: false, recorder, shadowing };
}

/** Returns a request's trace id. Every service derives the same id from the uid, so no hint has to carry it. */
export const traceOf = ({ metadata }: Resource): string => metadata.uid.replaceAll('-', '');
export const rootSpanOf = (request: Resource): string => traceOf(request).slice(0, 16);

export function requesterOf({ metadata }: Resource): string {
  return metadata.annotations[annotations.requester] ?? (labels.managedBy in metadata.labels ? 'spirula' : 'unnamed');
}

/**
 * Returns a CloudEvent's `traceparent` and requester. They come from the request if there is one, else from the pass.
 */
export function provenance(request = currentPass()?.about.request): { traceparent: string; requester: string } {
  const pass = currentPass();
  const trace = request ? traceOf(request) : (pass?.traceId ?? newId(16));
  return {
    traceparent: `00-${trace}-${pass?.spanId ?? newId(8)}-01`,
    requester: request ? requesterOf(request) : 'spirula',
  };
}

/** Sets the request, node or OSDs that the events of the rest of this pass are about. */
export function concerning(about: About): void {
  const pass = currentPass();
  if (pass) pass.about = about;
}
