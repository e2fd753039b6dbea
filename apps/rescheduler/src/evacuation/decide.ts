import {
  blocklistEntriesOf,
  clientsOf,
  type Fence,
  fenceFinalizer,
  fitName,
  type Hold,
  holdsFence,
  labels,
  type NodeEvacuation,
  plural,
  reconciling,
  type Refusal,
  someOf,
  stalled,
  type ReconcileStatus,
} from '@spirula/api';
import { podName } from '../kinds.ts';
import { addressesToFence, sharerOf } from './addresses.ts';
import {
  type Facts,
  fenceTaint,
  hasRebooted,
  hasTaint,
  isConfirmed,
  isSilent,
  outOfServiceTaint,
  reportsIn,
  type Step,
} from './facts.ts';
import { restore, withdrawal } from './restore.ts';
import type { Tenant } from './tenants.ts';
import { holdOn, writersToFence } from './writers.ts';

/**
 * How long a blocklist entry lasts. Ceph's default is an hour, after which a client that wakes up would write again.
 */
export const fenceSeconds = 5 * 365 * 86_400;
const restingMs = 15_000;

export const proposalName = ({ metadata, spec }: NodeEvacuation): string =>
  `remove-${fitName(spec.node, 200)}-${metadata.uid.slice(0, 8)}`;

const settle = (reconcileStatus: ReconcileStatus, againInMs = restingMs): Step => ({
  kind: 'record',
  reconcileStatus,
  againInMs,
});

/** Splits the node's pods into those that this fence allows to move, and those that must stay, with the reasons. */
function sortOut(facts: Facts, planned: Fence, confirmed: boolean): { leaving: Tenant[]; holds: Hold[] } {
  const verdicts = facts.tenants.map((tenant) => (confirmed ? undefined : holdOn(tenant, planned, facts)));
  return {
    leaving: facts.tenants.filter((_, index) => !verdicts[index]),
    holds: verdicts.filter((hold) => hold !== undefined),
  };
}

const heldFields = (holds: Hold[]): Pick<NodeEvacuation['status'], 'held' | 'holds'> =>
  holds.length > 0 ? { held: holds.map(({ pod }) => pod), holds } : { held: undefined, holds: undefined };

/** Returns the reason why the node must not be fenced, or else the addresses and clients to fence. */
function admit(facts: Facts): Refusal | Fence {
  const { evacuation, node, nodes, others } = facts;
  const { metadata, spec } = evacuation;
  if (!node)
    return {
      reason: 'NodeUnknown',
      message: `There is no Node ${spec.node}, so its addresses are not known. Use a name from "kubectl get nodes".`,
    };
  if (reportsIn(facts))
    return {
      reason: 'NodeAlive',
      message: `${spec.node} still reports to Kubernetes. Use "kubectl drain" for a node that is alive.`,
    };
  const earlier = others.find((other) => other.spec.node === spec.node && holdsFence(other));
  if (earlier)
    return { reason: 'AlreadyEvacuated', message: `${earlier.metadata.name} has fenced ${spec.node} already.` };
  const [second] = nodes.filter(
    (other) => other !== node && isSilent(other) && !hasTaint(other, outOfServiceTaint.key),
  );
  if (second && labels.managedBy in metadata.labels)
    return {
      reason: 'SeveralSilent',
      message: `${second.metadata.name} is silent too, so the fault may be the network's.`,
    };
  const addresses = addressesToFence(node, facts);
  return 'reason' in addresses ? addresses : { addresses, writers: writersToFence(node, facts) };
}

