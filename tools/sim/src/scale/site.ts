import { OsdNode, type PrepareItem } from '@spirula/api';
import { Kube, retryOnConflict } from '@spirula/kube';
import { pause } from '@spirula/runtime';
import { CephModel } from '../models/ceph.ts';
import { newCluster, osdsOf } from '../models/cluster.ts';
import { Controllers } from '../models/controllers.ts';
import { diskId, newDisk } from '../models/disks.ts';
import { Hardware } from '../models/hardware.ts';
import { type Container, Kubelets } from '../models/kubelets.ts';
import { pathTo } from '../models/objects.ts';
import { agentProgram } from '../models/programs.ts';
import { realTime as time } from '../models/time.ts';
import { withOsds } from './encoded-map.ts';
import { LargePgs, type LargePool } from './large-pgs.ts';
import { Monitors } from './monitors.ts';
import { RealApi } from './real-api.ts';
import type { Shapes } from './shapes.ts';

/** What makes a service use this site's Ceph. */
export const serviceFlags = [`--import=${new URL('preload.ts', import.meta.url).href}`];

/** Ceph, nodes and Kubernetes' controllers as models, around the lab's real API server. */
export class SimulatedSite {
  readonly ceph = new CephModel(time, newCluster(time.uuid(), 'rack'));
  readonly monitors: Monitors;
  readonly #api: RealApi;
  readonly #kube: Kube;
  readonly #hardware: Hardware;

  constructor({ config }: Kube, shapes: Shapes) {
    this.monitors = new Monitors(this.ceph, shapes);
    const api = (this.#api = new RealApi(config));
    this.#kube = new Kube(config, api);
    this.#hardware = new Hardware(api, time, this.ceph, { machines: new Map(), volumes: new Map() });
    const program = agentProgram(api, time, this.#hardware, (container) => this.#prepare(container));
    new Kubelets(api, time, this.ceph, this.#hardware, program);
    new Controllers(api, time);
  }

  /** Gives the OSDs the pools of a real monitor's OSD map. */
  async createPools(map: Buffer, pools: LargePool[]): Promise<LargePgs> {
    const pgs = new LargePgs(this.ceph, await withOsds(map, osdsOf(this.ceph.state)), pools);
    pgs.advance();
    while (!pgs.isSettled(0)) await pause(100);
    return (this.monitors.pgs = pgs);
  }

  /** Puts a blank disk in the place of the one that has, or had, this OSD. */
  swapDisk(node: string, uuid: string): void {
    const machine = this.#hardware.machine(node);
    machine.disks = machine.disks.map((disk) => (disk.label === uuid ? newDisk(`${disk.serial}+`, disk.name) : disk));
    this.#hardware.changed(machine);
  }

  async addNode(name: string, rack: string, disks: number): Promise<void> {
    const names = Array.from({ length: disks }, (_, bay) => `sd${String.fromCodePoint(97 + bay)}`);
    const own = names.map((one) => newDisk(`${name}-${one}`, one));
    await this.#hardware.addMachine(name, own, { 'topology.rook.io/rack': rack });
    // A new Node is tainted until the node controller has seen it Ready.
    await this.#api.send('PATCH', pathTo('nodes', '', name), { spec: { taints: null } });
  }

  /** All of a node's disks at once, and in no time. */
  async #prepare({ env, machine }: Container): Promise<string> {
    const advance = (state: PrepareItem['state']): Promise<PrepareItem[]> =>
      retryOnConflict(async () => {
        const node = await this.#kube.get(OsdNode, env.SPIRULA_NAMESPACE ?? '', env.SPIRULA_OSD_NODE ?? '');
        const prepare = node?.status.prepare;
        if (!node || !prepare) throw new Error('There is nothing to prepare');
        const items = prepare.items.map((item) => ({ ...item, state }));
        await this.#kube.setStatus(OsdNode, node, { prepare: { ...prepare, items } });
        return items;
      });
    for (const { disk, osds } of await advance('Writing')) {
      const data = machine.disks.find((one) => diskId(one) === disk.id);
      if (!data) throw new Error(`There is no ${disk.id}`);
      for (const { uuid, keptId } of osds) this.#hardware.label(machine, uuid, keptId, data);
    }
    await this.monitors.committed();
    await advance('Prepared');
    return '';
  }
}
