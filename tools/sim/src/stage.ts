import { apps, labels, type OsdOperationSpec, type OsdOperationStatus, type Phase } from '@spirula/api';
import { isNotFound } from '@spirula/kube';
import type { Osd } from './models/cluster.ts';
import { type Disk, type Machine, newDisk } from './models/disks.ts';
import { evict } from './models/eviction.ts';
import { pathTo, type Pod, type Stored } from './models/objects.ts';
import type { World } from './world.ts';

export const namespace = 'rook-ceph';
export type Operation = Stored<OsdOperationSpec, OsdOperationStatus | undefined>;

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** What a person sees of the world and does to it. */
export class Stage {
  readonly world: World;
  /** What the person is waiting for. */
  waitingFor = '';
  /** The last that was seen of each operation, by its name. */
  readonly operations = new Map<string, Operation>();
  /** When a node or a disk last failed, or a person stopped an OSD by hand. */
  harmedAt = -Infinity;
  /** The spec of the OsdCluster, as it is in Git. */
  spec: object = {};
  readonly #gone = new Set<string>();

  constructor(world: World) {
    this.world = world;
    world.kube.watch('osdoperations', (operation, deleted) => {
      const { name } = operation.metadata;
      const { phase, message } = (operation as Operation).status?.steps?.at(-1) ?? {};
      if (phase !== undefined && phase !== this.phaseOf(name))
        world.note('operation', `${name} is ${phase}. ${message}`);
      this.operations.set(name, operation as Operation);
      if (deleted) this.#gone.add(operation.metadata.name);
      else this.#gone.delete(operation.metadata.name);
    });
    world.kube.watch('osdclusters', ({ spec }) => (this.spec = spec as object));
  }

  async until(what: string, isDone: () => unknown): Promise<void> {
    for (let waited = 0; !isDone(); waited++) {
      this.waitingFor = what;
      await sleep(waited < 200 ? 150 : 1000);
    }
  }

  create(plural: string, name: string, fields: object): void {
    this.world.note('person', `creates ${plural}/${name}`);
    this.world.kube.handle('POST', pathTo(plural, namespace), { metadata: { name }, ...fields });
  }

  /** Does nothing if it is gone. */
  change(plural: string, name: string, patch: object | 'delete'): void {
    this.world.note('person', `${plural}/${name} ${JSON.stringify(patch)}`);
    const path = pathTo(plural, plural === 'nodes' ? '' : namespace, name);
    try {
      this.world.kube.handle(patch === 'delete' ? 'DELETE' : 'PATCH', path, patch === 'delete' ? {} : patch);
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }

  async editCluster(spec: object): Promise<void> {
    await this.until('the OsdCluster', () => this.world.kube.find('osdclusters', namespace, 'main'));
    this.change('osdclusters', 'main', { spec });
  }

  async request(name: string, spec: Omit<OsdOperationSpec, 'cluster'>): Promise<void> {
    await this.until('the OsdCluster', () => this.world.kube.find('osdclusters', namespace, 'main'));
    this.create('osdoperations', name, { spec: { cluster: 'main', ...spec } });
  }

  phaseOf(name: string): Phase | undefined {
    return this.operations.get(name)?.status?.phase;
  }

  hasEnded(name: string): boolean {
    return this.#gone.has(name) || ['Completed', 'Cancelled', 'Refused', 'Failed'].includes(this.phaseOf(name) ?? '');
  }

  get isIdle(): boolean {
    return this.operations.keys().every((name) => this.hasEnded(name));
  }

  /** The first OSD that Ceph has under a host. */
  osdOn(host: string): Osd {
    const osd = this.world.ceph.state.osds.find((one) => one?.host === host);
    if (!osd) throw new Error(`There is no OSD on ${host}`);
    return { ...osd };
  }

  diskOf(uuid: string): { machine: Machine; disk: Disk } {
    for (const machine of this.world.hardware.state.machines.values())
      for (const disk of machine.disks) if (disk.label === uuid) return { machine, disk };
    throw new Error(`No disk holds ${uuid}`);
  }

  /** Puts another disk in its bay. */
  swap(machine: Machine, old: Disk, more: Partial<Disk> = {}): Disk {
    const disk = newDisk(`${old.serial}+`, old.name, more);
    this.world.note('person', `swaps ${old.serial} for ${disk.serial}`);
    machine.disks = machine.disks.map((one) => (one === old ? disk : one));
    this.world.hardware.changed(machine);
    return disk;
  }

  setOffline(machine: Machine, disk: Disk, offline: boolean): void {
    this.world.note('world', `${disk.serial} is ${offline ? 'offline' : 'back'}`);
    // A disk that returns is a surprise too: its OSD can boot just after a stop was decided for an OSD that was down.
    this.harmedAt = Date.now();
    Object.assign(disk, { offline: offline || undefined, probedAt: new Date().toISOString() });
    this.world.hardware.changed(machine);
  }

  setPower(machine: Machine, up: boolean): void {
    this.world.note('world', `${machine.name} is ${up ? 'back' : 'down'}`);
    if (!up) this.harmedAt = Date.now();
    this.world.hardware.setPower(machine, up);
  }

  /** Erases what an operation has said that it could not. */
  wipeByHand(): void {
    const { hardware } = this.world;
    const left = [...this.operations.values()].flatMap(
      ({ status }) => status?.osds?.filter(({ wipe }) => wipe?.message) ?? [],
    );
    for (const { node = '', uuid, fate } of left)
      for (const disk of hardware.machine(node).disks)
        if (fate === 'Remove' || disk.label !== uuid) hardware.erase(undefined, disk, [uuid]);
  }

  /** A budget guards only while it exists. */
  #evict(pod: Pod): void {
    const { kube } = this.world;
    if (pod.metadata.deletionTimestamp || !evict(kube, pod)) return;
    this.world.note('person', `evicts ${pod.metadata.name}`);
    if (kube.all('poddisruptionbudgets').length === 0) this.harmedAt = Date.now();
  }

  /** As "kubectl drain", a moment's work, and "kubectl uncordon". It gives up after a minute. */
  async drain(node: string): Promise<void> {
    const { kube } = this.world;
    const pods = (): Pod[] =>
      kube
        .all<Pod>('pods')
        .filter(({ metadata, spec }) => spec.nodeName === node && metadata.labels?.[labels.app] === apps.osd);
    this.change('nodes', node, { spec: { unschedulable: true } });
    for (const deadline = Date.now() + 60_000; pods().length > 0 && Date.now() < deadline; await sleep(500))
      for (const pod of pods()) this.#evict(pod);
    await sleep(1500);
    this.change('nodes', node, { spec: { unschedulable: null } });
  }
}