function begin(facts: Facts): Step {
  const { evacuation, node, osds } = facts;
  const { metadata, spec } = evacuation;
  const planned = admit(facts);
  if ('reason' in planned) {
    const reconcileStatus: ReconcileStatus = {
      state: 'Stalled',
      reason: planned.reason,
      message: `${planned.message} Nothing was changed.`,
    };
    return {
      kind: 'record',
      reconcileStatus,
      fields: { phase: 'Refused' },
      event: spec.dryRun ? undefined : 'EvacuationRefused',
      againInMs: 'never',
    };
  }
  const entries = blocklistEntriesOf(planned);
  const message =
    entries.length > 0
      ? `${spec.node} has stopped reporting. Its fence in Ceph is ${someOf(entries)}.`
      : `${spec.node} has stopped reporting. No address or client is known to be its alone, so none can be fenced.`;
  if (spec.dryRun) {
    const { leaving, holds } = sortOut(facts, planned, isConfirmed(evacuation, node));
    const moved = leaving.map(({ pod }) => podName(pod));
    const removal = osds.length > 0 ? ` The removal of its ${plural(osds.length, 'OSD')} would be proposed.` : '';
    const fields = { phase: 'Previewed' as const, ...planned, moved, ...heldFields(holds) };
    return {
      kind: 'record',
      reconcileStatus: { state: 'Ready', reason: 'Previewed', message: message + removal },
      fields,
      againInMs: 'never',
    };
  }
  if (!metadata.finalizers.includes(fenceFinalizer)) return { kind: 'finalizer', present: true };
  const fields = { phase: 'Fencing' as const, ...planned, bootId: node?.status.nodeInfo.bootID };
  return {
    kind: 'record',
    event: 'Fencing',
    reconcileStatus: reconciling('Fencing', message, 'Then the pods move whose clients are fenced.'),
    fields,
    againInMs: 0,
  };
}

/**
 * Whether pods were moved although no clients were recorded. An evacuation that has no `writers` was begun by a release
 * of Spirula that moved pods as soon as the Node's addresses were fenced.
 */
const movedOnTrust = ({ status }: NodeEvacuation): boolean => !status.writers && (status.moved ?? []).length > 0;

/**
 * Takes an address off the blocklist when another node has been given it, as a cloud's replacement node may be. The
 * address stays fenced if moved pods rely on its entry.
 */
function giveUpAddress({ evacuation, blocklist }: Facts, { node, address }: { node: string; address: string }): Step {
  const { spec, status } = evacuation;
  const message = `${node} now has the fenced address ${address}.`;
  if (movedOnTrust(evacuation))
    return settle(stalled('AddressReused', message, `Give it another, or run "spirula node restore ${spec.node}".`));
  if (blocklist.entries.has(address)) return { kind: 'unblock', entries: [address] };
  const reconcileStatus = reconciling(
    'AddressFreed',
    `${message} It is off the blocklist.`,
    `The clients of ${spec.node} stay fenced by address and nonce.`,
  );
  const fields = { addresses: status.addresses?.filter((one) => one !== address) };
  return { kind: 'record', event: 'AddressFreed', reconcileStatus, fields, againInMs: 0 };
}

/**
 * Returns the next step in fencing the node. Returns undefined once the addresses and clients are on the blocklist, and
 * every OSD that serves data has that blocklist.
 */
