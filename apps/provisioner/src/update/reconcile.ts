import {
  apps,
  isPaused,
  OsdCluster,
  osdNames,
  ownLabels,
  reconciling,
  recordOf,
  stalled,
  type ReconcileStatus,
  reconcileStatusOf,
  statusFor,
  type UpdateStatus,
} from '@spirula/api';
import type { Key, Outcome } from '@spirula/bus';
import { majorOf, parseVersion } from '@spirula/ceph';
import { hostOf } from '@spirula/disks';
import { readDisruptions, releaseOf } from '@spirula/disruptions';
import { BareDeployment, isConflict, listRookOsds, Node } from '@spirula/kube';
import { announce, type EventReport, retrying } from '@spirula/service';
import { describeFindings } from '@spirula/storage-spec';
import { storeKeys } from '../cephx-keys.ts';
import { deciders } from '../deciders.ts';
import { stepsPerPass } from '../deploy.ts';
import { preflight } from '../preflight/preflight.ts';
import { removeTrials } from '../preflight/trial.ts';
import { rooksTurn } from '../rook-at-rest.ts';
import { keyGenerationNow, loadScope, pausedStatus, type Provisioner, type Scope, viewCeph } from '../scope.ts';
import { type Contender, lastBlocker, observeDisruptions, type Stage, type StartCheck, takeWave } from '../waves.ts';
import { type Candidate, candidatesOf } from './candidates.ts';
import { downToCheck, firstToPull, isOutdated, keysLeftOut, provenImage, type UpdateFacts } from './decide.ts';
import { judgeImage } from './image.ts';
import { restartAll } from './restart.ts';
import { rotateServiceKeys } from './service-keys.ts';
import { successorsOf } from './successor.ts';
import { releaseToRequire } from './upgrade.ts';

/** Keeps the running OSDs on the settings and the Ceph release that the spec asks for. */
export async function reconcileUpdate(context: Provisioner, key: Key): Promise<Outcome> {
  for (let count = 0; count < stepsPerPass; count++) {
    const scope = await loadScope(context, key.namespace, key.name);
    if (!scope) return 'done';
    const result = await takeStep(context, scope).catch((error: unknown) => {
      if (isConflict(error)) throw error;
      return { reconcileStatus: retrying(error) };
    });
    if (!result) continue;
    await report(context, scope, result);
    const { state, reason } = result.reconcileStatus;
    return state === 'Ready' ? 'done' : { againInMs: state === 'Stalled' || slow.includes(reason) ? 5000 : 1000 };
  }
  return { againInMs: 1000 };
}

const slow = ['Held', 'Paused', 'UpdatePaused', 'NodeUnavailable', 'WaitingForMonitors', 'WaitingForTurn'];

interface Result {
  reconcileStatus: ReconcileStatus;
  outdated?: number;
}

function tell(
  context: Provisioner,
  scope: Scope,
  event: Pick<EventReport, 'reason' | 'message' | 'warning' | 'osds'>,
): Promise<void> {
  return announce(context, { on: [OsdCluster, scope.cluster], subject: 'cluster', cluster: scope.name, ...event });
}

async function report(context: Provisioner, scope: Scope, { reconcileStatus, outdated }: Result): Promise<void> {
  const { cluster, name, namespace } = scope;
  const before = cluster.status.update ?? {};
  const common = statusFor(reconcileStatus, before, cluster.metadata.generation, new Date());
  const update = { ...before, ...common, outdated: outdated ?? before.outdated };
  if ((await context.kube.setStatus(OsdCluster, cluster, { update })) === cluster) return;
  await context.bus.hint('provisioner', { kind: 'cluster', namespace, name });
  if (reconcileStatus.state === 'Ready' && before.waves && reconcileStatusOf(before)?.state !== 'Ready')
    await tell(context, scope, { reason: 'Updated', message: reconcileStatus.message });
}

function pauseOn({ cluster, settings }: Scope): ReconcileStatus | undefined {
  if (isPaused(cluster)) return pausedStatus;
  if (settings.errors.length === 0) return undefined;
  return stalled(
    'InvalidSpec',
    describeFindings(settings.errors),
    'Correct the OsdCluster. Running OSDs are left alone.',
  );
}

const waitingForRook = (generation: number): ReconcileStatus =>
  reconciling(
    'WaitingForMonitors',
    `Rook has not rotated its own cephx keys to generation ${generation} yet.`,
    "The keys of Spirula's OSDs follow when it has.",
  );

const purpose = 'update';
const contenderOf = ({ id, record, pod }: Candidate): Contender => ({ id, uuid: record.uuid, pod });

function startCheck({ kube, setbacks }: Provisioner, scope: Scope, osds: Candidate[]): StartCheck {
  const byId = new Map(osds.map((osd) => [osd.id, osd]));
  return {
    setbacks,
    async of(ids) {
      const some = ids.flatMap((id) => byId.get(id) ?? []);
      return preflight(kube, scope, purpose, await successorsOf(kube, scope, some));
    },
  };
}

