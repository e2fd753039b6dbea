import { isNotFound } from '@spirula/kube';
import type { CephModel } from './ceph.ts';
import { syncer } from './controllers.ts';
import { type Disk, inventoryOf, type Machine, newDisk } from './disks.ts';
import { type Api, pathTo, type Stored } from './objects.ts';
import type { Time } from './time.ts';

export interface HardwareState {
  machines: Map<string, Machine>;
  /** The volumes of the claims, by each claim's uid. */
  volumes: Map<string, Disk>;
}

/** Told before each write to a disk. */
export interface DiskWitness {
  writing(disk: Disk): void;
  erasing(disk: Disk, uuid: string): void;
}

/** The nodes' disks and the claims' volumes, with the agent that reports them. */
export class Hardware {
  readonly state: HardwareState;
  witness: DiskWitness = { writing() {}, erasing() {} };
  /** Called when a node or one of its disks has come or gone. */
  onChange: (machine: Machine) => void = () => {};
  readonly #api: Api;
  readonly #ceph: CephModel;
  readonly #time: Time;
  readonly #claims = new Map<string, string>();
  readonly #osdNodes = new Map<string, Stored['metadata']>();
  readonly #report: (node: string) => void;

  constructor(api: Api, time: Time, ceph: CephModel, state: HardwareState) {
    this.state = state;
    this.#api = api;
    this.#time = time;
    this.#ceph = ceph;
    this.#report = syncer(time, async (node) => {
      const [machine, { name, namespace } = {}] = [state.machines.get(node), this.#osdNodes.get(node)];
      if (machine?.up && name)
        await api.send('PATCH', `${pathTo('osdnodes', namespace, name)}/status`, {
          status: { inventory: inventoryOf(machine) },
        });
    });
    api.watch('osdnodes', (object, deleted) => {
      const { metadata, spec, status } = object as Stored<{ node: string }, { inventory?: unknown } | undefined>;
      if (deleted) this.#osdNodes.delete(spec.node);
      else this.#osdNodes.set(spec.node, metadata);
      if (!deleted && !status?.inventory) this.#report(spec.node);
    });
    api.watch('persistentvolumeclaims', ({ metadata: { name, uid } }, deleted) => {
      const volume = state.volumes.get(uid) ?? newDisk(name, name);
      state.volumes.set(uid, volume);
      this.#claims.set(name, uid);
      if (!deleted) return;
      if (volume.label) this.erase(undefined, volume, [volume.label]);
      state.volumes.delete(uid);
    });
  }

  machine(name: string): Machine {
    const machine = this.state.machines.get(name);
    if (!machine) throw new Error(`There is no machine ${name}`);
    return machine;
  }

  volume(claim = ''): Disk | undefined {
    return this.state.volumes.get(this.#claims.get(claim) ?? '');
  }

  async addMachine(name: string, disks: Disk[], labels: Record<string, string> = {}): Promise<void> {
    const machine = { name, up: true, boots: 1, disks, mappings: new Set<string>() };
    this.state.machines.set(name, machine);
    await this.#api.send('POST', pathTo('nodes'), {
      metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
      spec: {},
      status: this.#statusOf(machine),
    });
  }

  /** After any change to a machine or its disks. */
  changed(machine: Machine | undefined): void {
    if (!machine) return;
    this.#report(machine.name);
    this.onChange(machine);
  }

  /** Kubernetes notices a dead node only after a while. */
  setPower(machine: Machine, up: boolean): void {
    if (machine.up === up) return;
    Object.assign(machine, { up, boots: machine.boots + Number(up), mappings: new Set() });
    this.changed(machine);
    this.#time.soon(up ? 100 : 3000, up ? 500 : 4000, () => {
      void this.#api
        .send('PATCH', `${pathTo('nodes', '', machine.name)}/status`, { status: this.#statusOf(machine) })
        .catch((error: unknown) => {
          if (!isNotFound(error)) throw error;
        });
    });
  }

  /** What ceph-volume does first: it takes an id, and labels the disks. */
  label(machine: Machine | undefined, uuid: string, keptId: number | undefined, data: Disk, database?: Disk): void {
    this.#ceph.create(uuid, keptId);
    this.witness.writing(data);
    Object.assign(data, { label: uuid, foreign: false });
    database?.databases.push(uuid);
    this.changed(machine);
  }

  /** Removes what these OSDs have on it, and nothing else. */
  erase(machine: Machine | undefined, disk: Disk, uuids: string[]): void {
    for (const uuid of uuids.filter((one) => disk.label === one || disk.databases.includes(one))) {
      this.witness.erasing(disk, uuid);
      this.#ceph.lose(uuid);
      Object.assign(disk, {
        label: disk.label === uuid ? undefined : disk.label,
        databases: disk.databases.filter((one) => one !== uuid),
      });
      this.changed(machine);
    }
  }

  #statusOf({ name, up, boots }: Machine): object {
    const index = [...this.state.machines.keys()].indexOf(name) + 1;
    return {
      conditions: [{ type: 'Ready', status: up ? 'True' : 'Unknown', lastTransitionTime: new Date().toISOString() }],
      addresses: [{ type: 'InternalIP', address: `10.0.${index >> 8}.${index & 255}` }],
      allocatable: { cpu: '64', memory: '256Gi', pods: '110' },
      nodeInfo: { bootID: `${name}-${boots}` },
    };
  }
}
