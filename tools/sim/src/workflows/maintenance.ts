import { osdsOf } from '../models/cluster.ts';
import { newDisk } from '../models/disks.ts';
import { namespace, type Operation, sleep, type Stage } from '../stage.ts';
import { insist, isOffered, remove, replace, type Request, untilBack, type Workflow } from './person.ts';

// These workflows control how data moves, or work on an OSD that stays.

/** A window that does not open during a run. */
function closedWindow(): string {
  const day = new Date(Date.now() + 3 * 86_400_000).toLocaleDateString('en-US', { weekday: 'short', timeZone: 'UTC' });
  return `${day} 01:00-02:00`;
}

const running = (stage: Stage, action: string): Operation[] =>
  [...stage.operations.values()].filter(
    ({ metadata, spec }) => spec.action === action && !stage.hasEnded(metadata.name),
  );

const unfilled = (stage: Stage): number[] =>
  osdsOf(stage.world.ceph.state).flatMap(({ id, weight, reweight = 1 }) => (weight * reweight < 0.001 ? id : []));

/** Waits until every OSD has its weight. A fill that was cancelled is asked for again. */
export async function untilFilled(stage: Stage, except?: number): Promise<void> {
  const left = (): number[] => unfilled(stage).filter((id) => id !== except);
  while (left().length > 0) {
    const since = Date.now();
    await stage.until('the fill', () => left().length === 0 || Date.now() > since + 120_000);
    const osds = left().filter((id) => stage.world.ceph.state.osds[id]?.up);
    if (osds.length > 0 && stage.isIdle) await stage.request(`fill-${since}`, { action: 'Fill', target: { osds } });
  }
}

/** Asks until an operation has completed. */
function untilCompleted(stage: Stage, name: string, request: Request): Promise<void> {
  const hasCompleted = (): boolean =>
    stage.operations.keys().some((one) => one.startsWith(name) && stage.phaseOf(one) === 'Completed');
  return insist(stage, name, request, hasCompleted);
}

async function copy(stage: Stage, options: Partial<Request>): Promise<void> {
  const { ceph, hardware } = stage.world;
  const { id, uuid } = stage.osdOn('n2');
  // The spec does not select a disk of this name.
  hardware.machine('n2').disks.push(newDisk('spare', 'vda'));
  hardware.changed(hardware.machine('n2'));
  const target = { osds: [id], uuids: [uuid] };
  const hasSuccessor = (): boolean =>
    hardware.machine('n2').disks.some(({ serial, label }) => serial === 'spare' && label);
  const hasGivenUp = (): boolean =>
    hasSuccessor() && stage.operations.keys().some((name) => name.startsWith('copy') && stage.hasEnded(name));
  const request: Request = { action: 'CopyAndRemove', target, with: { node: 'n2', device: 'spare' }, ...options };
  // A disk that was blank when its node's records were lost is retired, and the operation says to let it go.
  const letSpareGo = async (): Promise<void> => {
    for (; !hasSuccessor(); await sleep(5000))
      if (JSON.stringify(stage.world.kube.find('osdnodes', namespace, 'main.n2') ?? {}).includes('"forgotten"'))
        stage.change('osdnodes', 'main.n2', { spec: { reuse: ['serial:spare'] } });
  };
  await Promise.all([insist(stage, 'copy', request, () => !ceph.withUuid(uuid) || hasGivenUp()), letSpareGo()]);
  // After a cancel the new disk is an OSD like any other, and the old one is removed in the usual way.
  await stage.until('the copy', () => running(stage, 'CopyAndRemove').length === 0);
  await stage.until('the new OSD', () =>
    osdsOf(ceph.state).some((osd) => osd.host === 'n2' && osd.id !== id && osd.up),
  );
  await untilFilled(stage, id);
  const isGone = (): boolean => !ceph.withUuid(uuid) && ceph.state.osds[id]?.destroyed !== true;
  await insist(stage, 'remove', { action: 'Remove', target }, isGone);
}

/** Gives two hosts more disks. CRUSH would shuffle PGs among the old ones, so the fill must choose the PGs itself. */
async function addDisks(stage: Stage, policy: object): Promise<void> {
  const { ceph, hardware } = stage.world;
  ceph.state.shuffles = true;
  await stage.editCluster({ policy: { fillDelaySeconds: 5, ...policy } });
  for (const machine of [hardware.machine('n3'), hardware.machine('n4')]) {
    machine.disks.push(newDisk(`${machine.name}-more`, 'sdb'));
    hardware.changed(machine);
  }
  await stage.until('the new OSDs', () => osdsOf(ceph.state).filter(({ up }) => up).length === 6);
  await untilFilled(stage);
}

