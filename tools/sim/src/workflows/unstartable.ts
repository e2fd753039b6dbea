import { osdsOf } from '../models/cluster.ts';
import { pathTo, type Pod, type Stored } from '../models/objects.ts';
import { namespace, sleep, type Stage } from '../stage.ts';
import type { Workflow } from './index.ts';
import { image } from './sites.ts';

type Waiting = { waiting?: { reason: string; message: string } };
type Cluster = Stored<unknown, { update?: Waiting & { outdated?: number }; deviceSets?: Waiting[] }>;

const statusOf = ({ world }: Stage): Cluster['status'] =>
  world.kube.find<Cluster>('osdclusters', namespace, 'main')?.status ?? {};
const requesting = (memory: string): object => ({ resources: { osd: { requests: { memory } } } });

function setStatus({ world }: Stage, plural: string, name: string, status: object): void {
  world.kube.handle('PATCH', `${pathTo(plural, plural === 'nodes' ? '' : namespace, name)}/status`, { status });
}

/** Fails if any OSD under these hosts gets another pod while the work runs. */
async function sparing(stage: Stage, hosts: string[], work: () => Promise<void>): Promise<void> {
  const ids = osdsOf(stage.world.ceph.state).flatMap(({ id, host }) => (hosts.includes(host ?? '') ? id : []));
  const pods = (): string =>
    stage.world.kube
      .all<Pod>('pods')
      .filter(({ metadata }) => ids.some((id) => metadata.name.includes(`-osd-${id}-`)) && !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name)
      .toSorted()
      .join();
  const before = pods();
  if (before === '') throw new Error(`No OSD runs under ${hosts.join()}`);
  let done = false;
  await Promise.race([work().finally(() => (done = true)), stage.until('a stop', () => done || pods() !== before)]);
  if (pods() !== before) throw new Error(`An OSD of ${hosts.join()} was stopped for a pod that cannot start`);
}

async function untilHeld(stage: Stage, reason: string, outdated: number): Promise<void> {
  await stage.until(`${reason} with ${outdated} left`, () => {
    const { update } = statusOf(stage);
    return update?.waiting?.reason === reason && update.outdated === outdated;
  });
}

async function staysSilent({ world }: Stage): Promise<void> {
  await sleep(15_000);
  const writes = world.writes.count;
  await sleep(120_000);
  if (world.writes.count > writes) throw new Error(`A wait caused ${world.writes.count - writes} writes`);
}

const untilUpdated = (stage: Stage): Promise<void> =>
  stage.until('the update', () => !statusOf(stage).update?.outdated);

async function handOver(stage: Stage, name: string, action: 'Adopt' | 'Release', nodes: object[]): Promise<void> {
  await stage.request(name, { action, target: { node: 'n1' } });
  await stage.until(
    name,
    () => stage.hasEnded(name) || stage.operations.get(name)?.status?.waiting?.reason === 'AwaitingRook',
  );
  setRookNodes(stage, nodes);
  await stage.until(name, () => stage.hasEnded(name));
}

function setRookNodes(stage: Stage, nodes: object[]): void {
  stage.change('cephclusters', 'rook', { spec: { storage: { nodes } } });
  const observedGeneration = stage.world.kube.find('cephclusters', namespace, 'rook')?.metadata.generation;
  setStatus(stage, 'cephclusters', 'rook', { observedGeneration });
}

/**
 * Changes for which an OSD's new pod could never start. They are not among the seeded workflows, since a fault that
 * deletes a pod or a Deployment brings that pod about by itself.
 */
