import type { Steering, StringMap, Toleration } from '@spirula/api';
import type { NodeTerm, Placement, Requirement, Resources } from '@spirula/storage-spec';

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

const required = 'requiredDuringSchedulingIgnoredDuringExecution';
const preferred = 'preferredDuringSchedulingIgnoredDuringExecution';

export function requiring(...terms: NodeTerm[]): Placement {
  return { nodeAffinity: { [required]: { nodeSelectorTerms: terms } } };
}

/**
 * Merges placements. Tolerations and preferred affinities add up, and a node must meet the required affinity of every
 * placement. For any other field, the later placement wins.
 */
export function mergePlacements(...placements: Placement[]): Placement {
  const alternatives = placements
    .map((placement) => placement.nodeAffinity?.[required]?.nodeSelectorTerms ?? [])
    .filter((terms) => terms.length > 0);
  const both = (a: NodeTerm, b: NodeTerm): NodeTerm => ({
    matchExpressions: [...(a.matchExpressions ?? []), ...(b.matchExpressions ?? [])],
    matchFields: [...(a.matchFields ?? []), ...(b.matchFields ?? [])],
  });
  const terms = alternatives.reduce<NodeTerm[]>((all, next) => all.flatMap((a) => next.map((b) => both(a, b))), [{}]);
  const preferences = placements.flatMap((placement) => placement.nodeAffinity?.[preferred] ?? []);
  return {
    ...placements.reduce((all, next) => ({ ...all, ...next }), {}),
    tolerations: placements.flatMap((placement) => placement.tolerations ?? []),
    nodeAffinity: {
      ...(alternatives.length > 0 && { [required]: { nodeSelectorTerms: terms } }),
      ...(preferences.length > 0 && { [preferred]: preferences }),
    },
  };
}

export function meetsAffinity(placement: Steering, name: string, labels: StringMap): boolean {
  const meetsTerm = ({ matchExpressions = [], matchFields = [] }: NodeTerm): boolean =>
    // Kubernetes lets an empty term match no node.
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((requirement) => meets(requirement, labels[requirement.key])) &&
    matchFields.every((requirement) => meets(requirement, name));
  return placement.nodeAffinity?.[required]?.nodeSelectorTerms.some(meetsTerm) ?? true;
}

function meets({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return Number(value) > Number(values[0]);
    case 'Lt':
      return Number(value) < Number(values[0]);
  }
}

export function untolerated({ tolerations = [] }: Steering, taints: Taint[]): Taint | undefined {
  const tolerates = ({ key, operator, value, effect }: Toleration, taint: Taint): boolean =>
    (!effect || effect === taint.effect) &&
    (!key || key === taint.key) &&
    (operator === 'Exists' || (Boolean(key) && (value ?? '') === (taint.value ?? '')));
  return taints.find(
    (taint) => taint.effect !== 'PreferNoSchedule' && !tolerations.some((one) => tolerates(one, taint)),
  );
}

/**
 * Returns an OSD's resources in Rook's order of precedence. The device class's resources come first. Otherwise the
 * node's or device set's resources apply, and their limits and requests each fall back on the `osd` entry.
 */
export function osdResources(
  all: Record<string, Resources>,
  deviceClass: string | undefined,
  own: Resources = {},
): Resources {
  return (deviceClass === undefined ? undefined : all[`osd-${deviceClass}`]) ?? { ...all.osd, ...own };
}
