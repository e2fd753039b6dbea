import {
  type Change,
  describeField,
  type Moved,
  type WorkloadPlacement,
  type WorkloadPlacementSpec,
} from '@spirula/api';
import { gitOpsOf } from '@spirula/kube';
import type { AnyObject, Node, Pod, Workload } from '../kinds.ts';
import { type Mover, problemsOf } from './check.ts';
import { type Target, targetOf } from './destination.ts';
import { depthOf, isSameField, patchFor, readField } from './fields.ts';
import { type Lineage, resolve, type Route } from './resolve.ts';
import { isSame, narrowed, reverted, without } from './steering.ts';
import { describeSelector, isConfined, nameOf, selects, whyFixed } from './workloads.ts';

export interface Survey extends Lineage {
  spec: WorkloadPlacementSpec;
  /** The changes that this placement has made so far. */
  made: Change[];
  /** The other placements of the cluster. */
  others: WorkloadPlacement[];
  /** The complete object of every owner and workload, by uid. */
  byUid: Map<string, AnyObject>;
  nodes: Node[];
  /** The pods of the whole cluster. */
  pods: Pod[];
}

/** The changes that a placement would make. The plan may go ahead unless a workload is Refused. */
export interface Plan {
  workloads: Moved[];
  changes: Change[];
}

interface Wish {
  target: Target;
  optional: boolean;
}

const rowOf = ({ kind, metadata }: Workload, rest: Omit<Moved, 'name'>): Moved => ({
  kind,
  name: metadata.name,
  ...rest,
});

/** Works out the target nodes of each workload. The first rule that selects a workload applies to it. */
function wishesOf({ spec, workloads, nodes }: Survey): { wishes: Map<Workload, Wish>; absent: Moved[] } {
  const wishes = new Map<Workload, Wish>();
  const absent: Moved[] = [];
  for (const rule of spec.rules) {
    const target = targetOf(rule.to, nodes);
    for (const selector of rule.workloads) {
      const { kind, optional = false } = selector;
      const found = workloads.filter((workload) => selects(selector, workload));
      for (const workload of found) if (!wishes.has(workload)) wishes.set(workload, { target, optional });
      if (found.length > 0) continue;
      const outcome = optional
        ? ({ result: 'Absent', message: 'It is not installed.' } as const)
        : ({
            result: 'Refused',
            message: 'The namespace has no such workload. Correct the rule, or mark it optional.',
          } as const);
      absent.push({ kind, name: describeSelector(selector), ...outcome });
    }
  }
  return { wishes, absent };
}

function changeFor(
  { made, byUid }: Survey,
  { field, inherited, operator }: Route,
  target: Target,
  placed: Workload[],
): Change {
  const object = byUid.get(field.uid);
  const from = readField(object, field);
  if (!object || !from) throw new Error(`${describeField(field)} has gone`);
  const last = made.find((change) => isSameField(change.field, field));
  const before = last ? reverted(from, last, last.before) : from;
  const kept = last ? last.inherited : inherited;
  // An operator drops its default tolerations once its field has any, so the tolerations that all the field's workloads
  // share are copied into the field.
  const [first = [], ...rest] = placed.map(({ spec }) => spec.template.spec.tolerations);
  const shared = rest.reduce((all, own) => without(all, without(all, own)), first);
  const defaults = without(shared, last?.added);
  const base = { nodeAffinity: before.nodeAffinity ?? kept, tolerations: before.tolerations ?? defaults };
  const after = narrowed(base, target.terms, target.tolerations);
  const depth = last?.depth ?? depthOf(object, field);
  const added = without(after.tolerations, base.tolerations);
  const patch = JSON.stringify(patchFor(object, [{ field, value: after, depth }]));
  return { field, before, from, after, added, inherited: kept, depth, operator, gitOps: gitOpsOf(object), patch };
}

/** Returns the change that restores a field which the rules no longer need. */
function withdrawal({ byUid }: Survey, change: Change): Change[] {
  const { field, before, depth } = change;
  const object = byUid.get(field.uid);
  const from = readField(object, field);
  if (!object || !from || change.gitOps !== undefined) return [];
  const after = reverted(from, change, before);
  const patch = JSON.stringify(patchFor(object, [{ field, value: after, depth }]));
  return [{ field, before: after, from, after, depth, patch }];
}

