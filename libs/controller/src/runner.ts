import type { Kind, ReconcileStatus, Resource } from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import type { Age } from '@spirula/ceph';
import { isConflict } from '@spirula/kube';
import { type Decider, isOnRecord } from './decider.ts';
import { requireUnchanged } from './late.ts';
import { isQuestion, type Question } from './pass.ts';
import { type Context, retrying } from './service.ts';

/** The types that a controller works with. */
export interface ControllerTypes {
  context: Context;
  /** What a key leads to, such as an OsdNode with its OsdCluster. */
  subject: unknown;
  /** The facts for `decide`, with whatever else `act` needs, such as a connection to Ceph. */
  observation: { facts: object };
  step: { kind: string };
}

type FactsOf<T extends ControllerTypes> = T['observation']['facts'];
type Action<T extends ControllerTypes> = Exclude<T['step'], Question>;

/** The parts of a controller, in the order in which `reconciler` calls them. */
export interface Controller<T extends ControllerTypes, K = Key> {
  /** Reads the subject. If that is gone, or is not this controller's, it returns undefined, which ends the pass. */
  load(context: T['context'], key: K): Promise<T['subject'] | undefined>;
  /** Publishes the events that wait in the subject's status, and returns the subject as it is afterwards. */
  publish?(context: T['context'], subject: T['subject']): Promise<T['subject']>;
  /** A request that has ended is only cleaned up. Nothing else is read, so that this works while Ceph is away. */
  finalize?: {
    isDue(subject: T['subject']): boolean;
    run(context: T['context'], subject: T['subject']): Promise<void>;
  };
  /** Reads the facts. If a source of facts does not answer, it returns the status that says so. */
  observe(context: T['context'], subject: T['subject'], age: Age): Promise<T['observation'] | ReconcileStatus>;
  /**
   * A subject that is likely to go on waiting is first observed with `recent` answers, which cost a large Ceph cluster
   * much less. Unless those lead to a step that only waits, everything is observed again as it is now.
   */
  glance?: {
    isDue(subject: T['subject']): boolean;
    onlyWaits(step: T['step'], subject: T['subject']): boolean;
  };
  decide: Decider<[FactsOf<T>], T['step']>;
  /**
   * Fetches a fact that costs too much to observe every time, and that `decide` has asked for. It may start a Job that
   * only reads. `decide` then runs again, with the returned fields added to its facts.
   */
  answer?(
    context: T['context'],
    observation: T['observation'],
    question: Extract<T['step'], Question>,
  ): Promise<Partial<FactsOf<T>>>;
  /** A step that cannot be undone is taken only once the audit trail has stored the decision. */
  cannotBeUndone?(step: Action<T>): boolean;
  /** Returns the request that must not have changed since it was loaded, if the step does not ensure that itself. */
  requestBehind?(subject: T['subject'], step: Action<T>): [Kind, Resource] | undefined;
  /** Takes the step. It returns an outcome to end the pass, or undefined to have everything observed again. */
  act(context: T['context'], observation: T['observation'], step: Action<T>): Promise<Outcome | undefined>;
  /** Writes to the subject's status why the pass has failed, or why the facts could not be read. */
  report?(context: T['context'], subject: T['subject'], reconcileStatus: ReconcileStatus): Promise<unknown>;
  /** A fixed delay after an error, in place of the bus's growing one, for work that may have left an OSD stopped. */
  retryMs?: number;
}

/** After this many steps the key goes back on the bus, so that one busy key cannot occupy a worker for good. */
const stepsPerPass = 100;
const questionsPerStep = 10;
const unobservableRetryMs = 5000;

/**
 * Returns the function that reconciles one key with a controller. It observes, decides and acts until a step ends the
 * pass. An error is reported in status and thrown on, and the bus then tries the key again with a growing delay.
 */
export function reconciler<T extends ControllerTypes, K = Key>(
  controller: Controller<T, K>,
): (context: T['context'], key: K) => Promise<Outcome> {
  return async (context, key) => {
    for (let count = 0; count < stepsPerPass; count++) {
      let subject = await controller.load(context, key);
      if (subject === undefined) return 'done';
      try {
        if (controller.publish) subject = await controller.publish(context, subject);
        const outcome = await takeStep(controller, context, subject);
        if (outcome) return outcome;
      } catch (error) {
        // Losing a compare-and-set is routine, and is not reported.
        if (isConflict(error)) throw error;
        // A report that fails must not hide the error that it is about.
        await controller.report?.(context, subject, retrying(error)).catch(() => {});
        if (controller.retryMs === undefined) throw error;
        return { againInMs: controller.retryMs };
      }
    }
    return { againInMs: 1000 };
  };
}

async function takeStep<T extends ControllerTypes, K>(
  controller: Controller<T, K>,
  context: T['context'],
  subject: T['subject'],
): Promise<Outcome | undefined> {
  if (controller.finalize?.isDue(subject)) {
    await controller.finalize.run(context, subject);
    return 'done';
  }
  const observed = await observe(controller, context, subject);
  if (!('facts' in observed)) {
    await controller.report?.(context, subject, observed);
    return { againInMs: unobservableRetryMs };
  }
  const { observation, step } = await decide(controller, context, observed);
  // Guard: the decision to destroy is stored first.
  if (controller.cannotBeUndone?.(step) && !(await isOnRecord())) return undefined;
  // Guard: an operation is read again before an act.
  const request = controller.requestBehind?.(subject, step);
  if (request) await requireUnchanged(context.kube, ...request);
  return controller.act(context, observation, step);
}

async function observe<T extends ControllerTypes, K>(
  controller: Controller<T, K>,
  context: T['context'],
  subject: T['subject'],
): Promise<T['observation'] | ReconcileStatus> {
  const { glance, decide: decider } = controller;
  if (glance?.isDue(subject)) {
    const recent = await controller.observe(context, subject, 'recent');
    if (!('facts' in recent) || glance.onlyWaits(decider.rules.decide(recent.facts), subject)) return recent;
  }
  return controller.observe(context, subject, 'now');
}

/** Answers the questions that `decide` asks, until it names a step to take. */
async function decide<T extends ControllerTypes, K>(
  controller: Controller<T, K>,
  context: T['context'],
  observed: T['observation'],
): Promise<{ observation: T['observation']; step: Action<T> }> {
  let observation = observed;
  for (let count = 0; count <= questionsPerStep; count++) {
    const step = controller.decide(observation.facts);
    if (!isQuestion(step)) return { observation, step: step as Action<T> };
    const answer = await controller.answer?.(context, observation, step as Extract<T['step'], Question>);
    observation = { ...observation, facts: { ...observation.facts, ...answer } };
  }
  throw new Error(`The rules of "${controller.decide.rules.name}" keep asking for facts that they do not get`);
}
