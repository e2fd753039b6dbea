import { blocklistEntriesOf, isFinal, reconciling, stalled } from '@spirula/api';
import { type Facts, fenceTaint, hasRebooted, hasTaint, outOfServiceTaint, type Step } from './facts.ts';

/** Returns the step that deletes the proposed removal of the node's OSDs, if that removal has not begun. */
export function withdrawal({ proposal }: Facts): Step | undefined {
  const waiting =
    proposal && !proposal.status.osds && !isFinal(proposal.status.phase) && !proposal.metadata.deletionTimestamp;
  return waiting ? { kind: 'withdraw', proposal } : undefined;
}

export function restore(facts: Facts): Step {
  const { evacuation, node, blocklist } = facts;
  const { spec, status } = evacuation;
  const { phase } = status;
  const entries = blocklistEntriesOf(status);
  const blocked = entries.filter((entry) => blocklist.entries.has(entry));
  if (phase !== 'Restoring') {
    const neverFenced = phase === undefined || (phase === 'Fencing' && blocked.length === 0);
    // Only a reboot discards the writes that the node had queued. A node that is off and whose Node is deleted must
    // boot anew before it can return.
    const retired = !node && spec.confirmed === 'PoweredOff';
    if (!neverFenced && !retired && !hasRebooted(facts)) {
      const next = node
        ? 'Reboot it. The fence is lifted when it reports in.'
        : `Its Node is deleted. If it is off, run "spirula node evacuate ${spec.node} --powered-off".`;
      const message = `${spec.node} has not rebooted since it was fenced, and may hold writes for images that have moved.`;
      return { kind: 'record', reconcileStatus: stalled('AwaitingReboot', message, next), againInMs: 5000 };
    }
    const grounds = neverFenced ? 'was never fenced' : retired ? 'is off, and its Node is deleted' : 'has rebooted';
    const reconcileStatus = reconciling('Restoring', `${spec.node} ${grounds}.`, 'The fence is lifted.');
    return { kind: 'record', event: 'Restoring', reconcileStatus, fields: { phase: 'Restoring' }, againInMs: 0 };
  }

  // The proposal stays if the Node is deleted, because the node's OSDs still have to be removed.
  const withdraw = node && withdrawal(facts);
  if (withdraw) return withdraw;
  if (blocked.length > 0) return { kind: 'unblock', entries: blocked };
  const own =
    status.bootId !== undefined ? [fenceTaint.key, ...(status.outOfService ? [outOfServiceTaint.key] : [])] : [];
  if (node && own.some((key) => hasTaint(node, key)))
    return { kind: 'taint', node, taints: node.spec.taints.filter(({ key }) => !own.includes(key)) };
  const foreign = hasTaint(node, outOfServiceTaint.key)
    ? ' Its out-of-service taint is not from Spirula, and was left.'
    : '';
  const message =
    entries.length > 0 ? `The fence of ${spec.node} is lifted.${foreign}` : `${spec.node} was not fenced.`;
  return {
    kind: 'record',
    event: 'Restored',
    reconcileStatus: { state: 'Ready', reason: 'Restored', message },
    fields: { phase: 'Restored', held: undefined, holds: undefined },
    againInMs: 0,
  };
}
