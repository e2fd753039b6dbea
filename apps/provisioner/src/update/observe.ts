import { isDeepStrictEqual } from 'node:util';
import { apps, isPaused, ownLabels, pausedStatus, type ReconcileStatus, recordOf, stalled } from '@spirula/api';
import { majorOf, parseVersion, releaseToRequire } from '@spirula/ceph';
import { hostOf } from '@spirula/disks';
import { readDisruptions } from '@spirula/disruptions';
import { BareDeployment, Job, listRookOsds, Node } from '@spirula/kube';
import { keyGenerationNow, type Scope, viewCeph } from '@spirula/osd-workloads';
import { judgeImage, preflight } from '@spirula/preflight';
import { describeFindings } from '@spirula/storage-spec';
import { observeDisruptions, readRejoining, rooksTurn, type Stage, type StartCheck } from '@spirula/waves';
import type { Provisioner } from '../context.ts';
import { type Candidate, candidatesOf } from './candidates.ts';
import type { Question, UpdateFacts } from './decide.ts';
import { pausedIn } from './edits.ts';
import { isOutdated, isRecorded } from './next-wave.ts';
import { successorsOf } from './successor.ts';

export interface UpdateObservation extends Stage {
  facts: UpdateFacts;
  check: StartCheck;
}

/** The label value that marks the preflight Jobs of an update. */
export const purpose = 'update';

function pauseOn({ cluster, settings }: Scope): ReconcileStatus | undefined {
  if (isPaused(cluster)) return pausedStatus;
  if (settings.errors.length === 0) return undefined;
  return stalled(
    'InvalidSpec',
    describeFindings(settings.errors),
    'Correct the OsdCluster. Running OSDs are left alone.',
  );
}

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

export async function observe(context: Provisioner, scope: Scope): Promise<UpdateObservation | ReconcileStatus> {
  const { kube } = context;
  const { cluster, name, namespace, wantedImage } = scope;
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
  if ('state' in view) return view;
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
  const wave = disruptions.reservations.filter(({ owner }) => owner === 'Update');
  const reserved = new Set(wave.map(({ id }) => id));
  const members = osds.filter(({ id }) => reserved.has(id));
  const isDue = (one: Candidate): boolean => isOutdated(one) && !paused && !blocker && !one.skipReason;
  const isBack = members.length > 0 && members.every((one) => one.osd.up && !isDue(one));
  const facts: UpdateFacts = {
    now: Date.now(),
    policy: scope.settings.policy,
    status: cluster.status.update ?? {},
    checked,
    hasDeployments: deployments.length > 0,
    paused: paused !== undefined,
    pausesChanged: !isDeepStrictEqual(pausedIn(cluster), cluster.status.update?.paused),
    keyGeneration: { wanted: scope.settings.security.keyGeneration, allowed: keyGenerationNow(scope) },
    wantedImage,
    provenImage: cluster.status.image,
    blocker: paused ?? blocker,
    rooksTurn: rooksTurn(scope, rooks),
    osds,
    wave,
    pgs:
      isBack && !isRecorded(wave, cluster.status.update ?? {})
        ? await readRejoining(
            view,
            members.map(({ osd }) => osd),
          )
        : undefined,
  };
  return { ...disruptions, scope, view, facts, check: startCheck(context, scope, osds) };
}

export async function answer(
  { kube, boots }: Provisioner,
  { check, scope, view: { ceph, map } }: UpdateObservation,
  question: Question,
): Promise<Partial<UpdateFacts>> {
  if (question.for === 'start') {
    const { waits } = await check.of(question.ids);
    return { startWaits: new Map(waits.entries().map(([id, { reconcileStatus }]) => [id, reconcileStatus])) };
  }
  if (question.for === 'prepareJob') {
    const jobs = await kube.list(Job, scope.namespace, ownLabels(scope.name, apps.prepare));
    const job = jobs.find(({ status }) => !status.conditions.some(({ type }) => ['Complete', 'Failed'].includes(type)));
    return { prepareJob: { name: job?.metadata.name } };
  }
  // Ceph's count of the versions is cheap, and mostly spares asking what each OSD has booted.
  const required = majorOf(map.requiredRelease ?? '') ?? Infinity;
  if (!(await ceph.osdVersions()).every((text) => (parseVersion(text)?.[0] ?? 0) > required)) return { newRelease: {} };
  const up = map.osds.filter((osd) => osd.up);
  return { newRelease: { name: releaseToRequire(map, await boots.of(ceph, up)) } };
}
