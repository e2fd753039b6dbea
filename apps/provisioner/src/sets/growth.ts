import { annotations, apps, isPaused, osdNames, ownLabels, reconciling, type Standing } from '@spirula/api';
import type { CephOsd } from '@spirula/ceph';
import { parseQuantity } from '@spirula/disks';
import { Deployment, Pod } from '@spirula/kube';
import { type Place, placesFor, readDisruptions } from '@spirula/service';
import type { CephView, Provisioner, Scope } from '../scope.ts';
import { claimSizes, type MemberFacts } from './decide.ts';

export interface GrowthFacts {
  osd: CephOsd;
  /** A claim is larger than it was when the OSD's pod started. */
  grown: boolean;
  /** The places whose OSDs still exist. */
  places: Place[];
  /** Asked for every OSD that has a place, and false while any OSD's pod is already leaving. */
  okToStop: boolean;
}

export type GrowthStep = { kind: 'take' | 'restart' | 'leave' | 'done' } | { kind: 'wait'; standing: Standing };

/** BlueStore takes up new space only when it starts, so a claim that grew means a restart. One OSD goes at a time. */
export function decideGrowth({ osd, grown, places, okToStop }: GrowthFacts): GrowthStep {
  const own = places.find(({ uuid }) => uuid === osd.uuid);
  const wait = (reason: string, message: string, next: string): GrowthStep => ({
    kind: 'wait',
    standing: reconciling(reason, message, next),
  });
  const name = `osd.${osd.id}`;
  if (!grown) {
    if (!own) return { kind: 'done' };
    return osd.up && osd.upFrom > own.upFrom
      ? { kind: 'leave' }
      : wait('Growing', `${name} is restarting to use its larger claim.`, 'It takes seconds.');
  }
  if (!osd.up) return { kind: 'restart' };
  if (!own) {
    const others = osdNames(places.map(({ id }) => id));
    return places.length === 0
      ? { kind: 'take' }
      : wait('WaitingForTurn', `${name} must restart to use its larger claim.`, `It goes after ${others}.`);
  }
  return okToStop
    ? { kind: 'restart' }
    : wait(
        'NotOkToStop',
        `${name} must restart to use its larger claim, and that is not safe now.`,
        'It goes when "ceph osd ok-to-stop" agrees.',
      );
}

/** Returns what the OSD's growth waits for, if anything. */
export async function grow(
  { kube }: Provisioner,
  scope: Scope,
  { ceph, map }: CephView,
  facts: MemberFacts,
): Promise<Standing | undefined> {
  const { ceph: osd, deployment, record, heldBy } = facts.osd ?? {};
  if (heldBy !== undefined) return undefined;
  if (!osd || !deployment || osd.uuid !== record?.uuid || isPaused(scope.cluster, osd.id)) return undefined;
  const sizes = claimSizes(facts);
  const atStart = (deployment.spec.template.metadata.annotations[annotations.claimSizes] ?? sizes).split(',');
  const grown = sizes.split(',').some((size, index) => Number(size) > Number(atStart[index]));

  const disruptions = await readDisruptions(kube, scope.namespace, scope.name);
  const places = [...disruptions.entries.values()].filter(({ uuid }) => map.osds.some((other) => other.uuid === uuid));
  const mayStop = async (): Promise<boolean> => {
    const pods = await kube.list(Pod, scope.namespace, ownLabels(scope.name, apps.osd));
    return pods.every(({ metadata }) => !metadata.deletionTimestamp) && ceph.okToStop(places.map(({ id }) => id));
  };
  const okToStop = grown && places.some(({ uuid }) => uuid === osd.uuid) && (await mayStop());

  const step = decideGrowth({ osd, grown, places, okToStop });
  switch (step.kind) {
    case 'wait':
      return step.standing;
    case 'done':
      if (scope.settings.storage.allowOsdCrushWeightUpdate && osd.up) await raiseWeight({ ceph }, osd.id, facts);
      return undefined;
    case 'take':
      await disruptions.write(placesFor([osd], 'its claim grew'));
      break;
    case 'leave':
      await disruptions.write({ [osd.uuid]: null });
      break;
    case 'restart':
      await kube.patch(Deployment, deployment, {
        spec: { template: { metadata: { annotations: { [annotations.claimSizes]: sizes } } } },
      });
  }
  return {
    state: 'Reconciling',
    reason: 'Growing',
    message: `osd.${osd.id} is restarting to use its larger claim.`,
    next: 'It takes seconds.',
  };
}

/** As Rook does: only upwards, and only by more than 1%. A weight of zero is someone's drain, and stays. */
async function raiseWeight({ ceph }: Pick<CephView, 'ceph'>, id: number, { claims }: MemberFacts): Promise<void> {
  const size = (parseQuantity(claims.data?.status.capacity.storage ?? '') ?? 0) / 2 ** 40;
  const weight = await ceph.crushWeight(id);
  if (weight && size > weight * 1.01) await ceph.setCrushWeight(id, size);
}
