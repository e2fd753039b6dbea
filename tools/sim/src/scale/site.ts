import { OsdNode, type PrepareItem } from '@spirula/api';
import { Kube, retryOnConflict } from '@spirula/kube';
import { CephModel } from '../models/ceph.ts';
import { newCluster } from '../models/cluster.ts';
import { Controllers } from '../models/controllers.ts';
import { diskId, newDisk } from '../models/disks.ts';
import { Hardware } from '../models/hardware.ts';
import { type Container, Kubelets } from '../models/kubelets.ts';
import { pathTo } from '../models/objects.ts';
import { agentProgram } from '../models/programs.ts';
import { realTime as time } from '../models/time.ts';
import { Monitors } from './monitors.ts';
import { RealApi } from './real-api.ts';

/** What makes a service use this site's Ceph. */
export const serviceFlags = [`--import=${new URL('preload.ts', import.meta.url).href}`];

/** Ceph, nodes and Kubernetes' controllers as models, around the lab's real API server. */
export class SimulatedSite {
  readonly ceph = new CephModel(time, newCluster(time.uuid(), 'rack'));
  readonly #monitors = new Monitors(this.ceph);
  readonly #api: RealApi;
  readonly #kube: Kube;
  readonly #hardware: Hardware;

  constructor({ config }: Kube) {
    const api = (this.#api = new RealApi(config));
    this.#kube = new Kube(config, api);
    this.#hardware = new Hardware(api, time, this.ceph, { machines: new Map(), volumes: new Map() });
    const program = agentProgram(api, time, this.#hardware, (container) => this.#prepare(container));
    new Kubelets(api, time, this.ceph, this.#hardware, program);
    new Controllers(api, time);
  }

  listen(): Promise<void> {
    return this.#monitors.listen();
  }

  /** Ends its watches, so that it neither answers nor slows what is written afterwards. */
  stop(): void {
    this.#api.stop();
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
    await this.#monitors.committed();
    await advance('Prepared');
    return '';
  }
}