export const unstartable: Record<string, Workflow> = {
  'requests that fit an OSD of a node, but not both': {
    site: 'shared',
    async run(stage) {
      await sparing(stage, ['n1'], async () => {
        await stage.editCluster(requesting('200Gi'));
        await untilHeld(stage, 'Unschedulable', 2);
        await staysSilent(stage);
      });
      setStatus(stage, 'nodes', 'n1', { allocatable: { memory: '400Gi' } });
      await untilUpdated(stage);
      // These fit only in the room that the old pods free.
      await stage.editCluster(requesting('199Gi'));
      await stage.until('the next update', () => statusOf(stage).update?.outdated);
      await untilUpdated(stage);
    },
  },
  'requests that fit no node, and a reboot': {
    site: 'three',
    async run(stage) {
      await sparing(stage, ['n1', 'n2', 'n3'], async () => {
        await stage.editCluster(requesting('1Ti'));
        await untilHeld(stage, 'Unschedulable', 3);
        const { machine, disk } = stage.diskOf(stage.osdOn('n2').uuid);
        stage.setOffline(machine, disk, true);
        await sleep(20_000);
        stage.setOffline(machine, disk, false);
        await stage.until('the OSD to be back', () => stage.osdOn('n2').up);
      });
      await stage.editCluster({ resources: null });
    },
  },
  'an image that one node cannot pull': {
    site: 'four',
    async run(stage) {
      await sparing(stage, ['n1'], async () => {
        await stage.editCluster({ image: 'absent-on-n1:v20.2.4' });
        await untilHeld(stage, 'NodeCheckFailed', 1);
        await staysSilent(stage);
      });
      await stage.editCluster({ image });
    },
  },
  'an update to an image with an old lsblk': {
    site: 'three',
    async run(stage) {
      await sparing(stage, ['n1', 'n2', 'n3'], async () => {
        await stage.editCluster({ image: 'old-lsblk:v20.2.4' });
        await untilHeld(stage, 'ImageUnusable', 3);
      });
      await stage.editCluster({ image });
    },
  },
  'an adoption of an image with an old lsblk': {
    site: 'three',
    async run(stage) {
      const name = `rook-ceph-osd-${stage.osdOn('n1').id}`;
      const { uuid } = stage.osdOn('n1');
      const runAs = async (container: object): Promise<void> => {
        const deployment = stage.world.kube.find<Stored<{ template: Pod }>>('deployments', namespace, name);
        const { upFrom } = stage.osdOn('n1');
        const containers = [{ ...deployment?.spec.template.spec.containers[0], ...container }];
        stage.change('deployments', name, { spec: { template: { spec: { initContainers: null, containers } } } });
        await stage.until(`${uuid} to boot`, () => stage.osdOn('n1').upFrom > upFrom && stage.world.ceph.isClean);
      };
      setRookNodes(stage, []);
      await handOver(stage, 'release', 'Release', [{ name: 'n1' }]);
      setRookNodes(stage, []);
      await runAs({ image: 'old-lsblk:v20.2.4', command: [] });
      await sparing(stage, ['n1'], () => handOver(stage, 'refused', 'Adopt', []));
      const last = stage.operations.get('refused')?.status?.steps?.at(-1);
      if (last?.phase !== 'Refused' || !last.message?.includes('unknown column: PATH'))
        throw new Error(`The adoption ended with ${JSON.stringify(last)}`);
      await runAs({ image });
      await handOver(stage, 'adopt', 'Adopt', []);
    },
  },
  'a release whose requests do not fit': {
    site: 'three',
    async run(stage) {
      setRookNodes(stage, []);
      await stage.editCluster({ ...requesting('1Ti'), policy: { pauseUpdates: true } });
      await sparing(stage, ['n1'], async () => {
        await stage.request('release', { action: 'Release', target: { node: 'n1' } });
        await stage.until(
          'the wait',
          () => stage.operations.get('release')?.status?.waiting?.reason === 'Unschedulable',
        );
      });
      stage.change('osdoperations', 'release', { spec: { cancel: true } });
      await stage.until('the cancel', () => stage.isIdle);
      await stage.editCluster({ resources: null });
    },
  },
  'a claim that grows while its key is gone': {
    site: 'claims',
    async run(stage) {
      const { kube } = stage.world;
      const key = kube.all('secrets').find(({ metadata }) => metadata.name.startsWith('spirula-luks'));
      const { upFrom } = stage.osdOn('main-set-data-0');
      await sparing(stage, ['main-set-data-0'], async () => {
        stage.change('secrets', key?.metadata.name ?? '', 'delete');
        for (const { metadata } of kube.all('persistentvolumeclaims'))
          setStatus(stage, 'persistentvolumeclaims', metadata.name, { capacity: { storage: '2Ti' } });
        await stage.until('the wait', () => statusOf(stage).deviceSets?.[0]?.waiting?.reason === 'PodRefused');
      });
      stage.create('secrets', key?.metadata.name ?? '', { data: key?.data });
      await stage.until('the restart', () => stage.osdOn('main-set-data-0').upFrom > upFrom);
    },
  },
};
