import type { Finding } from '@spirula/api';
import { dig } from '@spirula/storage-spec';
import type { Part, PartKind } from '../parts.ts';
import { type Stack, suggestion } from '../stack.ts';

type Reference = [field: string, name: string, kinds: PartKind[]];

function referencesOf(part: Part): Reference[] {
  if (part.kind === 'ZoneGroup') return [['realm', part.realm, ['Realm']]];
  if (part.kind === 'Zone') return [['zoneGroup', part.zoneGroup, ['ZoneGroup']]];
  if (part.kind === 'ObjectStore') return [['zone', part.zone, ['Zone']]];
  if (part.kind === 'Route' && part.store) return [['store', part.store, ['ObjectStore']]];
  return part.kind === 'Backup'
    ? part.pools.map((pool) => ['pools', pool, ['ReplicatedPool', 'ErasureCodedPool']])
    : [];
}

/** Checks that every name by which a part refers to another part belongs to exactly one part of the stack. */
export function checkReferences(stack: Stack): Finding[] {
  const errors: Finding[] = [];
  const require = (at: string, [field, name, kinds]: Reference, cluster?: string): boolean => {
    const known = stack
      .all(...kinds)
      .flatMap((part) => ('name' in part && dig(part, 'cluster') === cluster ? part.name : []));
    if (known.includes(name)) return true;
    const fix = suggestion(name, known, "Add it to the stack's list.");
    errors.push({
      path: `${at}: ${field}`,
      message: `There is no ${kinds.join(' or ')} ${name}${cluster ? ` in ${cluster}` : ''}. ${fix}`,
    });
    return false;
  };
  for (const part of stack.parts) {
    if (!('cluster' in part) || !require(part.at, ['cluster', part.cluster, ['Cluster']])) continue;
    for (const reference of referencesOf(part)) require(part.at, reference, part.cluster);
    if (part.kind === 'Route' && !part.store && dig(stack.clusterOf(part).rook, 'dashboard', 'enabled') === false)
      errors.push({
        path: part.at,
        message: 'It leads to a dashboard that is off. Remove it, or set rook.dashboard.enabled.',
      });
    if (part.kind === 'Backup' && !part.image && !stack.all('Spirula')[0]?.values.image)
      errors.push({
        path: `${part.at}: image`,
        message: "Name Spirula's image here, or in the values of a Spirula part.",
      });
  }
  for (const [at, twins] of Map.groupBy(stack.parts, (part) => part.at))
    if (twins.length > 1) errors.push({ path: at, message: `It is in the stack ${twins.length} times. Keep one.` });
  return errors;
}