/** Takes one step of the update. Returns a result if the pass ends with this step. */
async function takeStep(context: Provisioner, scope: Scope): Promise<Result | undefined> {
  const { kube } = context;
  const { cluster, name, namespace, wantedImage } = scope;
  const status = cluster.status.update ?? {};
  const record = async (fields: UpdateStatus): Promise<undefined> => {
    await kube.setStatus(OsdCluster, cluster, { update: { ...status, ...fields } });
    return undefined;
  };
  const reservations = await readDisruptions(kube, namespace, name);
  const [deployments, nodes, rooks] = await Promise.all([
    kube.list(BareDeployment, namespace, ownLabels(name, apps.osd)),
    kube.list(Node, ''),
    listRookOsds(kube, namespace),
  ]);
  const disruptions = await observeDisruptions(kube, scope, reservations);
  const view = await viewCeph(
    context,
    scope,
    deployments.flatMap((deployment) => recordOf(deployment) ?? []),
  );
  if ('state' in view) return { reconcileStatus: view };
  const stage: Stage = { ...disruptions, scope, view };
  const osds = candidatesOf(scope, {
    deployments,
    pods: disruptions.evictions.pods,
    hosts: nodes.map(hostOf),
    rooks: new Set(rooks.map(({ uuid }) => uuid)),
    map: view.map,
  });

  const paused = pauseOn(scope);
  const changing = !paused && osds.some(({ changes }) => changes.includes('image'));
  const { checked, blocker } = await judgeImage(context, scope, view, { ids: osds.map(({ id }) => id), changing });
  if (checked !== status.checked) return record({ checked });
  const wave = disruptions.reservations.filter(({ owner }) => owner === 'Update');
  const facts: UpdateFacts = {
    now: Date.now(),
    policy: scope.settings.policy,
    status,
    wantedImage,
    provenImage: cluster.status.image,
    blocker: paused ?? blocker,
    rooksTurn: rooksTurn(scope, rooks),
    osds,
    wave,
    pgs:
      wave.length > 0 && osds.every(({ osd }) => osd.up || !wave.some(({ id }) => id === osd.id))
        ? await view.ceph.pgs()
        : undefined,
  };
  const image = deployments.length === 0 ? undefined : provenImage(facts);
  if (image !== cluster.status.image) {
    await kube.setStatus(OsdCluster, cluster, { image });
    await context.bus.hint('provisioner', { kind: 'cluster', namespace, name });
    return undefined;
  }

  // An OSD that keeps failing may have had its key changed in Ceph, as by "ceph auth rotate".
  for (const { osd, podTrouble, offLimits, record: own } of osds)
    if (!osd.up && !osd.fresh && podTrouble !== undefined && !offLimits) await storeKeys(kube, scope, view.ceph, own);

  const outdated = osds.filter(isOutdated).length;
  const restart = async (some: Candidate[]): Promise<undefined> => {
    await restartAll(kube, scope, view, some);
    const ids = some.map(({ id }) => id);
    await tell(context, scope, {
      reason: 'Restarting',
      message: `Restarting ${osdNames(ids)} with new settings.`,
      osds: ids,
    });
    return undefined;
  };
  const check = startCheck(context, scope, osds);
  await check.of(firstToPull(facts));
  // The trial Jobs are kept while the image is being checked, so that they are not created and deleted over and over.
  const isHeldBack = facts.blocker !== undefined && !facts.blocker.reason.startsWith('ImageCheck');
  if (outdated === 0 || isHeldBack) await removeTrials(kube, namespace, name, purpose);
  const { waits } = await check.of(downToCheck(facts));
  const step = deciders.update({
    ...facts,
    osds: osds.map((osd) => (waits.has(osd.id) ? { ...osd, skipReason: waits.get(osd.id)?.reconcileStatus } : osd)),
  });
  switch (step.kind) {
    case 'settle': {
      if (step.reconcileStatus.state !== 'Ready' || paused) return { reconcileStatus: step.reconcileStatus, outdated };
      if (osds.length > 0) await requireRelease(context, stage);
      const { keyGeneration } = scope.settings.security;
      if (keyGeneration <= (status.keyGeneration ?? 0)) return { reconcileStatus: step.reconcileStatus, outdated };
      const reconcileStatus =
        keyGenerationNow(scope) < keyGeneration
          ? waitingForRook(keyGeneration)
          : ((await rotateServiceKeys(context, scope, view)) ?? keysLeftOut(osds, keyGeneration));
      return reconcileStatus ? { reconcileStatus, outdated } : record({ keyGeneration });
    }
    case 'record':
      await record(step.fields);
      await tell(context, scope, step.event);
      return undefined;
    case 'leave':
      await disruptions.record.write(releaseOf(step.reservations));
      return undefined;
    case 'restart':
      return restart(step.osds);
    case 'stop': {
      const reconcileStatus = await lastBlocker(
        stage,
        step.osds.map(({ id }) => id),
        check,
      );
      return reconcileStatus ? { reconcileStatus, outdated } : restart(step.osds);
    }
    case 'formWave': {
      const reconcileStatus = await takeWave(stage, step.osds.map(contenderOf), 'Update', check);
      if (reconcileStatus?.reason === 'NotOkToStop' && step.otherwise.length > 0) return restart(step.otherwise);
      return reconcileStatus && { reconcileStatus, outdated };
    }
  }
}

async function requireRelease(context: Provisioner, { scope, view: { ceph, map } }: Stage): Promise<void> {
  const required = majorOf(map.requiredRelease ?? '') ?? Infinity;
  if (!(await ceph.osdVersions()).every((text) => (parseVersion(text)?.[0] ?? 0) > required)) return;
  const release = releaseToRequire(
    map,
    await context.boots.of(
      ceph,
      map.osds.filter(({ up }) => up),
    ),
  );
  if (release === undefined) return;
  await ceph.requireOsdRelease(release);
  await tell(context, scope, {
    reason: 'ReleaseRequired',
    message: `Every OSD runs ${release}, which Ceph now requires.`,
  });
}
