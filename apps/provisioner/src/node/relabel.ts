import { isPaused, type ReconcileStatus } from '@spirula/api';
import { openQuestion, relabelled } from '@spirula/disks';
import { stateOf } from '../running.ts';
import type { NodeFacts, NodeStep } from './facts.ts';

/**
 * If disk ids have changed, this has the OSD labels on the disks read, and the OSD records corrected to match. No pod
 * is restarted. It returns a status while the labels are being read.
 */
export function decideRelabel({ scope, node, host, osds, surveys }: NodeFacts): NodeStep | ReconcileStatus | undefined {
  if (!host || isPaused(scope.cluster) || scope.settings.errors.length > 0) return undefined;
  // An OSD that an operation holds is left to that operation, whose wipe finds the disks by the OSD's uuid.
  const records = osds
    .filter((osd) => osd.heldBy === undefined && stateOf(osd) !== 'Destroyed')
    .map(({ record }) => record);
  const token = openQuestion(node.status, records);
  if (token === undefined) return undefined;
  const found = surveys?.[token];
  if (!found) return { kind: 'ask', for: 'survey', token };
  return Array.isArray(found) ? { kind: 'relabel', records: relabelled(node.status, records, found), token } : found;
}
