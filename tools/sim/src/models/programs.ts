import { ClaimTask, DiskTask, type FoundOsd, OsdRecord, Reconfiguration, WipeTask } from '@spirula/api';
import { versionText } from './ceph-replies.ts';
import { type Disk, diskId } from './disks.ts';
import type { Hardware } from './hardware.ts';
import { type Container, type Program, versionIn } from './kubelets.ts';
import { type Api, pathTo } from './objects.ts';
import { type Time, wait } from './time.ts';

/** Takes some time, and never returns if the container is killed meanwhile. */
export async function work(time: Time, container: Container): Promise<void> {
  await wait(time, 100, 600);
  if (container.dead) await new Promise(() => {});
}

/** The agent's verbs, as far as they change disks and Ceph. `prepare` is the one for a node's own disks. */
export function agentProgram(api: Api, time: Time, hardware: Hardware, prepare: Program): Program {
  const volumeOf = ({ pod }: Container, role: string): Disk | undefined =>
    hardware.volume(pod.spec.volumes?.find(({ name }) => name === role)?.persistentVolumeClaim?.claimName);
  const recordOf = ({ env }: Container): OsdRecord => OsdRecord.parse(JSON.parse(env.SPIRULA_OSD ?? ''));

  const verbs: Record<string, Program> = {
    prepare,
    async 'prepare-claims'(container) {
      const { uuid, undo, keptId } = ClaimTask.parse(JSON.parse(container.env.SPIRULA_TASK ?? ''));
      const volume = volumeOf(container, 'data');
      if (!volume) throw new Error('Its claim is gone');
      hardware.erase(undefined, volume, undo);
      if (volume.label) return JSON.stringify({ state: 'Refused', message: 'it holds an OSD' });
      hardware.label(undefined, uuid, keptId, volume);
      await work(time, container);
      return JSON.stringify({ state: 'Prepared' });
    },
    async close(container) {
      container.machine.mappings.delete(recordOf(container).uuid);
      return '';
    },
    async wipe(container) {
      const { machine, env } = container;
      const { uuid } = recordOf(container);
      const task = WipeTask.parse(JSON.parse(env.SPIRULA_TASK ?? ''));
      machine.mappings.delete(uuid);
      const disks = task.disks.map(({ id }) => machine.disks.find((disk) => diskId(disk) === id && !disk.offline));
      for (const disk of [...disks, ...task.claims.map((role) => volumeOf(container, role))])
        if (disk) hardware.erase(machine, disk, [uuid]);
      return disks.includes(undefined) ? 'its disk is not there' : '';
    },
    async reconfigure(container) {
      const { machine, env } = container;
      const { uuid } = recordOf(container);
      const { database } = Reconfiguration.parse(JSON.parse(env.SPIRULA_TASK ?? ''));
      const disk = machine.disks.find((one) => diskId(one) === database?.disk?.id && !one.offline);
      if (!disk) return JSON.stringify({ error: 'its metadata device is not there' });
      if (!disk.databases.includes(uuid)) disk.databases.push(uuid);
      hardware.changed(machine);
      await work(time, container);
      return JSON.stringify({ database: { disk: database?.disk, bytes: 2 ** 32 } });
    },
    async shell() {
      await wait(time, 20_000, 20_000);
      return '';
    },
    async 'wipe-disk'({ machine, env }) {
      const { disk: wanted, erase } = DiskTask.parse(JSON.parse(env.SPIRULA_TASK ?? ''));
      const disk = machine.disks.find((one) => diskId(one) === wanted.id && !one.offline);
      if (!disk) throw new Error('it is no longer there');
      const osds = disk.label === undefined ? [] : [disk.label];
      const holds = osds[0] ?? (disk.foreign ? 'a filesystem' : 'nothing');
      if (erase !== undefined && erase !== holds) throw new Error(`it now holds ${holds}`);
      if (erase !== undefined) hardware.erase(machine, disk, osds);
      return JSON.stringify({ holds, osds, onlyCeph: !disk.foreign });
    },
    async survey({ machine, env }) {
      const refOf = (disk?: Disk): FoundOsd['disk'] =>
        disk && { id: diskId(disk), path: `/dev/${disk.name}`, serial: disk.serial };
      const osds = machine.disks.flatMap((disk): FoundOsd[] => {
        const { label: uuid, lvm, offline } = disk;
        if (uuid === undefined || offline) return [];
        const metadataDisk = refOf(machine.disks.find(({ databases }) => databases.includes(uuid)));
        return [
          { uuid, mode: lvm ? 'lvm' : 'raw', encrypted: machine.mappings.has(uuid), disk: refOf(disk), metadataDisk },
        ];
      });
      await api.send('PATCH', `${pathTo('osdnodes', env.SPIRULA_NAMESPACE, env.SPIRULA_OSD_NODE)}/status`, {
        status: { survey: { job: env.SPIRULA_JOB, osds } },
      });
      return '';
    },
  };
  return async (container) => {
    const { command = [], image } = container.pod.spec.containers[0] ?? {};
    await work(time, container);
    return verbs[command.findLast((word) => word in verbs) ?? '']?.(container) ?? versionText(versionIn(image));
  };
}
