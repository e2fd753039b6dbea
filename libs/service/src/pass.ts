import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { annotations, labels, type Resource } from '@spirula/api';
import { type EventData, type Key, noCluster } from '@spirula/bus';

/** What the events of a pass are filed under. */
export interface About extends Pick<EventData, 'cluster' | 'operation' | 'action' | 'osds' | 'node'> {
  /** The resource with which someone asked for it, if anyone did. */
  request?: Resource;
}

/** One look at one key. Whatever runs inside it, however deep, finds it through `currentPass`. */
export interface Pass {
  key: Key;
  about: About;
  traceId: string;
  spanId: string;
  /** It decided or did something new, so it is worth a span. */
  notable: boolean;
  /** An error that went to status instead of being thrown. */
  error?: unknown;
  /** Resolves once the bus has stored its last decision. Absent if it has already. */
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
  /** Names its events, and finds it again in a shadow. */
  name: string;
  decide(...args: Args): Step;
  about?(...args: Args): About;
  /** The facts that go in the event. By default, an outline of them all. */
  brief?(...args: Args): unknown;
  /** Tells apart the things that one pass decides about in turn. */
  slot?(...args: Args): string;
  /** A step that only asks for more facts is no decision. */
  onlyAsks?(step: Step): boolean;
  /** Its facts hold other people's objects, whose environments and commands must not reach the bus. */
  foreign?: boolean;
}

const storage = new AsyncLocalStorage<Pass>();
export const currentPass = (): Pass | undefined => storage.getStore();
export const within = <T>(pass: Pass, work: () => T): T => storage.run(pass, work);

export const newId = (bytes: 8 | 16): string => randomBytes(bytes).toString('hex');

export function newPass(key: Key, recorder: DecisionRecorder, shadowing?: DecisionSharer): Pass {
  const ofCluster = ['cluster', 'sets', 'update', 'budget', 'health'].includes(key.kind) && !key.name.includes('.');
  const about = { cluster: ofCluster ? key.name : noCluster };
  return { key, about, traceId: newId(16), spanId: newId(8), notable: false, recorder, shadowing };
}

/** Every service derives the same trace from a request, so no hint has to carry it. */
export const traceOf = ({ metadata }: Resource): string => metadata.uid.replaceAll('-', '');
export const rootSpanOf = (request: Resource): string => traceOf(request).slice(0, 16);

export function requesterOf({ metadata }: Resource): string {
  return metadata.annotations[annotations.requester] ?? (labels.managedBy in metadata.labels ? 'spirula' : 'unnamed');
}

/** The CloudEvent's `traceparent` and the requester, for a request or else for the pass. */
export function provenance(request = currentPass()?.about.request): { traceparent: string; requester: string } {
  const pass = currentPass();
  const trace = request ? traceOf(request) : (pass?.traceId ?? newId(16));
  return {
    traceparent: `00-${trace}-${pass?.spanId ?? newId(8)}-01`,
    requester: request ? requesterOf(request) : 'spirula',
  };
}

/** Files what the rest of this pass does under a request, a node or some OSDs. */
export function concerning(about: About): void {
  const pass = currentPass();
  if (pass) pass.about = about;
}
