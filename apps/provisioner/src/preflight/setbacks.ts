import type { ReconcileStatus } from '@spirula/api';

/**
 * Remembers whose new pods were last found unable to start, so that they are checked after all others, and in turn.
 * It permits nothing, and losing it costs only those checks.
 */
export class Setbacks {
  /** By OSD uuid. */
  readonly #known = new Map<string, { at: number; reconcileStatus: ReconcileStatus }>();

  note(uuid: string, reconcileStatus: ReconcileStatus | undefined): void {
    if (reconcileStatus) this.#known.set(uuid, { at: Date.now(), reconcileStatus });
    else this.#known.delete(uuid);
  }

  reconcileStatusOf(uuid: string): ReconcileStatus | undefined {
    return this.#known.get(uuid)?.reconcileStatus;
  }

  /** Those without a setback keep their order and come first. The one that has waited longest for a check follows. */
  inTurn<T extends { uuid: string }>(osds: T[]): T[] {
    const timeOf = ({ uuid }: T): number => this.#known.get(uuid)?.at ?? 0;
    return osds.toSorted((a, b) => timeOf(a) - timeOf(b));
  }
}
