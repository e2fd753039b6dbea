import { annotations } from '@spirula/api';
import { services } from '@spirula/bus';
import { type Strike, type Weather, weathers, writeFaults, type WriteName } from './fault-kinds.ts';
import { Balancer } from './models/balancer.ts';
import { osdsOf } from './models/cluster.ts';
import type { Stored } from './models/objects.ts';
import type { Random } from './random.ts';
import { namespace, sleep, type Stage } from './stage.ts';

/** The search strikes a write by its number in the run. */
type CountedFault = Strike & { write: number };

interface TimedFault {
  kind: Weather | keyof typeof mishaps;
  atMs: number;
  ms: number;
  /** Chooses the node, OSD or service. */
  which: number;
}

/** A fault of any kind that begins at the first write of a name. Regressions are written in this way. */
type PinnedFault = (Strike | (Pick<TimedFault, 'kind' | 'ms'> & Partial<Pick<TimedFault, 'which'>>)) & {
  at: WriteName;
};

export type Fault = CountedFault | TimedFault | PinnedFault;

const isStrike = (fault: Fault): fault is Fault & Strike => writeFaults.some((kind) => kind === fault.kind);

const nth = <T>(items: T[], { which }: TimedFault): T | undefined => items[which % items.length];
const runningOperation = (stage: Stage, fault: TimedFault): string =>
  nth(
    [...stage.operations.keys()].filter((name) => !stage.hasEnded(name)),
    fault,
  ) ?? 'none';

/** The functions that cause each mishap. Their promises resolve when the mishap is over. */
const mishaps = {
  async 'emptied bus'({ world }: Stage): Promise<void> {
    world.bus.empty();
    world.blurFor(2000);
  },
  async 'stale statistics'({ world }: Stage, { ms }: TimedFault): Promise<void> {
    world.ceph.deafUntil = Date.now() + Math.min(ms, 5000);
    world.blurFor(Math.min(ms, 5000));
    await sleep(ms);
  },
  async 'rash safe-to-destroy'({ world }: Stage): Promise<void> {
    world.commands.rashUntil = Infinity;
    world.ceph.joinsEarly = true;
  },
  async 'unrelated movement'({ world }: Stage, { ms }: TimedFault): Promise<void> {
    const balancer = new Balancer(world.ceph);
    for (let moves = 0; moves < 4; moves++) {
      balancer.move(ms);
      await sleep(ms / 2);
    }
    balancer.undoAll();
  },
  async canary({ world }: Stage, fault: TimedFault): Promise<void> {
    const service = nth([...services], fault) ?? '';
    world.start(service, 'canary');
    const weights = [50, 100].map((percent, step) => ({
      percent,
      since: new Date(Date.now() + step * fault.ms - 3000).toISOString(),
    }));
    for (const steps of [1, 2]) {
      world.bus.routes.set(service, { canary: String(fault.which), shadow: false, weights: weights.slice(0, steps) });
      await sleep(fault.ms);
    }
    world.bus.routes.delete(service);
  },
  async 'node down'(stage: Stage, fault: TimedFault): Promise<void> {
    const machine = nth(
      [...stage.world.hardware.state.machines.values()].filter(({ up }) => up),
      fault,
    );
    if (!machine) return;
    stage.setPower(machine, false);
    await sleep(fault.ms);
    // Its disks come back under each other's names.
    const plain = machine.disks.filter(({ name }) => name.startsWith('sd'));
    const names = plain.map(({ name }) => name);
    for (const disk of plain) disk.name = names.pop() ?? '';
    stage.setPower(machine, true);
  },
  async 'disk offline'(stage: Stage, fault: TimedFault): Promise<void> {
    const all = [...stage.world.hardware.state.machines.values()].flatMap((machine) =>
      machine.disks.map((disk) => ({ machine, disk })),
    );
    const { machine, disk } =
      nth(
        all.filter((one) => !one.disk.offline),
        fault,
      ) ?? {};
    if (!machine || !disk) return;
    stage.setOffline(machine, disk, true);
    await sleep(fault.ms);
    stage.setOffline(machine, disk, false);
  },
  async cancel(stage: Stage, fault: TimedFault): Promise<void> {
    stage.change('osdoperations', runningOperation(stage, fault), { spec: { cancel: true } });
  },
  async 'delete operation'(stage: Stage, fault: TimedFault): Promise<void> {
    stage.change('osdoperations', runningOperation(stage, fault), 'delete');
  },
  async 'pause operation'(stage: Stage, fault: TimedFault): Promise<void> {
    const name = runningOperation(stage, fault);
    stage.change('osdoperations', name, { spec: { paused: true } });
    await sleep(fault.ms);
    stage.change('osdoperations', name, { spec: { paused: null } });
  },
  async 'suspend cluster'(stage: Stage, { ms }: TimedFault): Promise<void> {
    await stage.editCluster({ suspend: true });
    await sleep(ms);
    await stage.editCluster({ suspend: null });
  },
  async 'delete cluster'(stage: Stage, { ms }: TimedFault): Promise<void> {
    if (!stage.world.kube.find('osdclusters', namespace, 'main')) return;
    stage.change('osdclusters', 'main', 'delete');
    await sleep(ms);
    await stage.until(
      'the OsdCluster to go',
      () => !stage.world.kube.find('osdclusters', namespace, 'main')?.metadata.deletionTimestamp,
    );
    if (stage.world.kube.find('osdclusters', namespace, 'main')) return;
    stage.create('osdclusters', 'main', { spec: stage.spec });
  },
  async 'delete Deployment'(stage: Stage, fault: TimedFault): Promise<void> {
    // Deleting the Deployment of a destroyed OSD gives up its id, and so rightly leads to another end.
    const isOfLiveOsd = ({ metadata }: Stored): boolean =>
      osdsOf(stage.world.ceph.state).some(({ uuid }) => metadata.annotations?.[annotations.osd]?.includes(uuid));
    const own = stage.world.kube.all('deployments').filter(isOfLiveOsd);
    stage.harmedAt = Date.now();
    stage.change('deployments', nth(own, fault)?.metadata.name ?? 'none', 'delete');
  },
  async 'delete Job'(stage: Stage, fault: TimedFault): Promise<void> {
    stage.change('jobs', nth(stage.world.kube.all('jobs'), fault)?.metadata.name ?? 'none', 'delete');
  },
  async 'mark in'({ world }: Stage, fault: TimedFault): Promise<void> {
    const osd = nth(
      osdsOf(world.ceph.state).filter((one) => one.up && !one.in),
      fault,
    );
    if (osd) world.commands.run({ prefix: 'osd in', ids: [String(osd.id)] });
  },
};