/** Returns the reason why the workloads that one field places cannot be sent to the target, if there is a reason. */
function clashOf(
  { others }: Survey,
  { field }: Route,
  target: Target,
  placed: Workload[],
  wishes: Map<Workload, Wish>,
): string | undefined {
  const place = describeField(field);
  const rival = others.find(({ status }) => status.changes?.some((change) => isSameField(change.field, field)));
  if (rival)
    return `The WorkloadPlacement ${rival.metadata.namespace}/${rival.metadata.name} has set ${place}. Change or delete that one.`;
  const elsewhere = placed.find((workload) => !isSame(wishes.get(workload)?.target ?? target, target));
  if (elsewhere)
    return `${place} also places ${nameOf(elsewhere)}, which is sent elsewhere. Send them to the same nodes.`;
  const fixed = placed.find((workload) => whyFixed(workload) !== undefined);
  return fixed && `${place} also places ${nameOf(fixed)}. ${whyFixed(fixed)}`;
}

export function planOf(survey: Survey): Plan {
  const { workloads, nodes, pods, made } = survey;
  const { wishes, absent } = wishesOf(survey);
  const resolutions = new Map(
    workloads.map((workload) => {
      const goesAlong = (name: string): boolean =>
        [...wishes].some(
          ([other, { target }]) =>
            nameOf(other) === `Deployment/${name}` && isSame(target, wishes.get(workload)?.target),
        );
      return [workload, resolve(survey, workload, goesAlong)];
    }),
  );

  const rows = new Map<Workload, Moved>();
  const changes: Change[] = [];
  const movers: Mover[] = [];
  for (const [workload, { target, optional }] of wishes) {
    const route = resolutions.get(workload);
    if (!route || rows.has(workload)) continue;
    const fixed = whyFixed(workload);
    if (fixed !== undefined) {
      const there = isConfined(workload, target.terms, nodes);
      const result = there || optional ? 'Skipped' : 'Refused';
      rows.set(
        workload,
        rowOf(workload, { result, message: there ? `It is on a ${target.description} already. ${fixed}` : fixed }),
      );
      continue;
    }
    if ('problem' in route) {
      rows.set(workload, rowOf(workload, { result: 'Refused', message: route.problem }));
      continue;
    }

    // A field moves every workload that it places, whether or not a rule names the workload.
    const placed = [...resolutions]
      .filter(([, other]) => 'field' in other && isSameField(other.field, route.field))
      .map(([one]) => one);
    const owner = describeField(route.field);
    const clash = clashOf(survey, route, target, placed, wishes);
    if (clash !== undefined) {
      rows.set(workload, rowOf(workload, { result: 'Refused', message: clash, owner }));
      continue;
    }
    const change = changeFor(survey, route, target, placed);
    changes.push(change);
    for (const one of placed) {
      const note = wishes.has(one) ? route.note : 'No rule names it, but the same field places it.';
      rows.set(
        one,
        rowOf(one, { result: change.gitOps === undefined ? 'Pending' : 'InGit', owner, note, nodes: target.terms }),
      );
      movers.push({ workload: one, target, after: change.after });
    }
  }

  for (const [workload, message] of problemsOf(movers, nodes, pods))
    rows.set(workload, rowOf(workload, { result: 'Refused', message, owner: rows.get(workload)?.owner }));
  const unwanted = made.filter(({ field }) => !changes.some((change) => isSameField(change.field, field)));
  // Operands go first: while an operator or its webhook restarts, its resource cannot be patched.
  const order = ({ operator, field }: Change): number =>
    operator !== undefined ? 0 : field.apiVersion.startsWith('operators.') || field.apiVersion === 'apps/v1' ? 2 : 1;
  return {
    workloads: [...rows.values(), ...absent],
    changes: [...changes, ...unwanted.flatMap((change) => withdrawal(survey, change))].toSorted(
      (a, b) => order(a) - order(b),
    ),
  };
}
