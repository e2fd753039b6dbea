import { isNotFound } from '@spirula/kube';
import { messageOf } from '@spirula/runtime';
import type { CephModel } from './ceph.ts';
import type { Machine } from './disks.ts';
import type { Hardware } from './hardware.ts';
import { type Api, type Node, pathTo, type Pod } from './objects.ts';
import type { Time } from './time.ts';

/** One start of a pod's container. */
export interface Container {
  pod: Pod;
  machine: Machine;
  env: Record<string, string | undefined>;
  /** Whether the container has been killed, and must do nothing more. */
  dead?: boolean;
  /** Kills it, as the kernel would. */
  crash(): void;
}

/** What runs in a Job's pod. It resolves with the termination message. */
export type Program = (container: Container) => Promise<string>;

interface Run {
  container: Container;
  /** The OSD that it serves. */
  uuid?: string;
  failures: number;
}

export const versionIn = (image = ''): string => /:v?([\d.]+)/.exec(image)?.[1] ?? '';

const allocatable = { cpu: '64', memory: '256Gi', pods: '250' };

/** Starts and stops the pods of every node: OSDs, Jobs, and others that only have to be Ready. */
export class Kubelets {
  /** Called before an OSD that is running is stopped because its pod was deleted. */
  onStop: (uuid: string) => void = () => {};
  readonly #api: Api;
  readonly #time: Time;
  readonly #ceph: CephModel;
  readonly #hardware: Hardware;
  readonly #program: Program;
  /** The pods, by node and then by uid. */
  readonly #pods = new Map<string, Map<string, Pod>>();
  readonly #runs = new Map<string, Run>();