/** Does the work under these faults. It resolves when the work and the faults that last a while are over. */
export async function underFaults(stage: Stage, faults: Fault[], work: () => Promise<void>): Promise<void> {
  const { world } = stage;
  const happen = async (fault: TimedFault): Promise<void> => {
    await sleep(fault.atMs);
    world.note('fault', fault.kind);
    if (fault.kind in mishaps) return mishaps[fault.kind as keyof typeof mishaps](stage, fault);
    world.weather.add(fault.kind as Weather);
    world.blurFor(fault.ms + (fault.kind === 'late hints' ? 20_000 : 0));
    await sleep(fault.ms);
    world.weather.delete(fault.kind as Weather);
  };
  const pinned: Promise<void>[] = [];
  const timed: TimedFault[] = [];
  for (const fault of faults) {
    if ('write' in fault) world.writes.strikeAt(fault.write, fault);
    else if ('atMs' in fault) timed.push(fault);
    else if (isStrike(fault)) world.writes.onWrite(fault.at, () => fault);
    else
      world.writes.onWrite(fault.at, () => {
        // It is the world's own doing, so it must not stop with the process that made the write.
        world.clock.after(0, undefined, () => pinned.push(happen({ which: 0, ...fault, atMs: 0 })));
        return undefined;
      });
  }
  await Promise.all([work(), ...timed.map(happen)]);
  await Promise.all(pinned);
}

/** One to four faults, within the writes and the time of the clean run. At most one takes OSDs down. */
export function faultsFor(random: Random, clean: { writes: number; ms: number }): Fault[] {
  const timed = [...weathers, ...Object.keys(mishaps)] as TimedFault['kind'][];
  const faults = Array.from({ length: random.between(1, 4) }, (): Fault => {
    if (random.next() < 0.35)
      return {
        kind: random.pick(writeFaults),
        write: random.between(1, clean.writes),
        ms: random.between(6500, 20_000),
      };
    return {
      kind: random.pick(timed),
      atMs: random.between(0, clean.ms),
      ms: random.between(500, 8000),
      which: random.between(0, 99),
    };
  });
  const harms = faults.filter(({ kind }) => ['node down', 'disk offline', 'delete Deployment'].includes(kind));
  return faults.filter((fault) => harms.indexOf(fault) < 1);
}