function fence(facts: Facts): Step | undefined {
  const { now, evacuation, node, nodes, blocklist, behind } = facts;
  const { spec, status } = evacuation;
  const { addresses = [], epoch, phase } = status;
  const restoreIt = `Reboot it, then run "spirula node restore ${spec.node}".`;
  const sharer = sharerOf(addresses, spec.node, nodes);
  if (sharer) return giveUpAddress(facts, sharer);

  const entries = blocklistEntriesOf(status);
  const missing = entries.filter((entry) => (blocklist.entries.get(entry) ?? 0) < now + (fenceSeconds * 1000) / 5);
  // A node that breaks a client's lock on an image also blocklists that client, which cuts the entry down to an hour.
  const cutShort = phase === 'Fenced' ? clientsOf(status).filter((client) => missing.includes(client)) : [];
  if (cutShort.length > 0) return { kind: 'block', entries: cutShort };
  // Nothing has moved yet, so the node still owns whatever it has mapped, and the evacuation can be called off.
  if (reportsIn(facts) && phase === 'Fencing' && missing.length === entries.length) {
    const reconcileStatus = reconciling(
      'NodeAlive',
      `${spec.node} reported in before it was fenced.`,
      'Its taint is taken off.',
    );
    return {
      kind: 'record',
      reconcileStatus,
      fields: { phase: 'Restoring', addresses: [], writers: [] },
      againInMs: 0,
    };
  }
  if (reportsIn(facts) && missing.length > 0)
    return settle(
      stalled('FenceMissing', `${someOf(missing)} is not on Ceph's blocklist, and ${spec.node} reports in.`, restoreIt),
    );
  // The taint comes before the blocklist, because its write succeeds only if the Node has not changed since it was
  // read.
  if (node && !hasTaint(node, fenceTaint.key) && !hasRebooted(facts))
    return { kind: 'taint', node, taints: [...node.spec.taints, fenceTaint] };
  if (missing.length > 0) return { kind: 'block', entries: missing };
  if (phase !== 'Fencing') return undefined;

  const spreading = (message: string): ReconcileStatus =>
    reconciling('FenceSpreading', message, 'Nothing moves before every OSD that serves data has the blocklist.');
  if (epoch === undefined)
    return {
      kind: 'record',
      reconcileStatus: spreading(`Ceph's blocklist has the fence of ${spec.node}.`),
      fields: { epoch: blocklist.epoch },
      againInMs: 0,
    };
  if (!isConfirmed(evacuation, node)) {
    if (!behind) return settle(spreading('The Ceph manager gives no PG statistics.'), 2000);
    if (behind.length > 0) return settle(spreading(`Not every PG has reported since epoch ${epoch}.`), 500);
  }
  const reconcileStatus = reconciling(
    'Fenced',
    `Ceph refuses ${someOf(entries) || 'nothing'} of ${spec.node}, as of epoch ${epoch}.`,
    'The pods whose clients are fenced move now.',
  );
  return { kind: 'record', event: 'Fenced', reconcileStatus, fields: { phase: 'Fenced' }, againInMs: 0 };
}

function moveOut(facts: Facts): Step {
  const { evacuation, node, tenants, attachments, osds, proposal } = facts;
  const { spec, status } = evacuation;
  const { moved = [], volumes = [] } = status;
  const alive = reportsIn(facts);
  // A node that reports to Kubernetes is not powered off, whatever has been confirmed.
  const confirmed = !alive && isConfirmed(evacuation, node);

  const { leaving, holds } = sortOut(facts, status, confirmed);
  const unrecorded = leaving.filter(
    (one) => !moved.includes(podName(one.pod)) || one.volumes.some((name) => !volumes.includes(name)),
  );
  if (unrecorded.length > 0) {
    const names = unrecorded.map(({ pod }) => podName(pod));
    const fields = {
      moved: [...new Set([...moved, ...names])],
      volumes: [...new Set([...volumes, ...unrecorded.flatMap((one) => one.volumes)])],
    };
    const reconcileStatus = reconciling(
      'Moving',
      `Moving ${someOf(names)} off ${spec.node}.`,
      'Their controllers start them elsewhere.',
    );
    return { kind: 'record', event: 'Evacuating', reconcileStatus, fields, againInMs: 0 };
  }
  const present = leaving.filter(({ pod }) => pod.metadata.deletionGracePeriodSeconds !== 0);
  if (present.length > 0) return { kind: 'evict', pods: present.map(({ pod }) => pod) };
  // The VolumeAttachments are deleted here, since Kubernetes would wait six minutes for the node to unmount the
  // volumes.
  const inUse = tenants.filter((one) => !leaving.includes(one)).flatMap((one) => one.volumes);
  const attached = attachments.filter(({ metadata: { deletionTimestamp }, spec: { source } }) => {
    const name = source.persistentVolumeName ?? '';
    return !deletionTimestamp && volumes.includes(name) && !inUse.includes(name);
  });
  if (attached.length > 0 && (confirmed || !movedOnTrust(evacuation))) return { kind: 'detach', attachments: attached };

  if (confirmed && node && !hasTaint(node, outOfServiceTaint.key)) {
    if (status.outOfService) return { kind: 'taint', node, taints: [...node.spec.taints, outOfServiceTaint] };
    const reconcileStatus = reconciling(
      'Confirmed',
      `${spec.node} is confirmed to be off or detached.`,
      'It gets the out-of-service taint.',
    );
    return { kind: 'record', event: 'OutOfService', reconcileStatus, fields: { outOfService: true }, againInMs: 0 };
  }

  const withdraw = alive ? withdrawal(facts) : undefined;
  if (withdraw) return withdraw;
  const name = proposalName(evacuation);
  if (!alive && osds.length > 0 && status.proposal === undefined) {
    if (!proposal) return { kind: 'propose', name };
    const reconcileStatus = reconciling(
      'Proposed',
      `${name} proposes to remove the OSDs of ${spec.node}.`,
      'It waits for approval.',
    );
    return { kind: 'record', event: 'RemovalProposed', reconcileStatus, fields: { proposal: name }, againInMs: 0 };
  }

  return {
    kind: 'record',
    reconcileStatus: reconcileStatusFor(
      facts,
      holds,
      leaving.map(({ pod }) => podName(pod)),
    ),
    fields: heldFields(holds),
    againInMs: restingMs,
  };
}