  constructor(api: Api, time: Time, ceph: CephModel, hardware: Hardware, program: Program) {
    this.#api = api;
    this.#time = time;
    this.#ceph = ceph;
    this.#hardware = hardware;
    this.#program = program;
    hardware.onChange = ({ name }) => {
      for (const pod of this.#pods.get(name)?.values() ?? []) this.#sync(pod);
    };
    api.watch('nodes', (node, deleted) => {
      if (!deleted && !(node as Node).status.allocatable)
        time.soon(0, 0, () =>
          this.#send('PATCH', `${pathTo('nodes', '', node.metadata.name)}/status`, { status: { allocatable } }),
        );
    });
    api.watch('pods', (object, deleted) => {
      const pod = object as Pod;
      const { nodeName } = pod.spec;
      if (nodeName === undefined) return;
      const own = this.#pods.get(nodeName) ?? new Map<string, Pod>();
      this.#pods.set(nodeName, own.set(pod.metadata.uid, pod));
      if (deleted) own.delete(pod.metadata.uid);
      this.#sync(pod, deleted);
    });
  }

  #sync(pod: Pod, deleted = false): void {
    const { uid, deletionTimestamp, name, namespace } = pod.metadata;
    const machine = this.#hardware.machine(pod.spec.nodeName ?? '');
    const run = this.#runs.get(uid);
    if (!machine.up) {
      if (run) this.#kill(run, 'dead');
      this.#runs.delete(uid);
    } else if (deleted || deletionTimestamp) {
      this.#time.soon(50, 600, () => {
        if (!machine.up) return;
        if (run) this.#kill(run, 'cleanly');
        this.#runs.delete(uid);
        if (!deleted) this.#send('DELETE', pathTo('pods', namespace, name), { gracePeriodSeconds: 0 });
      });
    } else if (!run) {
      if (!['Succeeded', 'Failed'].includes(pod.status.phase)) this.#start(pod, machine, 0);
    } else if (run.uuid && !this.#canOpen(run.container, run.uuid)) {
      run.container.crash();
    }
  }

  #kill(run: Run, how: 'cleanly' | 'dead'): void {
    run.container.dead = true;
    if (run.uuid === undefined) return;
    if (how === 'cleanly') this.onStop(run.uuid);
    this.#ceph.stop(run.uuid, how);
    run.uuid = undefined;
  }

  #start(pod: Pod, machine: Machine, failures: number): void {
    const { env = [], image = '', command = [] } = pod.spec.containers[0] ?? {};
    const isJob = pod.metadata.ownerReferences?.[0]?.kind === 'Job';
    const exit = (exitCode: number, message: string): void => {
      if (container.dead) return;
      this.#kill(run, 'dead');
      const state = { terminated: { exitCode, message } };
      this.#setStatus(pod, isJob ? (exitCode === 0 ? 'Succeeded' : 'Failed') : 'Running', state, failures + 1);
      const backOff = Math.min(1000 * 2 ** failures, 10_000);
      if (!isJob)
        this.#time.soon(
          backOff,
          backOff,
          () => this.#runs.get(pod.metadata.uid) === run && this.#start(pod, machine, failures + 1),
        );
    };
    const container: Container = {
      pod,
      machine,
      env: Object.fromEntries(env.map(({ name, value }) => [name, value])),
      crash: () => exit(137, ''),
    };
    const run: Run = { container, failures };
    this.#runs.set(pod.metadata.uid, run);
    const record = JSON.parse(container.env.SPIRULA_OSD ?? '{}') as { uuid?: string; encrypted?: boolean };
    const uuid = isJob ? undefined : (record.uuid ?? container.env.ROOK_OSD_UUID);
    const isRunning = pod.status.phase === 'Running' && failures === 0;
    // In a world that was copied from another, it was up all along.
    if (isRunning && machine.boots === 1 && !isJob) return void (run.uuid = uuid);

    this.#time.soon(200, 700, () => {
      if (container.dead) return;
      if (image.includes(`absent-on-${machine.name}`))
        return this.#setStatus(pod, 'Pending', { waiting: { reason: 'ImagePullBackOff' } }, 0);
      if (image.includes('old-lsblk') && command.some((word) => word.includes('agent')))
        return exit(1, 'lsblk: unknown column: PATH');
      if (image.includes('broken') && !isJob) return exit(1, 'it is broken');
      if (isJob && isRunning) return exit(255, 'its node restarted');
      this.#setStatus(pod, 'Running', { running: {} }, failures);
      if (isJob)
        return void this.#program(container).then(
          (message) => exit(0, message),
          (error: unknown) => exit(1, messageOf(error)),
        );
      if (uuid === undefined) return;
      // ceph-osd locks its directory.
      const isLocked = this.#pods
        .get(machine.name)
        ?.keys()
        .some((other) => this.#runs.get(other)?.uuid === uuid);
      if (isLocked || !this.#canOpen(container, uuid)) return exit(1, `No readable disk holds ${uuid}`);
      if (record.encrypted) machine.mappings.add(uuid);
      if (!this.#boot(container, uuid)) return exit(1, 'Ceph does not know it');
      run.uuid = uuid;
    });
  }

  #canOpen({ pod, machine }: Container, uuid: string): boolean {
    const volumes = (pod.spec.volumes ?? []).flatMap(
      (volume) => this.#hardware.volume(volume.persistentVolumeClaim?.claimName) ?? [],
    );
    const own = [...machine.disks, ...volumes].filter(
      ({ label, databases }) => label === uuid || databases.includes(uuid),
    );
    return own.some(({ label }) => label === uuid) && own.every(({ offline }) => !offline);
  }

  #boot({ pod: { metadata, spec }, machine, env }: Container, uuid: string): boolean {
    const { image, command = [], args = [] } = spec.containers[0] ?? {};
    const location = [...command, ...args].find((word) => word.startsWith('--crush-location')) ?? '';
    const [host = machine.name, rack] = ['host', 'rack'].map(
      (type) => new RegExp(`${type}=(\\S+)`).exec(location)?.[1],
    );
    const boot = {
      version: versionIn(image),
      hostname: machine.name,
      pod: metadata.name,
      namespace: metadata.namespace ?? '',
      container: env.CONTAINER_NAME,
    };
    return this.#ceph.start(uuid, { host, rack }, boot);
  }

  #setStatus({ metadata }: Pod, phase: string, state: object, restartCount: number): void {
    const ready = 'running' in state;
    const containerStatuses = [{ name: 'main', image: '', imageID: '', ready, state, lastState: {}, restartCount }];
    const status = { phase, conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }], containerStatuses };
    this.#send('PATCH', `${pathTo('pods', metadata.namespace, metadata.name)}/status`, { status });
  }

  #send(...request: Parameters<Api['send']>): void {
    void this.#api.send(...request).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
  }
}
