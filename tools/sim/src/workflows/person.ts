import { annotations, deploymentName, type OsdOperationSpec } from '@spirula/api';
import type { Disk } from '../models/disks.ts';
import type { Stored } from '../models/objects.ts';
import { namespace, sleep, type Stage } from '../stage.ts';
import type { sites } from './sites.ts';

// This file has what a person does in several workflows.

export interface Workflow {
  site: keyof typeof sites;
  /** What the person does. A request that has been cancelled or refused is made again, so the end is always the same. */
  run(stage: Stage): Promise<void>;
}

export type Request = Omit<OsdOperationSpec, 'cluster'>;

/** Asks until the teardown has begun. The names tell the requests of one workflow apart. */
export async function insist(stage: Stage, name: string, request: Request, hasBegun: () => boolean): Promise<void> {
  for (let attempt = 1; !hasBegun(); attempt++) {
    // Beside a balancer that never rests, the PGs are never all clean.
    const patience = Date.now() + 120_000;
    if (attempt > 1)
      await stage.until(
        'PGs to be clean',
        () =>
          stage.world.ceph.isClean ||
          Date.now() > patience ||
          request.acceptDegraded ||
          !stage.world.ceph.state.osds.every((osd) => osd?.up),
      );
    await stage.request(`${name}-${attempt}`, request);
    await stage.until(`${name}-${attempt}`, () => stage.hasEnded(`${name}-${attempt}`) || hasBegun());
    if (!hasBegun()) await sleep(3000);
  }
}

export function isOffered(stage: Stage, id: number): boolean {
  return (
    stage.world.kube.find('deployments', namespace, deploymentName('main', id))?.metadata.annotations?.[
      annotations.readyForSwap
    ] !== undefined
  );
}

/** `newDisks` are the disks that are put in, one after the other, each once the one before has been tried. */
export async function replace(
  stage: Stage,
  host: string,
  options: Partial<Request> = {},
  newDisks: Partial<Disk>[] = [{}],
): Promise<void> {
  const { id, uuid } = stage.osdOn(host);
  const { machine, disk } = stage.diskOf(uuid);
  await insist(
    stage,
    `replace-${id}`,
    { action: 'Replace', target: { osds: [id], uuids: [uuid] }, ...options },
    () => !stage.world.ceph.withUuid(uuid),
  );
  await stage.until(`osd.${id} to be ready for its swap`, () => isOffered(stage, id));
  let last = disk;
  for (const more of newDisks) {
    const { serial } = (last = stage.swap(machine, last, more));
    const status = (): string =>
      JSON.stringify(
        stage.world.kube.find<Stored<unknown, { failures?: unknown }>>('osdnodes', namespace, `main.${host}`)?.status
          .failures ?? [],
      );
    await untilBack(stage, id, options, () => status().includes(`"${serial}"`));
  }
  await untilBack(stage, id, options);
}

/** Only an operation frees a kept id from a failed prepare, so the person makes another if they have deleted the first. */
export async function untilBack(
  stage: Stage,
  id: number,
  options: Partial<Request> = {},
  orElse = (): boolean => false,
): Promise<void> {
  const isDone = (): boolean => stage.world.ceph.state.osds[id]?.up === true || orElse();
  while (!isDone()) {
    const since = Date.now();
    await stage.until(`osd.${id} to be back`, () => isDone() || Date.now() > since + 60_000);
    if (!isDone() && stage.isIdle)
      await stage.request(`again-${since}`, { action: 'Replace', target: { osds: [id] }, ...options });
  }
}

export async function remove(stage: Stage, host: string, options: Partial<Request> = {}): Promise<void> {
  const { id, uuid } = stage.osdOn(host);
  await insist(
    stage,
    `remove-${id}`,
    { action: 'Remove', target: { osds: [id], uuids: [uuid] }, ...options },
    () => !stage.world.ceph.withUuid(uuid),
  );
  // One that is deleted while its OsdCluster is gone lets go wherever it is, and the status then says to ask again.
  const isPurged = (): boolean => stage.world.ceph.state.osds[id]?.destroyed !== true;
  await stage.until(`the purge of osd.${id}`, () => isPurged() || stage.isIdle);
  await insist(stage, `purge-${id}`, { action: 'Remove', target: { osds: [id] }, ...options }, isPurged);
}