export const maintenance: Record<string, Workflow> = {
  'copy to a spare disk': { site: 'three', run: (stage) => copy(stage, {}) },
  'copy slowly': { site: 'four', run: (stage) => copy(stage, { pace: 2 }) },
  'add disks to hosts': { site: 'four', run: (stage) => addDisks(stage, {}) },
  'add disks to hosts slowly': { site: 'four', run: (stage) => addDisks(stage, { pace: 2 }) },
  'add disks where Ceph drops pins': {
    site: 'four',
    run(stage) {
      stage.world.ceph.state.dropsOddPins = true;
      return addDisks(stage, { pace: 2 });
    },
  },
  'grow slowly': {
    site: 'four',
    async run(stage) {
      await stage.editCluster({ policy: { pace: 2, fillDelaySeconds: 5 } });
      await stage.world.hardware.addMachine('n5', [newDisk('a', 'sda'), newDisk('b', 'sdb')]);
      await stage.editCluster({ storage: { useAllNodes: true, nodes: null } });
      await stage.until('the new OSDs', () => osdsOf(stage.world.ceph.state).filter(({ up }) => up).length === 6);
      await untilFilled(stage);
    },
  },
  'replace and refill slowly': {
    site: 'four',
    async run(stage) {
      await stage.editCluster({ policy: { pace: 2, fillDelaySeconds: 0 } });
      await replace(stage, 'n2');
      await untilFilled(stage);
    },
  },
  'refill missing copies outside the window': {
    site: 'three',
    async run(stage) {
      await stage.editCluster({ policy: { windows: [closedWindow()] } });
      await replace(stage, 'n1', { acceptDegraded: true });
      await untilFilled(stage);
    },
  },
  'pause a removal': {
    site: 'four',
    async run(stage) {
      const pauseOnce = async (): Promise<void> => {
        await stage.until(
          'the drain',
          () => stage.phaseOf('remove-1-1') === 'Draining' || stage.hasEnded('remove-1-1'),
        );
        await sleep(200);
        stage.change('osdoperations', 'remove-1-1', { spec: { paused: true } });
        await sleep(8000);
        stage.change('osdoperations', 'remove-1-1', { spec: { paused: null } });
      };
      const { host = '' } = stage.world.ceph.state.osds[1] ?? {};
      await Promise.all([remove(stage, host), pauseOnce()]);
    },
  },
  'a restart, a shell and a drain at once': {
    site: 'three',
    async run(stage) {
      const targetOn = (host: string): Request['target'] => ({ osds: [stage.osdOn(host).id] });
      await Promise.all([
        untilCompleted(stage, 'restart', { action: 'Restart', target: targetOn('n1') }),
        untilCompleted(stage, 'shell', { action: 'Shell', target: targetOn('n2'), seconds: 20 }),
        stage.drain('n3'),
      ]);
    },
  },
  'add a database': {
    site: 'three',
    async run(stage) {
      const { hardware } = stage.world;
      const { id, uuid } = stage.osdOn('n2');
      const fast = newDisk('fast', 'nvme0n1');
      hardware.machine('n2').disks.push(fast);
      hardware.changed(hardware.machine('n2'));
      const config = { metadataDevice: 'nvme0n1', databaseSizeMB: '4096' };
      await stage.editCluster({
        storage: { useAllNodes: false, nodes: [{ name: 'n1' }, { name: 'n2', config }, { name: 'n3' }] },
      });
      await insist(stage, 'database', { action: 'Reconfigure', target: { osds: [id] } }, () =>
        fast.databases.includes(uuid),
      );
    },
  },
  'wipe a disk only once its OSD is gone': {
    site: 'four',
    async run(stage) {
      const { ceph } = stage.world;
      const { id, uuid } = stage.osdOn('n2');
      const { machine, disk } = stage.diskOf(uuid);
      const wipe: Request = { action: 'Wipe', target: { node: 'n2', device: disk.serial }, holds: uuid };
      await stage.request('too-early', wipe);
      await stage.until('the refusal', () => stage.hasEnded('too-early'));
      await insist(
        stage,
        'replace',
        { action: 'Replace', target: { osds: [id], uuids: [uuid] } },
        () => !ceph.withUuid(uuid),
      );
      await stage.until(`osd.${id} to be ready for its swap`, () => isOffered(stage, id));
      await insist(stage, 'wipe', wipe, () => disk.label === undefined);
      stage.swap(machine, disk);
      await untilBack(stage, id);
    },
  },
};
