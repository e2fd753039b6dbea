import {
  digestOf,
  isFinal,
  isPaused,
  type OsdCluster,
  osdNames,
  type OsdOperation,
  someOf,
  type Target,
} from '@spirula/api';
import type { Policy } from '@spirula/storage-spec';
import type { OwnOsd } from '../workloads.ts';
import { type Finding, type HealthFacts, isNodeUp } from './troubles.ts';

/** OSDs that went down within this time of each other may have one cause, which a new disk would not cure. */
const togetherMs = 3_600_000;

/** A disk, or the claims of one OSD, that has failed or is about to fail. */
export interface Casualty {
  /**
   * The name of the operation that would replace it. The name holds a digest of the OSDs' uuids, so an operation that
   * was cancelled or refused is not created again.
   */
  name: string;
  target: Target;
  osds: OwnOsd[];
  since: number;
  /** Whether a blank disk has arrived on the node, and is held for these OSDs. */
  hasNewDisk: boolean;
  /** The reason why Spirula proposes no replacement, and leaves the decision to a person. */
  doubt?: string;
}

/** Whether a finding points to a failed disk. Being down does not: an OSD whose pod cannot be scheduled is down too. */
function isEvidence({ kind, disk }: Finding, { osd }: OwnOsd): boolean {
  return kind === 'DiskFailing' ? disk !== undefined : !osd.up && (kind === 'DiskMissing' || kind === 'CrashLooping');
}

export function casualtiesOf(facts: HealthFacts, cluster: OsdCluster, troubles: Finding[]): Casualty[] {
  const troublesOf = Map.groupBy(troubles, ({ osd }) => osd);
  const hit = facts.osds.flatMap((own) => {
    const evidence = troublesOf.get(own.osd.id)?.filter((trouble) => isEvidence(trouble, own)) ?? [];
    const disk = evidence.find((trouble) => trouble.disk)?.disk ?? own.record.disk;
    const since = Math.min(...evidence.map((trouble) => Date.parse(trouble.since)));
    return evidence.length > 0 && !own.osd.fresh ? [{ own, disk, since }] : [];
  });
  const groups = Map.groupBy(hit, ({ own, disk }) => (disk ? `${own.node}/${disk.id}` : own.osd.uuid));
  return [...groups.values()].flatMap(([first, ...more]): Casualty[] => {
    if (!first) return [];
    const { own, disk } = first;
    const isOn = ({ node, record }: OwnOsd): boolean =>
      node === own.node && [record.disk?.id, record.metadataDisk?.id].includes(disk?.id);
    const osds = disk ? facts.osds.filter(isOn) : [own];
    const ids = osds.map(({ osd }) => osd.id);
    const uuids = osds.map(({ osd }) => osd.uuid);
    const isMetadata = disk !== undefined && disk.id !== own.record.disk?.id;
    const since = Math.min(...[first, ...more].map((one) => one.since));
    const others = facts.map.osds.filter(
      ({ id, up, fresh, destroyed, downSince = 0, ...osd }) =>
        !ids.includes(id) &&
        (hit.some((other) => other.own.osd.id === id) ||
          (!up && !fresh && !destroyed && (osd.in || Math.abs(downSince - since) < togetherMs))),
    );
    const planned = facts.nodes.find(({ spec }) => spec.node === own.node)?.status.disks ?? [];
    const doubts: [boolean, string][] = [
      [!isNodeUp(facts, own), `${own.node} itself is down`],
      [others.length > 0, `${someOf(others.map(({ id }) => osdNames([id])))} failed or went down too`],
      [facts.reservations.some(({ uuid }) => uuids.includes(uuid)), 'it was stopped on purpose'],
      [osds.some(({ held, osd }) => held || isPaused(cluster, osd.id)), 'it is paused or held'],
    ];
    return [
      {
        name: `replace-osd-${ids[0]}-${digestOf(uuids.join()).slice(0, 8)}`,
        target: isMetadata ? { node: own.node, device: disk.id, uuids } : { osds: ids, uuids },
        osds,
        since,
        hasNewDisk: planned.some(({ heldFor = [] }) => heldFor.some((id) => ids.includes(id))),
        doubt: doubts.find(([applies]) => applies)?.[1],
      },
    ];
  });
}

export interface Proposals {
  make: Casualty[];
  approve: OsdOperation[];
  withdraw: OsdOperation[];
}

export const dueAt = ({ since }: Casualty, { autoReplaceSeconds }: Policy): number => since + autoReplaceSeconds * 1000;

/**
 * Decides which proposals to make, approve and withdraw. `operations` are the replacements that were proposed before.
 */
export function decideProposals(
  casualties: Casualty[],
  operations: OsdOperation[],
  policy: Policy,
  now: number,
): Proposals {
  const certain = casualties.filter(({ doubt }) => policy.autoReplace !== 'Off' && doubt === undefined);
  const due = certain.filter((one) => now >= dueAt(one, policy));
  // A new disk shows that someone is waiting, so they are asked at once. Spirula's own approval still waits for the
  // grace time, in which a disk that was pulled by mistake can be put back.
  const wanted = certain.filter((one) => one.hasNewDisk || due.includes(one));
  const isAmong = (some: Casualty[], { metadata }: OsdOperation): boolean =>
    some.some(({ name }) => name === metadata.name);
  const unbegun = operations.filter(({ metadata, status }) => !status.osds && !metadata.deletionTimestamp);
  const open = unbegun.filter(({ spec, status }) => !spec.approved && !isFinal(status.phase));
  return {
    make: wanted.filter(({ name }) => !operations.some(({ metadata }) => metadata.name === name)),
    approve: policy.autoReplace === 'On' ? open.filter((operation) => isAmong(due, operation)) : [],
    withdraw: [
      ...open.filter((operation) => !isAmong(wanted, operation)),
      // A proposal that ended without beginning is deleted once its disk has recovered, so that a later failure of the
      // same disk is proposed again.
      ...unbegun.filter((operation) => isFinal(operation.status.phase) && !isAmong(casualties, operation)),
    ],
  };
}

/** Returns the sentence that says what Spirula will do about a failed disk. It goes before the advice to a person. */
export function nextStepFor(casualty: Casualty, policy: Policy, now: number): string {
  if (policy.autoReplace === 'Off') return '';
  if (casualty.doubt !== undefined) return `No replacement is opened, because ${casualty.doubt}.`;
  const due = dueAt(casualty, policy);
  return now < due && !casualty.hasNewDisk
    ? `If this lasts, Spirula will open a replacement at ${new Date(due).toISOString()}.`
    : `See the operation ${casualty.name}.`;
}
