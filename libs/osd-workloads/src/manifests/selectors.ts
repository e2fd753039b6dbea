import { apps, labels } from '@spirula/api';
import { mergePlacements, requiring } from '@spirula/disks';
import { isMap, type Placement } from '@spirula/storage-spec';

/** Returns a placement that requires one of the named nodes. An empty list matches no node. */
export function onNodes(nodes: string[]): Placement {
  const named = nodes.map((node) => ({
    matchFields: [{ key: 'metadata.name', operator: 'In' as const, values: [node] }],
  }));
  return mergePlacements(requiring(...(named.length > 0 ? named : [{}])));
}

const counterparts: Record<string, string> = { 'rook-ceph-osd': apps.osd, 'rook-ceph-osd-prepare': apps.prepare };

const widened = (values: unknown[]): unknown[] => [
  ...new Set(values.flatMap((value) => [value, counterparts[String(value)] ?? value])),
];

type SelectorField = 'labelSelector' | 'podSelector';

/**
 * A placement copied from a CephCluster spreads pods labelled app=rook-ceph-osd, a label that Spirula's pods must not
 * have. This function makes every such selector match Spirula's pods as well, so that they are spread as intended.
 */
export function includeOwnPods<T>(value: T, field: SelectorField = 'labelSelector'): T {
  if (Array.isArray(value)) return value.map((item: unknown) => includeOwnPods(item, field)) as T;
  if (!isMap(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    key === field ? widen(item) : includeOwnPods(item, field),
  ]);
  return Object.fromEntries(entries) as T;
}

/** Returns whether any selector in `value` selects Rook's OSD or prepare pods by their `app` label. */
export function namesRooksPods(value: unknown, field: SelectorField): boolean {
  if (Array.isArray(value)) return value.some((item) => namesRooksPods(item, field));
  if (!isMap(value)) return false;
  const picksThem = (one: unknown): boolean =>
    isMap(one) &&
    one.key === labels.app &&
    one.operator === 'In' &&
    Array.isArray(one.values) &&
    one.values.some((app) => Object.hasOwn(counterparts, String(app)));
  const picks = (selector: unknown): boolean =>
    isMap(selector) && Array.isArray(selector.matchExpressions) && selector.matchExpressions.some(picksThem);
  return Object.entries(value).some(([key, item]) =>
    key === field ? picks(widen(item)) : namesRooksPods(item, field),
  );
}

function widen(selector: unknown): unknown {
  if (!isMap(selector)) return selector;
  const { [labels.app]: app, ...matchLabels } = isMap(selector.matchLabels) ? selector.matchLabels : {};
  const expressions: unknown[] = Array.isArray(selector.matchExpressions) ? selector.matchExpressions : [];
  const matchExpressions = [
    ...expressions,
    ...(app === undefined ? [] : [{ key: labels.app, operator: 'In', values: [app] }]),
  ].map((one) =>
    isMap(one) && one.key === labels.app && Array.isArray(one.values) ? { ...one, values: widened(one.values) } : one,
  );
  return { matchLabels, matchExpressions };
}
