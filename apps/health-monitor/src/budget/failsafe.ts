import { budgetName, OsdCluster } from '@spirula/api';
import { type Key, keyText } from '@spirula/bus';
import type { Context } from '@spirula/controller';
import { readDisruptions } from '@spirula/disruptions';
import { DisruptionBudget, retryOnConflict } from '@spirula/kube';
import { messageOf, pause } from '@spirula/runtime';
import { evictableUnder, putBudget } from './manifest.ts';
import { reportBudget } from './report.ts';

const checkMs = 3000;

/**
 * Kubernetes cannot make a permission to evict expire. So while a disruption budget leaves a pod out, this class sends
 * a hint for another reconcile every few seconds. It withdraws the permission if no reconcile can follow: when the bus
 * does not answer, or when the process is stopping.
 */
export class Failsafe {
  readonly #context: Context;
  /** The keys of the disruption budgets that may be leaving a pod out. */
  readonly #open = new Map<string, Key>();
  #watching = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Call this before a pod is left out of the budget, since a write that times out may still take effect. */
  arm(key: Key): void {
    this.#open.set(keyText(key), key);
    if (!this.#watching) void this.#watch();
  }

  disarm(key: Key): void {
    this.#open.delete(keyText(key));
  }

  async stop(): Promise<void> {
    await Promise.all(this.#open.values().map((key) => this.close(key, 'the health monitor has stopped')));
  }

  async #watch(): Promise<void> {
    const { bus, signal } = this.#context;
    const check = (key: Key): Promise<void> =>
      bus.hint('health-monitor', key).catch(() => this.close(key, 'the health monitor cannot reach NATS'));
    this.#watching = true;
    while (this.#open.size > 0 && !signal.aborted) {
      await pause(checkMs, signal);
      if (!signal.aborted) await Promise.all(this.#open.values().map(check));
    }
    this.#watching = false;
  }

  /** Withdraws every permission to evict that the budget gives. */
  async close({ namespace, name }: Key, cause: string): Promise<void> {
    const { kube, log } = this.#context;
    await retryOnConflict(async () => {
      const cluster = await kube.get(OsdCluster, namespace, name);
      const budget = await kube.get(DisruptionBudget, namespace, budgetName(name));
      if (!cluster || !evictableUnder(budget)?.length) return;
      const { entries } = await readDisruptions(kube, namespace, name);
      await putBudget(kube, cluster, budget, { pods: [], reservations: [...entries.values()] });
      const message = `No drain may go on, because ${cause}.`;
      await reportBudget(this.#context, cluster, {
        observedGeneration: cluster.metadata.generation,
        open: false,
        message,
      });
    }).catch((error: unknown) => log.error({ cluster: name, error: messageOf(error) }, 'could not close the budget'));
  }
}
