/**
 * Cuts a value down to what fits in an event. A Kubernetes object becomes its name and resourceVersion, which say
 * exactly what was read, and keep the object's contents out of the audit trail.
 */
export function outline(value: unknown, depth = 4, maxItems = 12): unknown {
  const maxText = 50 * maxItems;
  if (typeof value === 'string') return value.length > maxText ? `${value.slice(0, maxText)}…` : value;
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'function') return undefined;
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Date) return value.toISOString();
  if (isObject(value)) return `${value.metadata.name}@${value.metadata.resourceVersion}`;
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
    const items: unknown[] = [...(value as Iterable<unknown>)];
    const shown = depth > 0 || typeof items[0] === 'number' ? items.slice(0, maxItems) : [];
    const rest = items.length - shown.length;
    return [...shown.map((item) => outline(item, depth - 1, maxItems)), ...(rest > 0 ? [`… ${rest} more`] : [])];
  }
  if (depth <= 0) return '…';
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, outline(field, depth - 1, maxItems)]));
}

function isObject(value: object): value is { metadata: { name: string; resourceVersion: string } } {
  const { metadata } = value as { metadata?: unknown };
  return typeof metadata === 'object' && metadata !== null && 'resourceVersion' in metadata;
}
