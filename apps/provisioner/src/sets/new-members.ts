import { labels, osdNames, type OsdRecord, recordOf, rookLabels, stalled } from '@spirula/api';
import { rookClaims } from '@spirula/disks';
import { Claim } from '@spirula/kube';
import { claimMark, type Scope, viewCeph } from '@spirula/osd-workloads';
import type { Provisioner } from '../context.ts';
import { type Lost, lostAmong } from '../lost-osds.ts';
import type { Member } from './decide.ts';

/**
 * Checks, for each member that has no OSD, whether its device set's OSDs exist already: under Rook, or only in Ceph
 * after Kubernetes has lost its state. Returns the members with `barred` and `lost` set accordingly.
 */
export async function checkNewMembers(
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

  const barred = new Map<string, Member['barred']>();
  for (const set of sets) {
    const rooks = await context.kube.list(Claim, scope.namespace, { [rookLabels.deviceSet]: set });
    if (
      !rookClaims(scope.settings, { deviceSet: set }) &&
      rooks.every(({ metadata }) => labels.cluster in metadata.labels)
    )
      continue;
    const next = `Run "spirula adopt --device-set ${set}", or take the set out of the OsdCluster.`;
    barred.set(set, stalled('ClaimedByRook', `Rook has the device set ${set}, so no new OSD is made for it.`, next));
  }
  const view = await viewCeph(context, scope, records);
  let lost: Lost[] = [];
  if ('state' in view) for (const set of sets) barred.set(set, view);
  else {
    const strangers = view.map.osds.filter(({ uuid }) => !records.some((record) => record.uuid === uuid));
    lost = await lostAmong(context, scope, view, strangers, ({ container }) => container !== undefined);
  }
  const isOf = ({ boot }: Lost, { setName, names }: Member): boolean =>
    boot.container === claimMark(setName, names.data);
  for (const set of sets) {
    const homeless = lost.filter(
      (osd) => osd.boot.container?.startsWith(claimMark(set)) && !members.some((member) => isOf(osd, member)),
    );
    if (homeless.length === 0) continue;
    const message = `Ceph has ${osdNames(homeless.map(({ id }) => id))} of ${set}, on claims that no longer exist.`;
    barred.set(set, stalled('OsdLost', message, 'Restore the claims with their annotations, or run "ceph osd purge".'));
  }
  return members.map((member) => {
    const own = isNew(member) ? lost.find((osd) => isOf(osd, member)) : undefined;
    return { ...member, lost: own, barred: isNew(member) && !own ? barred.get(member.setName) : undefined };
  });
}
