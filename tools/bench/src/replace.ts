import {
  annotations,
  apps,
  deploymentName,
  labels,
  manager,
  type NodeOsd,
  OsdOperation,
  type Resource,
} from '@spirula/api';
import { allPgs } from '@spirula/ceph/fixtures';
import {
  baseline,
  ceph,
  cephOsd,
  cryptMappingOf,
  kube,
  needs,
  newSerial,
  osdOn,
  requestReplace,
  serialOf,
  shell,
  untilClean,
} from '@spirula/e2e';
import { Deployment, inform, Job, Pod } from '@spirula/kube';
import { plugDisk, pullDisk, step, until } from '@spirula/lab';
import { median } from './median.ts';

const runs = 5;
const node = 'n1';

const watched = { onChange: (): void => {}, onError: console.error };
const own = { ...watched, labels: { [labels.managedBy]: manager } };
const operations = await inform(kube, OsdOperation, watched);
const deployments = await inform(kube, Deployment, own);
const jobs = await inform(kube, Job, own);
const pods = await inform(kube, Pod, own);

/** The time at which something was first seen to be true. Watches are looked at every 5 ms, and Ceph every 25. */
async function when(what: string, probe: () => boolean | Promise<boolean>, everyMs = 5): Promise<number> {
  await until(what, probe, { everyMs });
  return performance.now();
}

const whenInCeph = (what: string, probe: () => Promise<boolean>): Promise<number> => when(what, probe, 25);

async function whenOnNode(script: string, argument: string): Promise<number> {
  await shell(node, script, argument);
  return performance.now();
}

/** For each step of one replacement, the time from its condition being true to the next step's start. */
async function gapsOf(osd: NodeOsd): Promise<Record<string, number>> {
  const { id, uuid } = osd;
  const is =
    (app: string) =>
    ({ metadata }: Resource): boolean =>
      metadata.labels[labels.app] === app;
  const deployment = (): Deployment | undefined =>
    deployments().find(({ metadata }) => metadata.name === deploymentName('main', id));
  const mapping = await cryptMappingOf(node, uuid);

  const requested = performance.now();
  const name = await requestReplace(id);
  const phase = (wanted: string): Promise<number> =>
    when(wanted, () => operations().some(({ metadata, status }) => metadata.name === name && status.phase === wanted));
  const out = await whenInCeph('out', async () => !(await cephOsd(id)).in);
  const { epoch } = await ceph.osdMap();

  const isSafe = async (): Promise<boolean> =>
    (await allPgs(ceph)).pg_stats.every((pg) => !needs(id, pg) && pg.reported_epoch >= epoch) &&
    (await ceph.safeToDestroy(id)) === 'Safe';
  const [safe, stopped, podGone, closing, closed, destroyed, ready] = await Promise.all([
    whenInCeph('safe', isSafe),
    when('scaled to zero', () => deployment()?.spec.replicas === 0),
    when('no pod', () => !pods().some((pod) => is(apps.osd)(pod) && pod.metadata.labels[labels.osd] === String(id))),
    when('a close Job', () => jobs().some(is(apps.cryptClose))),
    when('a close Job', () => jobs().some(is(apps.cryptClose))).then(() =>
      whenOnNode('while [ -e "$1" ]; do sleep 0.05; done', `/sys/block/${mapping}`),
    ),
    whenInCeph('destroyed', async () => (await cephOsd(id)).destroyed),
    phase('ReadyForSwap'),
  ]);

  await pullDisk(serialOf(osd));
  // From before the plug, so that the kernel's and udev's time counts against Spirula.
  const plugged = performance.now();
  const [preparing, prepared, deployed, up, completed] = await Promise.all([
    when('a prepare Job', () => jobs().some(is(apps.prepare))),
    whenInCeph('a new uuid', async () => !(await cephOsd(id)).destroyed).then(() =>
      whenOnNode('pidwait --oldest --exact "$1"', 'python3'),
    ),
    when('a new Deployment', () => deployment()?.metadata.annotations[annotations.osd]?.includes(uuid) === false),
    whenInCeph('up', async () => (await cephOsd(id)).up),
    phase('Completed'),
    plugDisk(node, newSerial()),
  ]);

  // An observer that polls can see a condition a moment after Spirula has acted on it.
  const gap = (from: number, to: number): number => Math.max(0, to - from);
  const gaps = {
    requestToOutMs: gap(requested, out),
    safeToStopMs: gap(safe, stopped),
    podGoneToCloseMs: gap(podGone, closing),
    closedToDestroyMs: gap(closed, destroyed),
    destroyToReadyMs: gap(destroyed, ready),
    plugToPrepareMs: gap(plugged, preparing),
    preparedToDeployMs: gap(prepared, deployed),
    upToCompletedMs: gap(up, completed),
  };
  return {
    ...gaps,
    controlOverheadMs: Object.values(gaps).reduce((sum, ms) => sum + ms),
    totalMs: completed - requested,
  };
}

export async function measure(): Promise<Record<string, number>> {
  const client = await step('Provision 6 OSDs and fill a pool', baseline);
  const samples: Record<string, number>[] = [];
  for (let run = 1; run <= runs; run++) {
    await untilClean();
    await until('no Job to be left', () => jobs().length === 0);
    const osd = await osdOn(node);
    const { result } = await step(`Replace osd.${osd.id} under load, run ${run} of ${runs}`, () =>
      client.writeDuring(() => gapsOf(osd)),
    );
    console.error(
      `  ${Object.entries(result)
        .map(([name, ms]) => `${name} ${Math.round(ms)}`)
        .join(', ')}`,
    );
    samples.push(result);
  }
  const { acknowledged, intact } = await client.verify();
  if (intact !== acknowledged) throw new Error(`${acknowledged - intact} objects were lost or damaged`);
  const medians = Object.keys(samples[0] ?? {}).map(
    (name) => [name, Math.round(median(samples.map((sample) => sample[name] ?? NaN)))] as const,
  );
  return { ...Object.fromEntries(medians), runs };
}