function reconcileStatusFor(facts: Facts, holds: Hold[], lingering: string[]): ReconcileStatus {
  const { spec, status } = facts.evacuation;
  const { node } = spec;
  const restoreIt = `"spirula node restore ${node}"`;
  if (reportsIn(facts))
    return hasRebooted(facts)
      ? stalled('NodeRebooted', `${node} has rebooted, and is still fenced.`, `Run ${restoreIt}.`)
      : stalled(
          'NodeReturned',
          `${node} reports in again, and stays fenced: it may hold writes for images that have moved.`,
          `Reboot it, then run ${restoreIt}.`,
        );
  const state = blocklistEntriesOf(status).length > 0 ? 'is fenced' : 'has nothing that can be fenced';
  const message = `${node} ${state}, and ${plural(status.moved?.length ?? 0, 'pod')} moved.`;
  if (lingering.length > 0)
    return stalled('PodRemains', `${message} A finalizer holds ${someOf(lingering)}.`, 'Have its owner take it off.');
  const next = `Switch it off, then run "spirula node evacuate ${node} --powered-off".`;
  if (movedOnTrust(facts.evacuation) && !isConfirmed(facts.evacuation, facts.node))
    return stalled('AwaitingPowerOff', `${message} Its clients were not recorded, so the fence may miss them.`, next);
  const [first, ...rest] = holds;
  if (!first) return { state: 'Ready', reason: 'Evacuated', message };
  const more =
    rest.length > 0
      ? ` So ${rest.length > 1 ? 'do' : 'does'} ${someOf(rest.map(({ pod }) => pod))}: see status.holds.`
      : '';
  return stalled('AwaitingPowerOff', `${message} ${first.pod} stays, because ${first.why}.${more}`, next);
}

/** Decides the next step of an evacuation that has not ended. */
export function decide(facts: Facts): Step {
  const { metadata, spec, status } = facts.evacuation;
  // The node reports, so it is not off. The confirmation is cleared, so that it does not count in the next outage.
  if (status.phase !== undefined && spec.confirmed === 'PoweredOff' && reportsIn(facts)) return { kind: 'unconfirm' };
  if (status.phase === 'Fenced' && status.outOfService && !status.returned && reportsIn(facts)) {
    const reconcileStatus = reconciling(
      'ConfirmationLapsed',
      `${spec.node} reports in, and so is not off.`,
      'If it falls silent again, that must be confirmed again.',
    );
    return { kind: 'record', reconcileStatus, fields: { returned: true }, againInMs: 0 };
  }
  const wantsRestore = spec.restore === true || metadata.deletionTimestamp !== undefined;
  if (wantsRestore || status.phase === 'Restoring') {
    const step = restore(facts);
    if (step.kind !== 'record' || step.reconcileStatus.reason !== 'AwaitingReboot') return step;
    // Until the node reboots it is as dangerous as before, so fencing and moving pods go on.
    const work = fence(facts) ?? moveOut(facts);
    return work.kind === 'record' && work.againInMs === restingMs ? { ...step, fields: work.fields } : work;
  }
  return status.phase === undefined ? begin(facts) : (fence(facts) ?? moveOut(facts));
}
