import type { ReconcileStatus } from '@spirula/api';

/**
 * Remembers the OSDs whose new pods were last found unable to start, so that they are checked after all other OSDs, and
 * in turn. This cache never permits a restart, so losing it costs only repeated checks.
 */
export class Setbacks {
  /** The last failed check of each OSD, keyed by the OSD's uuid. */
  readonly #known = new Map<string, { at: number; reconcileStatus: ReconcileStatus }>();

  note(uuid: string, reconcileStatus: ReconcileStatus | undefined): void {
    if (reconcileStatus) this.#known.set(uuid, { at: Date.now(), reconcileStatus });
    else this.#known.delete(uuid);
  }

  reconcileStatusOf(uuid: string): ReconcileStatus | undefined {
    return this.#known.get(uuid)?.reconcileStatus;
  }

  /**
   * Sorts OSDs into the order in which to check them. OSDs without a failed check keep their order and come first. The
   * others follow, starting with the OSD that has waited longest since its last check.
   */
  inTurn<T extends { uuid: string }>(osds: T[]): T[] {
    const timeOf = ({ uuid }: T): number => this.#known.get(uuid)?.at ?? 0;
    return osds.toSorted((a, b) => timeOf(a) - timeOf(b));
  }
}
