import { describeField, type Field } from '@spirula/api';
import { isRejection, type Kube } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import { anyKind, type AnyObject } from '../kinds.ts';
import { isSameField, patchFor, readField, type Write } from './fields.ts';
import { type Plan, planOf, type Survey } from './plan.ts';
import { holds } from './steering.ts';

/** Sends one patch to each object. A patch that fails does not keep the others from being tried. */
export function patchAll(
  kube: Kube,
  objects: Map<string, AnyObject>,
  writes: Write[],
  dryRun: boolean,
): Promise<{ writes: Write[]; stored?: AnyObject; error?: unknown }[]> {
  return Promise.all(
    [...Map.groupBy(writes, ({ field }) => field.uid)].map(async ([uid, some]) => {
      const [object, first] = [objects.get(uid), some[0]];
      if (!object || !first) return { writes: some };
      return kube.patchJson(anyKind(first.field), object, patchFor(object, some), { dryRun }).then(
        (stored) => ({ writes: some, stored }),
        (error: unknown) => ({ writes: some, error }),
      );
    }),
  );
}

/**
 * Makes a plan, and dry-runs each patch on the API server. If the server drops a field, the plan is made again with the
 * workload's next owner.
 */
export async function checkedPlan(kube: Kube, seen: Survey): Promise<Plan> {
  for (let unknown: Field[] = []; ;) {
    const plan = planOf({ ...seen, unknown });
    const writes = plan.changes.map(({ field, after, depth }) => ({ field, value: after, depth }));
    const dropped: Field[] = [];
    const refusals = new Map<string, string>();
    for (const { writes: some, stored, error } of await patchAll(kube, seen.byUid, writes, true)) {
      if (error !== undefined && !isRejection(error)) throw error;
      for (const { field } of some) {
        const change = plan.changes.find((one) => one.field === field);
        if (error !== undefined) refusals.set(describeField(field), `Its patch would be rejected: ${messageOf(error)}`);
        else if (change && !holds(readField(stored, field) ?? {}, change)) dropped.push(field);
      }
    }
    const fresh = dropped.filter((field) => !unknown.some((other) => isSameField(other, field)));
    if (fresh.length > 0) {
      unknown = [...unknown, ...fresh];
      continue;
    }
    for (const field of dropped)
      refusals.set(
        describeField(field),
        `The server would not store ${describeField(field)} as it is sent. Look for a webhook that changes it.`,
      );
    const workloads = plan.workloads.map((row) => {
      const message = refusals.get(row.owner ?? '');
      return message === undefined || row.result === 'Refused'
        ? row
        : { ...row, result: 'Refused' as const, message, nodes: undefined };
    });
    return { ...plan, workloads };
  }
}
