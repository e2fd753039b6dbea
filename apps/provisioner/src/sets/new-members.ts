import { labels, type OsdRecord, recordOf, rookLabels } from '@spirula/api';
import { retrying } from '@spirula/controller';
import { Claim } from '@spirula/kube';
import { claimMark, observeStretch, type PendingStretch, type Scope, viewCeph } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { type Lost, lostAmong } from '../lost-osds.ts';
import type { Member, SetFacts } from './decide.ts';

/**
 * Reads, for each member that has no OSD, whether its device set's OSDs exist already: under Rook, or only in Ceph
 * after Kubernetes has lost its state. Returns the members with `ofSet` and `lost` set accordingly.
 */
export async function observeNewMembers(
  context: Provisioner,
  scope: Scope,
  members: Member[],
  claims: Claim[],
): Promise<Member[]> {
  const records = claims.flatMap((claim): OsdRecord[] | OsdRecord => recordOf(claim) ?? []);
  const isNew = ({ set, names, keptId }: Member): boolean =>
    set !== undefined && keptId === undefined && !records.some((record) => record.claims?.data === names.data);
  const sets = new Set(members.filter(isNew).map(({ setName }) => setName));
  if (sets.size === 0) return members;

  const view = await viewCeph(context, scope, records);
  let cephTrouble = 'state' in view ? view : undefined;
  let lost: Lost[] = [];
  let stretch: PendingStretch | undefined;
  if (!('state' in view)) {
    const strangers = view.map.osds.filter(({ uuid }) => !records.some((record) => record.uuid === uuid));
    lost = await lostAmong(context, scope, view, strangers, ({ container }) => container !== undefined);
    stretch = await observeStretch(context.kube, scope, view).catch(
      (error: unknown) => void (cephTrouble = retrying(error)),
    );
  }
  const isOf = ({ boot }: Lost, { setName, names }: Member): boolean =>
    boot.container === claimMark(setName, names.data);
  const homeless = lost.filter((osd) => !members.some((member) => isOf(osd, member)));
  const bySet = new Map<string, SetFacts>();
  for (const set of sets) {
    const rooks = await context.kube.list(Claim, scope.namespace, { [rookLabels.deviceSet]: set });
    bySet.set(set, {
      hasRooksClaims: rooks.some(({ metadata }) => !(labels.cluster in metadata.labels)),
      homeless: homeless.filter(({ boot }) => boot.container?.startsWith(claimMark(set))).map(({ id }) => id),
      cephTrouble,
      stretch,
    });
  }
  return members.map((member) =>
    isNew(member)
      ? { ...member, lost: lost.find((osd) => isOf(osd, member)), ofSet: bySet.get(member.setName) }
      : member,
  );
}
